"""What came of each person's message that a turn took up, and the latest answer to each person in each room."""

from typing import Literal

from ledger.domain.state.turn_events import TurnAnswered, TurnExcused
from ledger.domain.state.turns import Turn
from ledger.store.sql import Row, Session, Table
from ledger.store.views import Changes, View

Outcome = Literal["waiting", "answered", "unanswered", "excused"]

# `wake` is a position, and `at` the time of the answer.
QUESTIONS = Table("questions", "agent TEXT, wake BIGINT, room TEXT, outcome TEXT, at DOUBLE PRECISION", key=2)
LATEST_ANSWERS = Table("latest_answers", "account TEXT, room TEXT, number BIGINT, position BIGINT", key=2, hot=True)


def _outcome(turn: Turn) -> Outcome:
    """Of the messages that the turn has yet to answer."""
    if turn.active or (turn.state == "done" and not turn.unanswered):
        return "waiting"
    return "excused" if turn.state == "stopped" else "unanswered"


def fold(session: Session, changes: Changes) -> None:
    questions: dict[Row, Row] = {}
    latest: dict[Row, Row] = {}
    for record, before, turn in changes.of(Turn):
        event, earlier = record.event, set(before.awaited if before else ())
        changed = set(turn.awaited) - (earlier if before and _outcome(before) == _outcome(turn) else set())
        questions |= {(turn.agent, each.wake): (turn.room, _outcome(turn), None) for each in changed}
        if isinstance(event, TurnAnswered):
            questions |= {(turn.agent, each.wake): (turn.room, "answered", record.at) for each in earlier}
            latest |= {(each.person, turn.room): (event.number, record.position) for each in earlier}
        elif isinstance(event, TurnExcused):
            questions |= {(turn.agent, wake): (turn.room, "excused", None) for wake in event.wakes}
    session.write(QUESTIONS.upsert, [(*key, *row) for key, row in questions.items()])
    session.write(LATEST_ANSWERS.upsert, [(*key, *row) for key, row in latest.items()])


VIEW = View("answers", 1, (QUESTIONS, LATEST_ANSWERS), fold)
