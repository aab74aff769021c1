"""Cards' budgets. A passed one withholds the wakes of its card and sub-cards, and leaves the rest of their lanes free.

What a card has cost takes prices, which the domain does not have. `judge_budget` is told it, in the same commit.
"""

from collections.abc import Callable, Iterator
from decimal import Decimal

from ledger.contract.cards import SetCardBudget
from ledger.contract.errors import Refusal
from ledger.domain.model import Facts, World
from ledger.domain.rules.cascades import Action, cascade
from ledger.domain.rules.rights import existing, require, visible, who_sets_budget
from ledger.domain.rules.rule import Actor, Subject, by_either
from ledger.domain.state.card_events import CardBudgetCleared, CardBudgetPassed, CardBudgetSet, CardUnpriced
from ledger.domain.state.cards import CHILDREN, IN_TREE, OVER_BUDGET, Card
from ledger.domain.state.cascades import Loop
from ledger.domain.state.directory import Account
from ledger.domain.state.wakes import UNSETTLED_OF_CARD, Wake, WakeReleased, WakeWithheld


def with_ancestors(facts: Facts, id: str | None) -> Iterator[Card]:
    while id and (card := facts.get(Card, id)):
        yield card
        id = card.parent


def _any_is_over(facts: Facts) -> bool:
    return facts.lowest(OVER_BUDGET, "") is not None


def review_wake(world: World, wake: Wake) -> Wake:
    """Withholds a queued wake while its card, or one above it, is over budget."""
    if wake.made.card and wake.state == "queued":
        above = with_ancestors(world, wake.made.card) if _any_is_over(world) else ()
        over = next((card.id for card in above if card.over_budget), None)
        if over != wake.withheld_by:
            return world.record(Wake, wake.id, WakeWithheld(over) if over else WakeReleased())
    return wake


def _review_wake(world: World, wake: Wake, _: str) -> None:
    review_wake(world, wake)


def _review_card(world: World, card: Card, _: str = "") -> list[Loop]:
    return [_REVIEW_WAKES.on(card.id), _REVIEW_CHILDREN.on(card.id)]


_REVIEW_WAKES = Action("review_wakes", UNSETTLED_OF_CARD, _review_wake)
_REVIEW_CHILDREN: Action[Card] = Action("review_children", CHILDREN, _review_card)


def _review_below(world: World, card: Card) -> None:
    cascade(world, _review_card(world, card))


def review_moved(world: World, before: Card | None, card: Card) -> None:
    """A mirrored card can be reopened, and moved under another."""
    was_over, old_parent = (before.over_budget, before.parent) if before else (False, None)
    if card.over_budget != was_over or (card.parent != old_parent and _any_is_over(world)):
        _review_below(world, card)


def judge_budget(world: World, card: Card, spent_usd: str, has_unpriced: bool, last_caller: Callable[[], str]) -> None:
    def spender() -> str:
        assignee = world.get(Account, card.assignee) if card.assignee else None
        return assignee.id if assignee and assignee.is_agent else last_caller()

    has_unpriced = has_unpriced and card.budget.limit_usd is not None
    if has_unpriced != bool(card.budget.unpriced_by):
        world.record(Card, card.id, CardUnpriced(spender() if has_unpriced else None))
    passed = card.budget.limit_usd is not None and Decimal(spent_usd) > Decimal(card.budget.limit_usd)
    if passed and not card.budget.passed:
        _review_below(world, world.record(Card, card.id, CardBudgetPassed(spent_usd, spender())))
    elif card.budget.passed and not passed:
        _review_below(world, world.record(Card, card.id, CardBudgetCleared()))


def may_budget(facts: Facts, actor: Actor, card: Card) -> bool:
    return not (actor and actor.is_agent) and who_sets_budget(card).allows(facts, actor)


def set_card_budget(world: World, actor: Actor, command: SetCardBudget) -> None:
    card = existing(world, Card, command.card)
    if not may_budget(world, actor, card):
        visible(world, actor, Card, card.id)
        require(False, "Only a person sets a budget: the card's creator, its assignee's owner or a room admin.")
    if command.raise_only and Decimal(command.limit_usd or "inf") < Decimal(card.budget.limit_usd or "inf"):
        raise Refusal("stale_revision", "That would lower the card's budget. Read the card again.")
    if command.limit_usd != card.budget.limit_usd:
        world.record(Card, card.id, CardBudgetSet(command.limit_usd))
        # The cards below it are summed before this commit ends.
        world.work += world.size(IN_TREE, (card.created and card.created.top) or card.id) // 4


SUBJECT = Subject(rules=(by_either(SetCardBudget, set_card_budget),))
