"""What `attention restore` tells the operator to look at, and how to go on."""

from api.locale import Language, Words
from api.visible import visible
from ledger.contract.values import as_time
from ledger.store.channel_keys import VARIABLE, key_file
from ledger.store.restore import Restored

_RESTORED = Words("Restored {events:,} events.")
_UNTIL = Words("The ledger knows nothing after {time}.")
_PAUSED = Words("It is paused, so no agent is woken. Everyone is signed out of the panel. Start the server, and then:")
_TOKENS = Words("These tokens work. Revoke each one that was revoked after the export:")
_CHANNELS = Words("These channels get pushes. Remove each one that was removed after the export:")
_WITHOUT_KEY = Words(
    "This machine lacks the key to {count} of those channels. Add it from your backup to {variable}, or to {file}."
)
_REDO = Words("Do again what else was taken back after the export: members and rights removed, and messages retracted.")
_INBOX = Words(
    "Look through the inbox. Cancel the wakes that were delivered, and deny the requests that were answered:"
)
_GO_ON = Words("Let the agents be woken again:")


def describe(restored: Restored, language: Language) -> str:
    heading = _RESTORED.say(language, events=restored.events)
    if restored.events:
        time = f"{as_time(restored.last_event_at).astimezone():%Y-%m-%d %H:%M:%S %z}"
        heading = f"{heading}\n{_UNTIL.say(language, time=time)}"
    steps = []
    if restored.tokens:
        tokens = [f"- {each.id} ({each.account})" for each in restored.tokens]
        steps.append([_TOKENS.say(language), *tokens, "attention send revoke_token id=ID"])
    if restored.channels:
        channels = [f"- {each.id} ({each.account})" for each in restored.channels]
        steps.append([_CHANNELS.say(language), *channels, "attention send remove_channel channel=ID"])
    if restored.without_key:
        steps.append([_WITHOUT_KEY.say(language, count=restored.without_key, variable=VARIABLE, file=key_file())])
    steps += [
        [_REDO.say(language)],
        [_INBOX.say(language), "attention inbox", "attention send cancel_wake wake=ID"],
        [_GO_ON.say(language), "attention send pause_all paused=false"],
    ]
    numbered = (f"{n}. " + "\n     ".join(map(visible, lines)) for n, lines in enumerate(steps, 1))
    return "\n".join([heading, _PAUSED.say(language), "", *numbered])
