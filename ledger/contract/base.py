"""What all commands, queries, results and lists have in common."""

from dataclasses import KW_ONLY, dataclass, fields
from typing import Annotated, Any, ClassVar, Generic, TypeVar, dataclass_transform, get_args

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, GetCoreSchemaHandler
from pydantic.alias_generators import to_snake

from ledger.contract.values import MAX_WAIT, Id, Position, Time

MAX_PAGE = 1000


def _open_enums(schema: Any) -> Any:
    if isinstance(schema, list):
        return [_open_enums(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    if schema.get("type") == "literal":
        return {"type": "str", "metadata": {"pydantic_js_updates": {"enum": schema["expected"]}}}
    return {name: value if name in ("default", "metadata") else _open_enums(value) for name, value in schema.items()}


class Model(BaseModel):
    # Built on first use, since a short-lived command needs only a few of them.
    model_config = ConfigDict(frozen=True, defer_build=True, json_schema_serialization_defaults_required=True)

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: GetCoreSchemaHandler) -> Any:
        """An answer that takes unknown fields takes unknown enum values too, so a client outlives server upgrades."""
        schema = handler(source)
        return schema if cls.model_config.get("extra") == "forbid" else _open_enums(schema)


class Done(Model):
    """A command's success. `position` is the log position that includes its effect."""

    position: Position


R_co = TypeVar("R_co", bound=Done, covariant=True)
T_co = TypeVar("T_co", covariant=True)
T = TypeVar("T")


class Command(Model, Generic[R_co]):
    """A request to change something. Its name is its class's, in snake case."""

    model_config = ConfigDict(extra="forbid")
    NAME: ClassVar[str]
    RESULT: ClassVar[type[Done]]
    CAN_BE_ASKED_AGAIN: ClassVar[bool] = False
    """Whether a repeat, however late, changes nothing and gives the result."""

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


@dataclass_transform(frozen_default=True)
class Query(Generic[T_co]):
    """A read. Its route, its OpenAPI entry, its client call and its MCP tool all follow from its declaration.

    Its name is its class's, in snake case. Its first field fills `{id}` in `path`, and the rest are query parameters.
    With `event` it is a stream of server-sent events of that name. With `body` its one field is the body of a POST.
    """

    __pydantic_config__ = ConfigDict(extra="forbid")

    NAME: ClassVar[str]
    PATH: ClassVar[str]
    IN_PATH: ClassVar[str | None]
    EVENT: ClassVar[str | None]
    IN_BODY: ClassVar[bool]
    FOR_SERVICE: ClassVar[bool] = False
    """Whether only the service token, with no actor, may ask it."""
    RESULT: ClassVar[type[Model]]
    __dataclass_fields__: ClassVar[dict[str, Any]]

    def __init_subclass__(cls, path: str = "", event: str | None = None, body: bool = False) -> None:
        super().__init_subclass__()
        cls.NAME, cls.PATH, cls.EVENT, cls.IN_BODY = to_snake(cls.__name__), path, event, body
        for base in vars(cls).get("__orig_bases__", ()):
            cls.RESULT = get_args(base)[0]
        dataclass(frozen=True)(cls)
        cls.IN_PATH = next(each.name for each in fields(cls) if not each.kw_only) if "{id}" in path else None


Limit = Annotated[
    int,
    Field(ge=1, description=f"A page holds at most {MAX_PAGE}, whatever is asked."),
    AfterValidator(lambda limit: min(limit, MAX_PAGE)),
]
Cursor = Annotated[str | None, Field(max_length=200, description="The `next` of the page before.")]
Wait = Annotated[float, Field(ge=0, le=MAX_WAIT, description="Seconds to wait for an answer worth giving.")]


class Paged(Query[T_co]):
    _: KW_ONLY
    limit: Limit = 50
    cursor: Cursor = None


class WorkList(Paged[T_co]):
    """`since` is inclusive and `until` is not."""

    _: KW_ONLY
    agent: Id | None = None
    room: Id | None = None
    since: Time | None = None
    until: Time | None = None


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
