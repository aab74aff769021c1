"""Refusals, and their form on the wire: RFC 9457 problem JSON."""

from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Any, Literal, Self

from ledger.contract.base import Model
from ledger.contract.values import clean_text
from ledger.phrase import Phrase

Code = Literal[
    "unauthenticated", "forbidden", "not_found", "method_not_allowed", "too_large", "invalid", "rate_limited",
    "internal", "unavailable", "id_conflict", "kind_fixed", "stale_epoch", "stale_revision", "not_queued",
    "already_reported", "not_blocked", "already_settled", "card_mirrored", "card_held", "card_finished",
    "open_children", "not_running", "nothing_to_post", "out_of_order", "room_archived", "message_retracted",
    "still_in_use", "over_budget",
]  # fmt: skip

# Every other code is a conflict with the present state.
_STATUS: dict[Code, int] = {
    "unauthenticated": 401,
    "forbidden": 403,
    "not_found": 404,
    "method_not_allowed": 405,
    "too_large": 413,
    "invalid": 422,
    "rate_limited": 429,
    "internal": 500,
    "unavailable": 503,
}

_IN_EVERY_PROBLEM = ("type", "title", "status", "code", "detail")


class Problem(Model):
    """Why a request was refused. `revision` comes with `stale_revision`; `state` and `decided_by` with
    `already_settled`; `next` with `out_of_order`; `reply_with` with a post to a mirrored room. `message` is `detail` in
    the language that Accept-Language asks for, if that is not English."""

    type: str = "about:blank"
    title: str
    status: int
    code: Code
    detail: str
    message: str | None = None
    revision: int | None = None
    state: str | None = None
    decided_by: str | None = None
    next: int | None = None
    reply_with: str | None = None


class Refusal(Exception):
    """Raised by a rule, and again by the client. `detail` names the cause and the cure, and `values` fill it in."""

    def __init__(self, code: Code, detail: str, /, **values: object) -> None:
        self.code, self.detail = code, Phrase(detail, **values) if values else detail
        super().__init__(self.detail)
        self.facts: dict[str, Any] = {}
        self.status = _STATUS.get(code, 409)
        self.faults: Sequence[Mapping[str, Any]] = ()
        """The fields that failed validation, as pydantic names them."""

    def with_facts(self, **facts: object) -> Self:
        """Further fields of its problem, for programs."""
        self.facts |= facts
        return self

    def problem(self) -> dict[str, Any]:
        title = HTTPStatus(self.status).phrase
        head = {"type": "about:blank", "title": title, "status": self.status, "code": self.code}
        return head | {"detail": str(self.detail)} | self.facts

    @classmethod
    def from_problem(cls, problem: Mapping[str, Any]) -> "Refusal":
        facts = {name: value for name, value in problem.items() if name not in _IN_EVERY_PROBLEM}
        refusal = cls(problem["code"], problem["detail"]).with_facts(**facts)
        refusal.status = problem["status"]  # its code may be one that a later server added
        return refusal

    @classmethod
    def from_validation(cls, errors: Sequence[Mapping[str, Any]]) -> "Refusal":
        """Names the fields at fault but never their values, which can be secrets."""
        oversized = [error for error in errors if error["type"] == "too_large"]
        faults = [
            f"{'.'.join(map(str, error['loc']))[:200] or 'body'}: "
            + ("unknown field; leave it out" if error["type"] == "extra_forbidden" else error["msg"])
            for error in (oversized or errors)[:5]
        ]
        refusal = cls("too_large" if oversized else "invalid", clean_text("; ".join(faults)))
        refusal.faults = [
            {name: error[name] for name in error if name != "input"} for error in (oversized or errors)[:5]
        ]
        return refusal


_THINGS = [
    Phrase("account"), Phrase("agent"), Phrase("room"), Phrase("message"), Phrase("window"), Phrase("wake"),
    Phrase("delivery"), Phrase("permission"), Phrase("card"), Phrase("channel"), Phrase("token"), Phrase("session"),
    Phrase("call"), Phrase("turn"), Phrase("report"), Phrase("inbox item"), Phrase("rule"),
]  # fmt: skip
"""What `not_found` is asked about, listed for the catalogs."""


def not_found(kind: str, id: str) -> Refusal:
    return Refusal(
        "not_found",
        "There is no {kind} '{id}' that you can see. Check the id and who you act as.",
        kind=Phrase(kind),
        id=id,
    )
