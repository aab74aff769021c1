"""The docs keep step with the rulebook, and their examples run."""

import json
import re
import subprocess
import sys
from pathlib import Path
from typing import get_args

import pytest

from ledger.contract.agents import Hold
from ledger.contract.cards import Stall
from ledger.contract.errors import Code
from ledger.contract.inbox import ItemKind
from ledger.contract.wakes import BlockReason, DeliveryState, WakeReason
from ledger.domain.rules.registry import RULES
from tests.support.process import eventually

DOCS = Path(__file__).parents[1] / "docs"


def page(name):
    return (DOCS / f"{name}.md").read_text(encoding="utf-8")


def examples(name, language):
    return re.findall(rf"```{language}\n(.*?)```", page(name), re.DOTALL)


def test_every_command_is_named_on_some_page():
    everything = "".join(page(path.stem) for path in DOCS.glob("*.md"))

    assert [name for name in RULES if not re.search(rf"\b{name}\b", everything)] == []


def test_the_api_page_gives_each_of_its_commands_fields_and_defaults():
    rows = [row for row in re.findall(r"^\| `(\w+)` \| (.*?) \|", page("api"), re.MULTILINE) if row[0] in RULES]

    assert len(rows) > 30
    for name, cell in rows:
        fields = {name: field for name, field in RULES[name].command.model_fields.items() if name != "actor"}
        stated = dict(re.findall(r"`(\w+)(\?|=[^`]+)?`", re.sub(r"\(.*?\)|→.*", "", cell)))
        assert stated.keys() == fields.keys(), name
        for field, mark in stated.items():
            if mark.startswith("="):
                assert json.dumps(fields[field].default).strip('"').removesuffix(".0") == mark[1:], (name, field)


@pytest.mark.parametrize(
    ("name", "words"), [("api", [Code]), ("concepts", [Hold, Stall, ItemKind, BlockReason, DeliveryState, WakeReason])]
)
def test_every_code_state_and_reason_is_explained(name, words):
    assert [word for kind in words for word in get_args(kind) if f"| `{word}` |" not in page(name)] == []


def test_the_example_of_loading_history_leaves_one_unread_mention(empty):
    (batch,) = examples("platform", "json")

    for _ in range(2):
        empty.batch(json.loads(batch)["commands"])

    assert [(item["ref"], item["count"], item["mentions"]) for item in empty.items("7")] == [("901", 1, 1)]


def test_the_clients_examples_ask_and_answer_each_other(local_server):
    deny, ask = ([sys.executable, "-c", code] for code in examples("client", "python"))
    options = {"env": local_server.env(), "stdout": subprocess.PIPE, "text": True}

    with subprocess.Popen(ask, **options) as asking:
        try:
            eventually(lambda: local_server.items("ana"))
            assert subprocess.run(deny, **options, timeout=60).stdout == "Denied: Bash: make deploy\n"
            assert asking.communicate(timeout=60)[0] == "False\n"
        finally:
            asking.kill()
