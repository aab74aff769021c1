"""A report's figures, rounded and worded for people."""

from datetime import date, timedelta
from decimal import ROUND_HALF_UP, Decimal, localcontext

from api.locale import Language, Words
from ledger.contract.reports import Report, Totals, WeeklyReport

_UNPRICED = Words("unpriced")
_SOME_UNPRICED = Words("Unpriced calls: {calls:,} ({models}). Their cost is left out until the price file gives one.")
_SOME_PARTIAL = Words(
    "Partial calls: {partial:,} of {calls:,}. They have no final output count, so the cost is a lower bound."
)
_UNITEMIZED = Words("Of that, {cost} ({tokens} tokens) is only in hosts' own totals: compaction and other side calls.")
_ELSEWHERE = Words("The latest weeks with usage: {weeks}.")
_PRICES = Words("Prices: {prices}.")
_MODELS_NAMED = 5


def dollars(amount: Decimal) -> str:
    if 0 < amount < Decimal("0.005"):
        return "<$0.01"
    with localcontext(rounding=ROUND_HALF_UP):
        return f"${amount:,.2f}"


def money(totals: Totals, language: Language = "en") -> str:
    """A plus sign says that some calls have no price."""
    if totals.calls and totals.unpriced_calls == totals.calls:
        return _UNPRICED.say(language)
    return dollars(totals.cost) + ("+" if totals.unpriced_calls else "")


def tokens(count: int) -> str:
    for size, letter in ((10**9, "B"), (10**6, "M"), (10**3, "k")):
        if count >= size * 0.99995:
            return f"{count / size:,.1f}{letter}"
    return str(count)


def hit_rate(totals: Totals) -> str:
    return "-" if totals.cache_hit_rate is None else f"{totals.cache_hit_rate:.0%}"


def change(report: WeeklyReport) -> str | None:
    """The cost against the week before, or None if that week cost nothing."""
    before = report.previous_week.cost
    return f"{report.total.cost / before - 1:+,.0%}" if before else None


def caveats(report: Report, language: Language) -> list[str]:
    """What makes the cost less than the truth. They hold models' names, which are users' text."""
    total, models, said = report.total, report.unpriced_models, []
    if total.unpriced_calls:
        named = ", ".join(models[:_MODELS_NAMED]) + (", …" if len(models) > _MODELS_NAMED else "")
        said.append(_SOME_UNPRICED.say(language, calls=total.unpriced_calls, models=named))
    if total.partial_calls:
        said.append(_SOME_PARTIAL.say(language, partial=total.partial_calls, calls=total.calls))
    return said


def notes(report: Report, language: Language) -> list[str]:
    said = []
    if report.unitemized.calls:
        said.append(
            _UNITEMIZED.say(language, cost=money(report.unitemized, language), tokens=tokens(report.unitemized.tokens))
        )
    if report.weeks_with_usage:
        said.append(_ELSEWHERE.say(language, weeks=", ".join(report.weeks_with_usage)))
    return [*said, _PRICES.say(language, prices=report.prices)] if report.total.calls else said


def last_day(report: Report) -> date:
    return (report.until - timedelta(microseconds=1)).date()
