"""What a kind of inbox item declares. An item's id is its kind's name, a slash, and its subject."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Generic, NamedTuple, Protocol

from ledger.domain.model import A, Facts, Instant
from ledger.domain.rules.rights import Who
from ledger.domain.state.directory import Account


class Kind(Protocol):
    @property
    def urgent(self) -> bool:
        """If not, its push is never repeated, and is left out while its person is looking at the panel."""

    def could_show(self, facts: Facts, account: Account, subject: str) -> bool:
        """Whether the account may know of this item, and so may snooze it or open it, even after it has gone."""

    def streams(self, facts: Facts, account: Account, subject: str) -> Iterable[str]:
        """What a push about this item tells the account of."""


class Trouble(NamedTuple):
    """One item. `began` is the position of the event that caused it, and tells it from a later one under its id."""

    audience: Who
    began: int
    since: Instant
    reason: str | None
    actions: Mapping[str, Who]
    """The commands that it offers, each to whom. Those of a `Who` with an agent must name the audience's."""
    preview: Callable[[], str] | None = None
    """Without one, the text of the wake at position `wake` is shown: a copy would outlive a retraction."""
    wake: int | None = None
    size: int = 1
    sender: str | None = None
    owner_preview: str | None = None
    """Shown to the agent's owner in place of the other preview."""
    pushed: bool = True
    waits_for_agent: bool = False
    """While its agent is unavailable, that item stands for this one."""


@dataclass(frozen=True)
class FiledKind(Generic[A]):
    """A kind whose item follows from one aggregate. It needs no SQL: it is filed, counted, snoozed and pushed."""

    aggregate: type[A]
    trouble: Callable[[A], Trouble | None]
    sees: Callable[[Facts, Account, A], bool]
    urgent: bool = True

    def could_show(self, facts: Facts, account: Account, subject: str) -> bool:
        if (found := facts.get(self.aggregate, subject)) is None:
            return False
        trouble = self.trouble(found)
        return self.sees(facts, account, found) or (trouble is not None and trouble.audience.allows(facts, account))

    def streams(self, facts: Facts, account: Account, subject: str) -> Iterable[str]:
        return [self.aggregate.stream(subject)]
