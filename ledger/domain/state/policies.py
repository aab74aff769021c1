"""Each agent's policy, and the switch that pauses them all."""

from typing import Self

from ledger.contract.agents import PermissionMode
from ledger.domain.model import Aggregate, Entry, Event, Facts, Lookup, Stamp


class PolicySet(Event, frozen=True):
    """An agent's policy changed. It holds the whole policy, not only what changed."""

    TYPE = "policy.set"
    paused: bool = False
    debounce: float = 0.0
    daily_deliveries: int = 1000
    overdue_after: float = 300.0
    backoff: float = 5.0
    loop_limit: int = 20
    allowed_senders: tuple[str, ...] | None = None
    stand_in: str | None = None
    permission_mode: PermissionMode = "default"
    quiet_after: float = 900.0
    answer_within: float = 60.0


DEFAULT_POLICY = PolicySet()


class Policy(Aggregate, frozen=True):
    KIND = "policy"
    EVENTS = PolicySet
    ID_PARTS = ("agent",)

    terms: PolicySet = DEFAULT_POLICY

    def evolve(self, event: PolicySet, stamp: Stamp) -> Self:
        return type(self)(self.id, event)

    def entries(self) -> list[Entry]:
        return [STOOD_IN_FOR.entry(self.terms.stand_in, 0)] if self.terms.stand_in else []


STOOD_IN_FOR: Lookup[Policy] = Lookup("stood_in_for")


def policy_of(facts: Facts, agent: str) -> PolicySet:
    policy = facts.get(Policy, agent)
    return policy.terms if policy else DEFAULT_POLICY


class SwitchSet(Event, frozen=True):
    """Every wake was paused, or released."""

    TYPE = "switch.set"
    paused: bool


EVERYTHING = "all"


class Switch(Aggregate, frozen=True):
    KIND = "switch"
    EVENTS = SwitchSet

    paused: bool = False

    def evolve(self, event: SwitchSet, stamp: Stamp) -> Self:
        return type(self)(self.id, event.paused)


def all_paused(facts: Facts) -> bool:
    switch = facts.get(Switch, EVERYTHING)
    return switch is not None and switch.paused
