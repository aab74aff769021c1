"""Where a card's time went, and how long requests took, in words."""

from collections.abc import Mapping

from api.audit.spans import span
from api.locale import Language, Words
from api.locale.verdicts import LABELS
from ledger.contract.reports import CardWait, RequestCounts

WAITS = LABELS | {
    "waiting_on_person": Words("Waiting on a person"),
    "unassigned": Words("Nobody assigned"),
    "not_started": Words("Not started"),
    "lost": LABELS["silent"],
    "blocked": Words("Delivery blocked"),
}
APPROXIMATE = Words("So much happened while it was queued that some changes of hold are passed over.")
_BY_RULES = Words("Requests that standing rules answered: {allowed_by_rules:,} allowed, {denied_by_rules:,} denied.")
_KEPT_WAITING = Words("Requests to people: {asked:,}. They kept agents waiting for {time}.")
_PARTS_NAMED = 3


def longest_first(seconds: Mapping[CardWait, float]) -> list[tuple[Words, float]]:
    return [(WAITS[wait], each) for wait, each in sorted(seconds.items(), key=lambda pair: -pair[1]) if each]


def in_a_line(seconds: Mapping[CardWait, float], language: Language) -> str:
    parts = [f"{words.say(language)} {span(each, language)}" for words, each in longest_first(seconds)]
    return " · ".join(parts[:_PARTS_NAMED] + ["…"] * (len(parts) > _PARTS_NAMED))


def about_requests(counts: RequestCounts, language: Language) -> list[str]:
    said = [_BY_RULES] * bool(counts.allowed_by_rules or counts.denied_by_rules) + [_KEPT_WAITING] * bool(counts.asked)
    return [words.say(language, **dict(counts), time=span(counts.waited_seconds, language)) for words in said]
