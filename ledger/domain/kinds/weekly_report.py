"""Last week's report, for the person who scheduled it."""

from ledger.domain.kinds.kind import FiledKind, Trouble
from ledger.domain.model import Facts
from ledger.domain.rules.rights import Who
from ledger.domain.state.directory import Account
from ledger.domain.state.schedules import Schedule


def trouble(schedule: Schedule) -> Trouble | None:
    if (due := schedule.last) is None or due.in_room or schedule.done:
        return None
    person = Who(None, "", (schedule.terms.account,))
    return Trouble(person, schedule.position, schedule.at, None, {"dismiss_item": person}, lambda: due.week)


def _sees(facts: Facts, account: Account, schedule: Schedule) -> bool:
    return schedule.terms.account == account.id


KIND = FiledKind(Schedule, trouble, _sees, urgent=False)
