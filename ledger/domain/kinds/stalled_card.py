"""A card that has stopped moving, has failed, or is over its budget."""

from functools import partial

from ledger.domain.kinds.kind import FiledKind, Trouble
from ledger.domain.previews import preview
from ledger.domain.rules.rights import (
    sees_work,
    who_cancels_card,
    who_dismisses_card,
    who_edits,
    who_minds_budget,
    who_sets_budget,
)
from ledger.domain.state.cards import Card


def trouble(card: Card) -> Trouble | None:
    if card.stalled is None:
        return None
    if card.stalled in ("over_budget", "unpriced"):
        audience, since, actions = (
            who_minds_budget(card),
            card.budget.passed_at,
            {"set_card_budget": who_sets_budget(card)},
        )
        actions |= {} if card.over_budget else {"dismiss_card": audience}
    else:
        audience, since = who_dismisses_card(card), card.stall_at
        actions = {"dismiss_card": audience}
        if not (card.finished or card.mirrored):
            actions |= {"cancel_card": who_cancels_card(card), "assign_card": who_edits(card.room)}
    title = partial(preview, f"{card.title}: {card.note}" if card.stalled == "reported" and card.note else card.title)
    return Trouble(audience, card.stalled_by, since, card.stalled, actions, title, sender=card.creator)


KIND = FiledKind(Card, trouble, sees_work)
