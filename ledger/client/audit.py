"""Short names for the audit's queries."""

from ledger.contract.audit import ExplainMessage, ExplainWake, FindWakes, GetWakeHealth, ListEvents, StreamEvents

wake_why = ExplainWake
message_why = ExplainMessage
wakes_around = FindWakes
wake_health = GetWakeHealth
events = ListEvents
event_stream = StreamEvents
