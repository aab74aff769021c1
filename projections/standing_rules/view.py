"""Each request as a rule sees it, with a person's verdict, for as long as its input is kept. And each rule's uses."""

import msgspec

from ledger.contract.standing_rules import Verdict
from ledger.domain.matching.calls import call_of
from ledger.domain.state.permissions import Permission
from ledger.domain.state.standing_rules import StandingRule
from ledger.store.sql import BulkStatement, Row, Session, Table
from ledger.store.views import Changes, View

PAST_CALLS = Table(
    "past_calls",
    "agent TEXT, tool TEXT, position BIGINT, id TEXT, room TEXT, cwd TEXT, by_owner BOOLEAN, call TEXT, verdict TEXT,"
    " waited DOUBLE PRECISION",
    key=3,
)
RULES = Table("rules", "id TEXT, agent TEXT, position BIGINT", indexes=["(agent, position)"])
RULE_USES = Table("rule_uses", "id TEXT, uses BIGINT, at DOUBLE PRECISION", hot=True)

LONGEST_TOOL, _LONGEST_FOLDER = 200, 4096
_AT_THE_TERMINAL: dict[str, Verdict] = {"allowed": "approved", "denied": "denied"}
_USE = RULE_USES.merging("uses = rule_uses.uses + excluded.uses, at = excluded.at")
_SETTLE = BulkStatement(
    "agent TEXT, tool TEXT, position BIGINT, verdict TEXT, waited DOUBLE PRECISION",
    """UPDATE past_calls SET verdict = given.verdict, waited = given.waited FROM given
    WHERE past_calls.agent = given.agent AND past_calls.tool = given.tool AND past_calls.position = given.position""",
)


def verdict_of(permission: Permission) -> Verdict | None:
    """What a person said to the request as it was made."""
    if permission.terminal_answer:
        return _AT_THE_TERMINAL.get(permission.terminal_answer)
    if (answer := permission.answer) is None or answer.rules:
        return None
    is_unchanged = answer.updated_input in (None, permission.request.input)
    return "approved" if answer.decision.startswith("approved") and is_unchanged else "denied"


def waited_for(permission: Permission) -> float:
    return max(0.0, (permission.settled_at or permission.at) - permission.at)


def _key(permission: Permission) -> Row:
    return permission.agent, permission.request.tool[:LONGEST_TOOL], permission.position


def _fold_calls(session: Session, changes: Changes) -> None:
    added, settled, gone = [], [], []
    for before, after in changes.net(Permission):
        request = after.request
        if after.erased or len(request.tool) > LONGEST_TOOL:
            gone += [_key(after)] if before else []
        elif before and before.request.cwd == request.cwd:
            settled.append((*_key(after), verdict_of(after), waited_for(after)))
        elif call := call_of(request):
            where = (request.room, request.cwd and request.cwd[:_LONGEST_FOLDER], request.by_owner)
            added.append(
                (
                    *_key(after),
                    after.id,
                    *where,
                    msgspec.json.encode(call).decode(),
                    verdict_of(after),
                    waited_for(after),
                )
            )
    session.write(PAST_CALLS.upsert, added)
    session.write(_SETTLE, settled)
    session.write(PAST_CALLS.delete, gone)


def fold(session: Session, changes: Changes) -> None:
    _fold_calls(session, changes)
    changes.mirror(
        session, StandingRule, RULES, lambda rule: [] if rule.ended else [(rule.id, rule.terms.agent, rule.position)]
    )
    uses: dict[str, Row] = {}
    for record, before, after in changes.of(Permission):
        for id in after.answer.rules if after.answer and before and not before.answer else ():
            uses[id] = (id, uses[id][1] + 1 if id in uses else 1, record.at)
    session.write(_USE, list(uses.values()))


VIEW = View("standing_rules", 1, (PAST_CALLS, RULES, RULE_USES), fold)
