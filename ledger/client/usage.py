"""The reads about usage, to pass to a client's `read`."""

from ledger.client.calls import Call, get
from ledger.contract.reports import WeeklyReport
from ledger.contract.usage import CallView


def call(id: str) -> Call[CallView]:
    return get(CallView, "/v1/usage/{}", id)


def weekly_report(
    week: str = "this", tz: str = "UTC", *, room: str | None = None, days: bool = False
) -> Call[WeeklyReport]:
    return get(WeeklyReport, "/v1/reports/weekly", week=week, tz=tz, room=room, days=days)
