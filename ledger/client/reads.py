"""Short names for the contract's queries. A client's `read` takes any query, and its `stream` any that streams."""

from ledger.contract.agents import GetAgent
from ledger.contract.cards import GetCard, GetCardGate, ListCards
from ledger.contract.directory import GetMe, GetRoom, ListAccounts, ListAgents, ListRooms, ListTokens
from ledger.contract.inbox import GetInbox, ListSnoozes, StreamBadges, StreamInbox
from ledger.contract.messages import ListMessages
from ledger.contract.permissions import GetPermission, ListPermissions
from ledger.contract.reports import GetCardTime
from ledger.contract.sources import GetSource
from ledger.contract.standing_rules import ListRules, OfferRules, SuggestRules, TryRule
from ledger.contract.turns import GetTurn, ListSessions, ListTurns
from ledger.contract.wakes import GetDelivery, GetWake, ListDeliveries, ListWakes
from ledger.contract.windows import WaitForDue

me = GetMe
inbox = GetInbox
inbox_stream = StreamInbox
badge_stream = StreamBadges
rooms = ListRooms
room = GetRoom
messages = ListMessages
agents = ListAgents
agent = GetAgent
due = WaitForDue
wakes = ListWakes
wake = GetWake
deliveries = ListDeliveries
delivery = GetDelivery
permissions = ListPermissions
permission = GetPermission
cards = ListCards
card = GetCard
card_gate = GetCardGate
turns = ListTurns
turn = GetTurn
sessions = ListSessions
accounts = ListAccounts
tokens = ListTokens
snoozes = ListSnoozes
source = GetSource
rules = ListRules
try_rule = TryRule
suggested_rules = SuggestRules
offered_rules = OfferRules
card_time = GetCardTime
