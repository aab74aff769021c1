"""What a report says, in order, for Markdown and the terminal to lay out. Any string here may hold users' text."""

from collections.abc import Iterable
from typing import NamedTuple

from api.locale import Language, Words
from api.reports import figures, time_spent
from ledger.contract.cards import CardState
from ledger.contract.reports import CardUsage, Division, Totals, UsageReport, UsageRow, WeeklyReport

_TITLE = Words("Usage in {week}: {first} to {last}, {tz}")
_PERIOD_TITLE = Words("Usage from {first} to {last}, {tz}")
DIVISIONS: dict[Division, Words] = {
    "day": Words("Day"),
    "week": Words("Week"),
    "month": Words("Month"),
    "card": Words("Card"),
    "room": Words("Room"),
    "agent": Words("Agent"),
    "model": Words("Model"),
    "project": Words("Project"),
    "session": Words("Session"),
}
_NONE = Words("(none)")
_IN_ROOM = Words(", room {room}")
_TOTAL = Words("{cost} in all. Calls: {calls:,}. Tokens: {tokens}. Cache hit rate: {hits}.")
_NOTHING = Words("No usage was recorded in this period.")
_BEFORE = Words("The week before: {cost}.")
_CHANGE = Words("Change: {change} from {cost} the week before.")
_WAKES = Words("Wakes: {requested:,}. Deliveries: {deliveries:,} made, {consumed:,} consumed, {blocked:,} blocked.")
_CARD, _MODEL, _AGENT = Words("Card"), Words("Model"), Words("Agent")
_SESSION, _NO_SESSION = Words("No card, by host session"), Words("(no session)")
_NO_CARD, _ALL = Words("No card"), Words("Total")
_HIDDEN = Words("(a card that you cannot read)")
_TIME = Words("Where its time went")
_STATE, _OWN = Words("State"), Words("Own")
_FIGURES = (Words("Calls"), Words("Tokens"), Words("Cached"), Words("Cost"))
_STATES: dict[CardState, Words] = {
    "queued": Words("queued"),
    "working": Words("working"),
    "done": Words("done"),
    "failed": Words("failed"),
    "cancelled": Words("cancelled"),
}
_LONGEST_TITLE = 100
_LONGEST_SESSION_TITLE = 60
_DEEPEST_INDENT = 8


class Line(NamedTuple):
    """`branch` draws the line's place in a tree."""

    texts: list[str]
    figures: list[str]
    branch: str = ""
    strong: bool = False


class Table(NamedTuple):
    heading: Line
    lines: list[Line]


class Outline(NamedTuple):
    title: str
    summary: list[str]
    tables: list[Table]
    caveats: list[str]


def _figures(totals: Totals, language: Language) -> list[str]:
    return [
        f"{totals.calls:,}",
        figures.tokens(totals.tokens),
        figures.hit_rate(totals),
        figures.money(totals, language),
    ]


def _heading(language: Language, texts: Iterable[Words], *more: Words) -> Line:
    return Line([each.say(language) for each in texts], [each.say(language) for each in (*_FIGURES, *more)])


def _branches(cards: list[CardUsage]) -> list[str]:
    branches: list[str] = []
    continuing: set[int] = set()
    for card in reversed(cards):
        stems = "".join("│ " if depth in continuing else "  " for depth in range(1, min(card.depth, _DEEPEST_INDENT)))
        branches.append(stems + ("├ " if card.depth in continuing else "└ ") if card.depth else "")
        continuing = {depth for depth in continuing if depth < card.depth} | {card.depth}
    return branches[::-1]


def _title(card: CardUsage, language: Language) -> str:
    title = _HIDDEN.say(language) if card.title is None else " ".join(card.title.split()) or str(card.card)
    return title if len(title) <= _LONGEST_TITLE else title[: _LONGEST_TITLE - 1] + "…"


def _card_table(report: WeeklyReport, language: Language) -> Table:
    lines = []
    for card, branch in zip(report.cards, _branches(report.cards), strict=True):
        title = _title(card, language)
        own = figures.money(card.own, language) if card.own != card.with_children else ""
        shown = [*_figures(card.with_children, language), own]
        lines.append(Line([title, _STATES[card.state].say(language) if card.state else ""], shown, branch))
    if report.no_card.calls:
        lines.append(Line([_NO_CARD.say(language), ""], [*_figures(report.no_card, language), ""]))
    lines.append(Line([_ALL.say(language), ""], [*_figures(report.total, language), ""], strong=True))
    return Table(_heading(language, (_CARD, _STATE), _OWN), lines)


def _session(id: str | None, title: str | None, language: Language) -> str:
    """With its id, since `reassign_usage` takes that."""
    return f"{title[:_LONGEST_SESSION_TITLE]} ({id})" if title else id or _NO_SESSION.say(language)


def _tables(report: WeeklyReport, language: Language) -> list[Table]:
    sessions = [
        Line([_session(each.session, each.title, language), each.agent], _figures(each.total, language))
        for each in report.sessions
    ]
    models = [Line([each.model], _figures(each.total, language)) for each in report.models]
    agents = [Line([each.agent], _figures(each.total, language)) for each in report.agents]
    others = (((_SESSION, _AGENT), sessions), ((_MODEL,), models), ((_AGENT,), agents if len(agents) > 1 else []))
    cards = [_card_table(report, language)] if report.cards else []
    timed = [
        Line([_title(card, language), time], [figures.money(card.with_children, language)])
        for card in report.cards
        if card.seconds and (time := time_spent.in_a_line(card.seconds, language))
    ]
    if timed:
        cards.append(Table(Line([_CARD.say(language), _TIME.say(language)], [_FIGURES[-1].say(language)]), timed))
    return cards + [Table(_heading(language, texts), lines) for texts, lines in others if lines]


def row_name(row: UsageRow, language: Language) -> str:
    name = _HIDDEN.say(language) if row.hidden else row.title or row.key or _NONE.say(language)
    return " ".join(name.split())[:_LONGEST_TITLE]


def _rows(report: UsageReport, language: Language) -> list[Table]:
    lines = [Line([row_name(row, language)], _figures(row.total, language)) for row in report.rows]
    lines.append(Line([_ALL.say(language)], _figures(report.total, language), strong=True))
    return [Table(_heading(language, [DIVISIONS[report.by]]), lines)] if report.rows else []


def _week_in_brief(report: WeeklyReport, language: Language) -> list[str]:
    change, before = figures.change(report), figures.money(report.previous_week, language)
    summary = [(_CHANGE if change else _BEFORE).say(language, change=change, cost=before)]
    return (
        [*summary, _WAKES.say(language, **dict(report.wakes))] if any(count for _, count in report.wakes) else summary
    )


def outline(report: WeeklyReport | UsageReport, language: Language) -> Outline:
    total, days = report.total, {"first": report.since.date(), "last": figures.last_day(report), "tz": report.tz}
    shown = {"cost": figures.money(total, language), "tokens": figures.tokens(total.tokens)}
    summary = [
        (_TOTAL if total.calls else _NOTHING).say(language, calls=total.calls, hits=figures.hit_rate(total), **shown)
    ]
    if isinstance(report, WeeklyReport):
        title, tables = _TITLE.say(language, week=report.week, **days), _tables(report, language)
        summary += _week_in_brief(report, language) + time_spent.about_requests(report.requests, language)
    else:
        title, tables = _PERIOD_TITLE.say(language, **days), _rows(report, language)
    if report.room:
        title += _IN_ROOM.say(language, room=report.room)
    return Outline(title, summary + figures.notes(report, language), tables, figures.caveats(report, language))
