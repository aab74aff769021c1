"""Turning the names that a person typed into ids, and refusing what would not do what they mean."""

import re
from collections.abc import Callable
from typing import Any

from api.mentions import called, mentioned_in, only
from ledger.contract.agents import SetAgentPolicy
from ledger.contract.base import Command
from ledger.contract.cards import AssignCard
from ledger.contract.directory import GetRoom
from ledger.contract.errors import Refusal
from ledger.contract.messages import PostMessage
from ledger.domain.rules.rights import allows_sender, existing, membership, owns, visible
from ledger.domain.state.cards import Card
from ledger.domain.state.directory import ROOMS_OF, Account
from ledger.domain.state.policies import policy_of
from projections.queries import Reading
from projections.rooms import get_room, members_of


def _with_mentions(facts: Reading, me: Account, post: PostMessage) -> PostMessage:
    typed = mentioned_in(post.text, get_room(facts, GetRoom(post.room)).members)
    mentions = tuple(dict.fromkeys(post.mentions + typed.accounts))
    return post.model_copy(update={"mentions": mentions, "everyone": typed.everyone})


def _with_senders(facts: Reading, me: Account, policy: SetAgentPolicy) -> SetAgentPolicy:
    if not (policy.allowed_senders and owns(facts, me, policy.agent)):
        return policy
    members = [each for joined in facts.find(ROOMS_OF, policy.agent) for each in members_of(facts, joined.room)]
    ids = {me.id, *(policy_of(facts, policy.agent).allowed_senders or ()), *(each.account for each in members)}
    known = called(members)

    def account(typed: str) -> str | None:
        name = typed.lstrip("@＠").casefold()
        return typed if typed in ids else only(typed, known[name]) if name in known else None

    found = []
    for line in policy.allowed_senders:
        for name in [line] if account(line) else filter(None, map(str.strip, re.split("[,，、;；]", line))):
            if not (id := account(name)):
                raise Refusal("invalid", "allowed_senders: nobody in its rooms is called '{name}'.", name=name)
            found.append(id)
    return policy.model_copy(update={"allowed_senders": tuple(dict.fromkeys(found))})


def _that_wakes(facts: Reading, me: Account, command: AssignCard) -> AssignCard:
    card = visible(facts, me, Card, command.card)
    member = membership(facts, card.room, command.assignee or "")
    if member and member.kind == "agent" and not allows_sender(facts, member.account, me):
        raise Refusal(
            "forbidden",
            "{agent} does not accept your wakes, so it would never hear of this card. Ask its owner to allow you.",
            agent=existing(facts, Account, member.account).display_name[:200],
        )
    return command


PREPARED: dict[str, Callable[[Reading, Account, Any], Command[Any]]] = {
    PostMessage.NAME: _with_mentions,
    SetAgentPolicy.NAME: _with_senders,
    AssignCard.NAME: _that_wakes,
}
