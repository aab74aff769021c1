"""An agent's machine need not be upgraded with the server."""

import pytest
from pydantic import ValidationError

from ledger.contract.errors import Refusal
from ledger.contract.inbox import Inbox
from ledger.contract.permissions import DecidePermission
from tests.support.steps import ask


def test_an_answer_may_have_new_fields_kinds_and_reasons(ledger):
    ask(ledger)
    answer = ledger.get("/v1/inbox", "ana")
    answer["items"][0] |= {"kind": "new_kind", "reason": "new_reason", "new_field": 1}
    answer["counts"]["new_kind"] = 1

    inbox = Inbox.model_validate(answer | {"new_field": 1})

    assert (inbox.items[0].kind, inbox.items[0].reason, inbox.counts.new_kind) == ("new_kind", "new_reason", 1)


def test_a_refusal_may_have_a_new_code():
    refusal = Refusal.from_problem({"status": 418, "code": "new_code", "detail": "Why.", "new_fact": 1})
    assert (refusal.status, refusal.code, refusal.facts) == (418, "new_code", {"new_fact": 1})


def test_a_command_still_takes_only_known_values():
    with pytest.raises(ValidationError):
        DecidePermission(permission="p1", decision="maybe")
