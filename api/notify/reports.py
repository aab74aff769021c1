"""Writing the rooms' reports that are due on Monday."""

from api.reports.markdown import as_markdown
from api.reports.outline import outline
from ledger.contract.reports import GetWeeklyReport
from ledger.contract.values import MAX_TEXT_BYTES
from ledger.contract.webhooks import RoomReport
from ledger.domain.rules.schedules import PostReport
from ledger.domain.state.schedules import REPORTS_TO_POST, Schedule
from projections.queries import Reading
from projections.usage.report import get_weekly_report

_AT_ONCE = 10


def room_report(facts: Reading, schedule: Schedule) -> RoomReport:
    """Sessions' titles are their owners' alone."""
    terms, week = schedule.terms, schedule.last.week if schedule.last else "last"
    report = get_weekly_report(facts, GetWeeklyReport(week, terms.tz, terms.room, time=True))
    untitled = report.model_copy(
        update={"sessions": [each.model_copy(update={"title": None}) for each in report.sessions]}
    )
    text = as_markdown(outline(untitled, terms.language)).encode()
    whole_lines = text if len(text) <= MAX_TEXT_BYTES else text[:MAX_TEXT_BYTES].rpartition(b"\n")[0]
    return RoomReport(room=schedule.room, account=terms.account, week=week, markdown=whole_lines.decode())


def due_reports(facts: Reading, has_webhook: bool) -> list[PostReport]:
    written = ((each.id, room_report(facts, each)) for each in facts.find(REPORTS_TO_POST, "", _AT_ONCE))
    return [PostReport(report=id, week=each.week, text=each.markdown, has_webhook=has_webhook) for id, each in written]
