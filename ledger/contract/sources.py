"""Sources: numbered runs of commands, each of which is run once however often, and however late, it is sent."""

from typing import Annotated, Literal

from pydantic import Field

from ledger.contract.base import Done, Model, Query
from ledger.contract.values import Count, Id

Number = Annotated[Count, Field(ge=1)]


class Repeated(Done):
    """The command had been run before. Its result is not kept, and nor is its `position`."""

    repeated: Literal[True] = True


class SourceView(Model):
    """`next` is the number of the first command that has not been run."""

    next: int


class GetSource(Query[SourceView], path="/v1/sources/{id}"):
    """Where one of the token's sources stands. One that has sent nothing stands at 1."""

    name: Id
