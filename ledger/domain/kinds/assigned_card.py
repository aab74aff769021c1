"""A card that someone else has handed to a person."""

from functools import partial

from ledger.domain.kinds.kind import FiledKind, Trouble
from ledger.domain.previews import preview
from ledger.domain.rules.rights import Who, sees_work, who_edits
from ledger.domain.state.cards import Card


def trouble(card: Card) -> Trouble | None:
    if (handed := card.handed) is None:
        return None
    assignee = Who(None, card.room, (card.assignee,))
    actions = {"start_card": assignee, "dismiss_card": assignee, "assign_card": who_edits(card.room)}
    title = partial(preview, card.title)
    return Trouble(assignee, handed.position, handed.at, None, actions, title, sender=handed.actor)


KIND = FiledKind(Card, trouble, sees_work)
