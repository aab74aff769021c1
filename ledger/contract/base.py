"""What all commands, results and lists have in common."""

from typing import Any, ClassVar, Generic, TypeVar

from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_snake

from ledger.contract.values import Id, Position


class Model(BaseModel):
    # Built on first use, since a short-lived command needs only a few of them.
    model_config = ConfigDict(frozen=True, defer_build=True, json_schema_serialization_defaults_required=True)


class Done(Model):
    """A command's success. `position` is the log position that includes its effect."""

    position: Position


R_co = TypeVar("R_co", bound=Done, covariant=True)
T = TypeVar("T")


class Command(Model, Generic[R_co]):
    """A request to change something. Its name is its class's, in snake case."""

    model_config = ConfigDict(extra="forbid")
    NAME: ClassVar[str]
    RESULT: ClassVar[type[Done]]

    actor: Id | None = None

    @classmethod
    def __pydantic_init_subclass__(cls, **kwargs: Any) -> None:
        cls.NAME = to_snake(cls.__name__)
        for argument in cls.__pydantic_generic_metadata__["args"]:
            if not isinstance(argument, TypeVar):
                cls.RESULT = argument

    @property
    def needs_service_token(self) -> bool:
        """Whether it uses a field that only the platform's backend may use."""
        return False


def _hide_defaults(schema: dict[str, Any]) -> None:
    for field in schema["properties"].values():
        field.pop("default", None)


class SetCommand(Command[Done]):
    """A command that keeps the present value of each field that is left out."""

    # A generated client that filled in the defaults would reset those values.
    model_config = ConfigDict(json_schema_extra=_hide_defaults)

    def given(self, *names: str) -> dict[str, Any]:
        return {name: value for name, value in self if name in names and name in self.model_fields_set}


class Page(Model, Generic[T]):
    """Part of a list, newest first. Pass `next` as `cursor` for the rest.

    Each list has a subclass, which gives it a plain name in the OpenAPI document.
    """

    items: list[T]
    next: str | None


class WakeRef(Model):
    id: str
    agent: str


class Woken(Done):
    wakes: list[WakeRef]
