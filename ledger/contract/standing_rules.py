"""Standing rules, which answer an agent's requests in its owner's place, and what they would have done in the past."""

from typing import Annotated, Literal

from pydantic import AwareDatetime, ConfigDict

from ledger.contract.base import Command, Done, Model, Page, Paged, Query
from ledger.contract.values import Flag, Id, Label, Period, Text, at_most

Effect = Literal["allow", "deny"]
Verdict = Literal["approved", "denied"]
LONGEST_ALLOWING = 90 * 86400


class RuleTerms(Model):
    """For a shell, `pattern` is a command's leading words; for a file tool, a folder; for WebFetch, a host.

    `room` and `folder` limit it to requests made there. Without `anyone`, it allows only in a turn that the owner
    alone began.
    """

    model_config = ConfigDict(extra="forbid")

    agent: Id
    tool: Label
    pattern: Annotated[Text, at_most(1000)] | None = None
    effect: Effect = "allow"
    room: Id | None = None
    folder: Annotated[Text, at_most(1000)] | None = None
    anyone: Flag = False
    expires_in: Period = 604800.0


class AddRule(Command[Done], RuleTerms):
    """Have your agent's further requests of one kind allowed or denied at once. Deny beats allow.

    An allowing rule lasts 90 days at most. One whose pattern would let any program run is refused.
    """

    id: Id


class RemoveRule(Command[Done]):
    """End a standing rule."""

    rule: Id


class ShownTerms(RuleTerms):
    model_config = ConfigDict(extra="ignore")

    runs_project_code: bool = False
    """Whether the words that it allows run code that the agent can change, as `make` does."""


class RuleView(ShownTerms):
    id: str
    at: AwareDatetime
    expires_at: AwareDatetime
    uses: int
    last_used_at: AwareDatetime | None


class RulePage(Page[RuleView]):
    pass


class ListRules(Paged[RulePage], path="/v1/rules"):
    """The rules in force for a person's own agents; for the service, all."""

    agent: Id | None = None


class Example(Model):
    """A past request. `verdict` is a person's, and an approval of a changed input counts as `denied`."""

    id: str
    room: str
    at: AwareDatetime
    preview: str
    verdict: Verdict | None


class Trial(Model):
    """Over the requests whose inputs are still kept. Of `examples`, those where a person did otherwise come first."""

    matched: int
    approved: int
    denied: int
    waited_seconds: float
    examples: list[Example]
    runs_project_code: bool = False


class TriedRule(RuleTerms):
    """The fields of `add_rule`. Its `id` may be left out."""

    id: Id | None = None
    actor: Id | None = None


class TryRule(Query[Trial], path="/v1/rules/try", body=True):
    """What a rule would have decided, beside the agent's present rules. It changes nothing."""

    rule: TriedRule


class Suggestion(ShownTerms, Trial):
    """A rule's fields, with its trial."""


class Suggestions(Model):
    items: list[Suggestion]


class SuggestRules(Query[Suggestions], path="/v1/agents/{id}/suggested_rules"):
    """Rules that would have matched only approvals, those that match most first."""

    agent: Id


class Offer(Model):
    """`rules` is empty if none could safely allow the request. A command line may need one for each of its commands."""

    rules: list[ShownTerms]
    trial: Trial


class OfferRules(Query[Offer], path="/v1/permissions/{id}/rules"):
    """For the agent's owner: the narrowest useful rules that would allow a request, and their trial."""

    permission: Id
