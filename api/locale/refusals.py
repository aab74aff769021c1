"""A refusal as a person reads it: translated, and with each field named by its label."""

from collections.abc import Mapping
from typing import Any

from api.locale import Language, Words, translate
from ledger.contract.errors import Refusal

FIELDS = {
    "daily_deliveries": Words("Deliveries a day"),
    "debounce": Words("Gather messages (seconds)"),
    "overdue_after": Words("Overdue after (seconds)"),
    "quiet_after": Words("Silent after (seconds)"),
    "answer_within": Words("Answer within (seconds)"),
    "backoff": Words("Retry after (seconds)"),
    "loop_limit": Words("Loop limit"),
    "stand_in": Words("Stand-in"),
    "permission_mode": Words("Permission mode"),
    "allowed_senders": Words("Who may wake it"),
    "limit_usd": Words("Budget"),
    "assignee": Words("New assignee"),
    "message": Words("Note"),
    "url": Words("URL"),
    "label": Words("Name"),
    "language": Words("Language"),
    "week": Words("Week"),
    "tz": Words("Time zone"),
}
_PROBLEMS = {
    "missing": Words("it is required"),
    "extra_forbidden": Words("unknown field; leave it out"),
    "greater_than": Words("it must be more than {gt}"),
    "greater_than_equal": Words("it must be at least {ge}"),
    "less_than_equal": Words("it must be at most {le}"),
    "literal_error": Words("it must be {expected}"),
    "too_long": Words("it may hold at most {max_length}"),
    **dict.fromkeys(("int_type", "int_parsing", "int_from_float"), Words("it must be a whole number")),
    **dict.fromkeys(("float_type", "float_parsing"), Words("it must be a number")),
    **dict.fromkeys(("bool_type", "bool_parsing"), Words("it must be true or false")),
}
_NAMED = Words("{field}: {problem}")


def _named(field: str, problem: str, language: Language, labels: Mapping[str, Words]) -> str:
    return _NAMED.say(language, field=labels[field].say(language) if field in labels else field, problem=problem)


def _fault(fault: Mapping[str, Any], language: Language, labels: Mapping[str, Words]) -> str:
    names = [part[:200] for part in fault["loc"] if isinstance(part, str) and part not in ("query", "path")]
    known = _PROBLEMS.get(fault["type"])
    problem = known.say(language, **fault.get("ctx", {})) if known else translate(fault["msg"], language)
    return _named(names[-1], problem, language, labels) if names else problem


def in_words(refusal: Refusal, language: Language, labels: Mapping[str, Words] = FIELDS) -> str:
    if refusal.faults:
        return "; ".join(_fault(fault, language, labels) for fault in refusal.faults)
    said = translate(refusal.detail, language)
    field, _, problem = said.partition(": ")
    return _named(field, problem, language, labels) if field in labels else said
