"""Who may see and do what. What an actor may not see is not found; what it sees but may not do is forbidden."""

from typing import NamedTuple, TypeVar

from msgspec import Struct

from ledger.contract.directory import Role
from ledger.contract.errors import Refusal, not_found
from ledger.contract.wakes import Resolution
from ledger.domain.model import A, Facts, World
from ledger.domain.rules.rule import Actor
from ledger.domain.state.cards import Card
from ledger.domain.state.deliveries import Delivery
from ledger.domain.state.directory import (
    AGENTS_IN_ROOM,
    MIRRORED_ROOMS,
    PEOPLE_IN_ROOM,
    ROOMS_OF,
    Account,
    Member,
    Room,
    member_id,
)
from ledger.domain.state.messages import Message
from ledger.domain.state.permissions import Permission
from ledger.domain.state.policies import policy_of
from ledger.domain.state.turns import Turn
from ledger.domain.state.wakes import Wake

Work = TypeVar("Work", Wake, Delivery, Card)


def require(allowed: object, detail: str, /, **values: object) -> None:
    if not allowed:
        raise Refusal("forbidden", detail, **values)


def existing(facts: Facts, kind: type[A], id: str) -> A:
    if found := facts.get(kind, id):
        return found
    raise not_found(kind.KIND, id)


def active_account(facts: Facts, id: str) -> Account:
    if (account := facts.get(Account, id)) and account.active:
        return account
    raise not_found("account", id)


def open_room(facts: Facts, id: str) -> Room:
    """For new work."""
    if (room := existing(facts, Room, id)).terms.archived:
        raise Refusal("room_archived", "Room '{room}' is archived, and takes no new work.", room=id)
    return room


def check_new_id(world: World, id: str) -> None:
    """Ids are shared by all, and a platform's next one is easy to guess."""
    if not world.by_service and id.isdecimal() and world.lowest(MIRRORED_ROOMS, "") is not None:
        raise Refusal("forbidden", "Ids that are whole numbers are the platform's. Choose one with a letter.")


def existing_agent(facts: Facts, id: str) -> Account:
    if (account := facts.get(Account, id)) and account.is_agent:
        return account
    raise not_found("agent", id)


def membership(facts: Facts, room: str, account: str) -> Member | None:
    member = facts.get(Member, member_id(room, account))
    return member if member and member.present else None


def member_of(facts: Facts, actor: Account, room: str) -> Member:
    if member := membership(facts, room, actor.id):
        return member
    raise not_found("room", room)


def named_member(facts: Facts, room: str, account: str) -> Member:
    if member := membership(facts, room, account):
        return member
    raise Refusal(
        "not_found",
        "'{account}' is not a member of room '{room}'. Add it with set_member first.",
        account=account,
        room=room,
    )


def require_edit(facts: Facts, actor: Account, room: str) -> None:
    if not who_edits(room).allows(facts, actor):
        raise Refusal("forbidden", "This needs the edit role in room '{room}'. Ask the room's admin for it.", room=room)


def editor_of(facts: Facts, actor: Account, room: str) -> None:
    if member_of(facts, actor, room).role == "view":
        require_edit(facts, actor, room)


def is_admin(facts: Facts, actor: Account, room: str) -> bool:
    member = membership(facts, room, actor.id)
    return member is not None and member.role == "admin"


def owns(facts: Facts, actor: Account, agent: str | None) -> bool:
    account = facts.get(Account, agent) if agent else None
    return account is not None and account.owner == actor.id


def allows_sender(facts: Facts, agent: str, sender: Account) -> bool:
    allowed = policy_of(facts, agent).allowed_senders
    return allowed is None or sender.id in allowed or owns(facts, sender, agent)


def is_private(facts: Facts, agent: str, room: str) -> bool:
    """Whether a room holds nobody but an agent and its owner."""
    members = [member.account for kind in (PEOPLE_IN_ROOM, AGENTS_IN_ROOM) for member in facts.find(kind, room, 2)]
    return set(members) <= {agent, existing(facts, Account, agent).owner}


class Relation(NamedTuple):
    """An account's ties to one agent and one room. `role` is None for a room that it is not in."""

    account: str
    owns_agent: bool
    role: Role | None
    can_approve: bool


class Who(Struct, frozen=True, omit_defaults=True):
    """Those who may see or do something: an agent's owner, and some members of a room, or with no room some accounts.

    It is a value, so that a rule, an inbox row and the panel can all ask the same one.
    """

    agent: str | None
    room: str
    accounts: tuple[str | None, ...] = ()
    roles: tuple[Role, ...] = ()
    approvers: bool = False
    without_deciders: bool = False
    """Leaves out the owner and the room's approvers, even if they are named."""

    def includes(self, relation: Relation) -> bool:
        named = relation.account in self.accounts or relation.role in self.roles
        in_room = (relation.role is not None or not self.room) and (named or (self.approvers and relation.can_approve))
        if self.without_deciders:
            return in_room and not (relation.can_approve or relation.owns_agent)
        return in_room or (self.agent is not None and relation.owns_agent)

    def allows(self, facts: Facts, actor: Actor) -> bool:
        """The service is always allowed."""
        if actor is None:
            return True
        member = membership(facts, self.room, actor.id)
        role, can_approve = (member.role, member.can_approve) if member else (None, False)
        return self.includes(Relation(actor.id, owns(facts, actor, self.agent), role, can_approve))


def who_decides(permission: Permission) -> Who:
    return Who(permission.agent, permission.room, approvers=True)


def who_cancels_wake(agent: str, room: str, sender: str | None) -> Who:
    return Who(agent, room, (sender,), ("admin",))


def who_resolves(delivery: Delivery, action: Resolution) -> Who:
    """A sender may not dismiss others' wakes."""
    senders = delivery.claim.senders
    return Who(delivery.agent, delivery.room, senders if action == "resend" or len(senders) == 1 else (), ("admin",))


def who_edits(room: str) -> Who:
    return Who(None, room, roles=("edit", "admin"))


def who_cancels_card(card: Card) -> Who:
    return Who(card.assignee, card.room, (card.creator, card.assignee), ("admin",))


def who_minds_budget(card: Card) -> Who:
    return Who(card.spender, card.room, (card.person_who_made_it, card.budget.set_by))


def who_dismisses_card(card: Card) -> Who:
    if card.stalled == "unpriced":
        return who_minds_budget(card)
    if record := card.present_record:
        people = (record.by, card.assignee if card.assignee_kind == "person" else None)
        agent = card.assignee if card.assignee_kind == "agent" else None
        return Who(agent, card.room, people, approvers=card.assignee_kind is None)
    if card.assignee_kind == "person":
        return Who(None, card.room, (card.assignee,))
    return Who(card.assignee, card.room, (card.person_who_made_it,))


def who_sets_budget(card: Card) -> Who:
    """Whoever is shown a passed budget may raise it, even an owner who is not in the room."""
    agent = card.spender if card.stalled in ("over_budget", "unpriced") else card.assignee
    return Who(agent, card.room, (card.person_who_made_it, card.budget.set_by), ("admin",))


def who_stops(turn: Turn) -> Who:
    return Who(turn.agent, turn.room, turn.people, () if turn.typed else ("admin",))


def who_is_told_of(turn: Turn) -> Who:
    """Those who may decide a request have its own item."""
    people = turn.askers if turn.trouble == "unanswered" else turn.people
    return Who(turn.agent, turn.room, people, without_deciders=turn.trouble == "needs_approval")


def sees_room(facts: Facts, actor: Actor, room: str) -> bool:
    return actor is None or membership(facts, room, actor.id) is not None


def sees_work(facts: Facts, actor: Actor, work: Wake | Delivery | Card) -> bool:
    return actor is None or sees_room(facts, actor, work.room) or owns(facts, actor, work.agent)


def sees_turn(facts: Facts, actor: Actor, turn: Turn) -> bool:
    is_its_own = actor is None or actor.id == turn.agent or owns(facts, actor, turn.agent)
    return is_its_own or (not turn.typed and sees_room(facts, actor, turn.room))


def sees_texts_of(facts: Facts, actor: Actor, turn: Turn) -> bool:
    """Not even the agent does, since room text could steer it into posting them."""
    return actor is None or owns(facts, actor, turn.agent)


def may_decide(facts: Facts, actor: Account, permission: Permission) -> bool:
    return who_decides(permission).allows(facts, actor)


def sees_permission(facts: Facts, actor: Actor, permission: Permission) -> bool:
    return actor is None or actor.id == permission.agent or may_decide(facts, actor, permission)


def knows_agent(facts: Facts, actor: Actor, agent: str) -> bool:
    """The service does, and so do the agent itself, its owner, and those who share a room with it."""
    if actor is None or actor.id == agent or owns(facts, actor, agent):
        return True
    return any(sees_room(facts, actor, member.room) for member in facts.find(ROOMS_OF, agent))


def known_agent(facts: Facts, actor: Actor, id: str) -> Account:
    if (agent := existing_agent(facts, id)) and knows_agent(facts, actor, id):
        return agent
    raise not_found("agent", id)


def visible_room(facts: Facts, actor: Actor, id: str) -> Room:
    if (room := facts.get(Room, id)) and sees_room(facts, actor, id):
        return room
    raise not_found("room", id)


def visible_message(facts: Facts, actor: Actor, id: str) -> Message:
    if (message := facts.get(Message, id)) and sees_room(facts, actor, message.posted.room):
        return message
    raise not_found("message", id)


def visible(facts: Facts, actor: Actor, kind: type[Work], id: str) -> Work:
    if (work := facts.get(kind, id)) and sees_work(facts, actor, work):
        return work
    raise not_found(kind.KIND, id)


def visible_turn(facts: Facts, actor: Actor, id: str) -> Turn:
    if (turn := facts.get(Turn, id)) and sees_turn(facts, actor, turn):
        return turn
    raise not_found("turn", id)


def own_turn(facts: Facts, actor: Account, id: str) -> Turn:
    turn = visible_turn(facts, actor, id)
    require(turn.agent == actor.id, "Only '{agent}' reports on its own turns.", agent=turn.agent)
    return turn


def visible_permission(facts: Facts, actor: Actor, id: str) -> Permission:
    if (permission := facts.get(Permission, id)) and sees_permission(facts, actor, permission):
        return permission
    raise not_found("permission", id)
