"""What the panel and the command line say about a standing rule."""

from api.audit.spans import span
from api.locale import Language, Words
from ledger.contract.scopes import FILE_TOOLS
from ledger.contract.standing_rules import RuleTerms, Trial

EFFECTS = {"allow": Words("Allow"), "deny": Words("Deny")}
PROJECT_CODE = Words("These words run the project's own code. The agent can change that code, and so run anything.")
NONE_POSSIBLE = Words("No rule can safely allow this request, or your rules allow it already.")

_COMMAND = Words("commands that begin with: {pattern}")
_FILES = Words("{tool} on files in {pattern}, except hidden ones")
_ALL_FILES = Words("{tool} on files in {pattern}")
_HOST = Words("{tool} at {pattern}")
_ALL = Words("every use of {tool}")
_IN_ROOM, _IN_FOLDER = Words("in the room {room}"), Words("working in {folder}")
_ANYONE, _OWNER = Words("whoever began the turn"), Words("in turns that you alone began")
_NOTHING = Words("It would have answered no past request.")
_ANSWERED = Words("Past requests that it would have answered: {matched:,}. That would have saved {time} of waiting.")
_YOU_DENIED, _YOU_APPROVED = (
    Words("A person denied {denied:,} of them."),
    Words("A person approved {approved:,} of them."),
)


def what(rule: RuleTerms, language: Language) -> str:
    pattern = rule.pattern or (rule.folder if rule.tool in FILE_TOOLS else None)
    files = _FILES if rule.effect == "allow" else _ALL_FILES
    words = _ALL if not pattern else _COMMAND if rule.tool == "Bash" else files if rule.tool in FILE_TOOLS else _HOST
    return words.say(language, tool=rule.tool, pattern=pattern)


def when(rule: RuleTerms, language: Language, room_name: str | None = None) -> str:
    who = [_ANYONE if rule.anyone else _OWNER] * (rule.effect == "allow")
    limits = [_IN_ROOM] * bool(rule.room) + [_IN_FOLDER] * bool(rule.folder) + who
    return " · ".join(each.say(language, room=room_name or rule.room, folder=rule.folder) for each in limits)


def outcome(rule: RuleTerms, trial: Trial, language: Language) -> str:
    said = [_ANSWERED if trial.matched else _NOTHING]
    said += [_YOU_DENIED] * bool(trial.denied) if rule.effect == "allow" else [_YOU_APPROVED] * bool(trial.approved)
    return " ".join(each.say(language, **dict(trial), time=span(trial.waited_seconds, language)) for each in said)
