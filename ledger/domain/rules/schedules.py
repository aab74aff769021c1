"""Monday's reports. A room's takes prices and words, so the server writes it, and sends `PostReport` to itself."""

from ledger.contract.base import Command, Done
from ledger.contract.errors import not_found
from ledger.contract.periods import zone_named
from ledger.contract.reports import CancelReport, ScheduleReport
from ledger.domain.model import Facts, Instant, World
from ledger.domain.rules import quotas
from ledger.domain.rules.rights import editor_of, existing, open_room, require, who_edits
from ledger.domain.rules.rule import Actor, Subject, by_account, by_either, by_service, check_repeat
from ledger.domain.state.directory import Account, Room
from ledger.domain.state.messages import Message, MessagePosted, messages_so_far
from ledger.domain.state.pushes import Push, PushQueued
from ledger.domain.state.schedules import (
    SCHEDULES_OF,
    ReportCancelled,
    ReportDone,
    ReportDue,
    ReportScheduled,
    ReportTimed,
    Schedule,
)


def _time_next(world: World, id: str, terms: ReportScheduled) -> None:
    world.record(Schedule, id, ReportTimed(terms.hour_in(terms.last_monday(world.now).shifted(1))))


def schedule_report(world: World, actor: Account, command: ScheduleReport) -> None:
    require(not actor.is_agent, "Only a person schedules a report.")
    terms = ReportScheduled(actor.id, command.room, zone_named(command.tz).key, command.hour, command.language)
    if command.room:
        editor_of(world, actor, command.room)
        open_room(world, command.room)
    if (schedule := world.get(Schedule, command.id)) and (schedule.next_at or schedule.terms.account != actor.id):
        return check_repeat("report", command.id, schedule.terms == terms)
    quotas.SCHEDULES.check(world.size(SCHEDULES_OF, actor.id))
    world.record(Schedule, command.id, terms)
    return _time_next(world, command.id, terms)


def cancel_report(world: World, actor: Actor, command: CancelReport) -> None:
    schedule = existing(world, Schedule, command.report)
    if actor and actor.id != schedule.terms.account:
        raise not_found("report", command.report)
    if schedule.next_at:
        world.record(Schedule, schedule.id, ReportCancelled())


def _may_post(facts: Facts, terms: ReportScheduled) -> bool:
    room = existing(facts, Room, terms.room or "")
    return not room.terms.archived and who_edits(room.id).allows(facts, existing(facts, Account, terms.account))


def monday_came(world: World, schedule: Schedule, due: Instant) -> None:
    """After a long absence, only the latest week is reported."""
    terms = schedule.terms
    if terms.room and not _may_post(world, terms):
        world.record(Schedule, schedule.id, ReportCancelled())
        return
    monday = terms.last_monday(world.now)
    if terms.hour_in(monday) >= due:
        world.record(Schedule, schedule.id, ReportDue(monday.shifted(-1).name, in_room=terms.room is not None))
    _time_next(world, schedule.id, terms)


class PostReport(Command[Done]):
    """Post a report that is due. A mirrored room's goes by the webhook, or with none to its person."""

    report: str
    week: str
    text: str
    has_webhook: bool


def post_report(world: World, command: PostReport) -> None:
    schedule = existing(world, Schedule, command.report)
    if schedule.done or schedule.last != ReportDue(command.week, in_room=True):
        return
    room, account = existing(world, Room, schedule.room), schedule.terms.account
    world.record(Schedule, schedule.id, ReportDone())
    if not _may_post(world, schedule.terms):
        return
    if not room.terms.mirrored:
        posted = MessagePosted(room.id, messages_so_far(world, room.id) + 1, command.text, silent=True, author=account)
        world.record(Message, world.new_id(Message), posted)
    elif command.has_webhook:
        world.record(Push, world.new_id(Push), PushQueued(account, None, report=schedule.id))
    else:
        world.record(Schedule, schedule.id, ReportDue(command.week, in_room=False))


SUBJECT = Subject(
    (Schedule,),
    (by_account(ScheduleReport, schedule_report), by_either(CancelReport, cancel_report)),
    ((Schedule, monday_came),),
    internal=(by_service(PostReport, post_report),),
)
