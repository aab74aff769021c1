"""Rules tried on the past, suggested from it, and seen afterwards."""

import random

import pytest

from tests.support.steps import ask, given_a_turn, start_turn

COMMANDS = [
    "git diff",
    "git diff a",
    "git diff | wc",
    "git push",
    "git -C x push",
    "ls && git diff",
    "git diff > x",
    "make",
]
RULE = {"agent": "nova", "tool": "Bash", "pattern": "git diff", "anyone": True}


def run(ledger, id, command, decision=None, waited=0, **fields):
    ask(ledger, id, tool="Bash", input={"command": command}, **{"cwd": "/srv/shop"} | fields)
    ledger.advance(waited)
    if decision:
        ledger.do("decide_permission", "ana", permission=id, decision=decision)
    return ledger.get(f"/v1/permissions/{id}")


def tried(ledger, actor="ana", **rule):
    return ledger.request("POST", "/v1/rules/try", json=RULE | {"actor": actor} | rule)


def test_a_trial_counts_verdicts_and_waiting_shows_the_denials_first_and_changes_nothing(ledger):
    run(ledger, "denied", "git diff secret", "denied", 30)
    for n in range(12):
        run(ledger, f"p{n}", f"git diff {n}", "approved", 10)
    run(ledger, "other", "git difftool", "approved", 10)
    position, trial = ledger.position, tried(ledger).json()

    assert [trial[name] for name in ("matched", "approved", "denied", "waited_seconds")] == [13, 12, 1, 150]
    assert (trial["examples"][0]["preview"], ledger.position) == ("Bash: git diff secret", position)
    assert [tried(ledger, who).status_code for who in ("ben", "nova", "eve")] == [403, 403, 404]
    assert (tried(ledger, pattern="git").status_code, tried(ledger, pattern="make").json()["runs_project_code"]) == (
        422,
        True,
    )


@pytest.mark.parametrize("seed", range(4))
def test_a_trial_gives_exactly_what_the_live_rule_decides(ledger, seed):
    chance = random.Random(seed)
    start_turn(ledger)
    ledger.do("add_rule", "ana", id="present", **RULE | {"pattern": "wc"})
    ledger.do("add_rule", "ana", id="no", **RULE | {"pattern": "git diff a", "effect": "deny"})
    requests = [
        {"command": each, "turn": chance.choice(["t1", None]), "cwd": chance.choice(["/srv/shop/a", "/tmp"])}
        for each in COMMANDS * 3
    ]
    for n, fields in enumerate(requests):
        run(ledger, f"past{n}", **fields)
    rule = [{}, {"anyone": False}, {"folder": "/srv/shop"}, {"effect": "deny", "pattern": "git push"}][seed]
    trial = tried(ledger, **rule).json()

    ledger.do("add_rule", "ana", id="new", **RULE | rule)
    decided = [f"past{n}" for n, fields in enumerate(requests) if run(ledger, f"live{n}", **fields)["rule"] == "new"]

    assert (trial["matched"], [each["id"] for each in trial["examples"]]) == (len(decided), decided[::-1])
    assert decided


def test_the_narrowest_rules_are_offered_and_only_those_with_no_denial_are_suggested(ledger):
    start_turn(ledger)
    for n, command in enumerate(["git diff a", "git diff b", "npm run build", "npm run build x", "rm -r a", "rm -r a"]):
        run(ledger, f"p{n}", command, "approved", turn="t1")
    run(ledger, "refused", "npm run build --evil", "denied", turn="t1")
    run(ledger, "asking", "git diff --stat | wc -l", turn="t1")

    offer = ledger.get("/v1/permissions/asking/rules", "ana")
    assert [(each["pattern"], each["folder"], each["anyone"]) for each in offer["rules"]] == [
        ("git diff", "/srv/shop", False),
        ("wc", "/srv/shop", False),
    ]
    assert offer["trial"]["matched"] == 3
    assert ledger.get("/v1/permissions/p4/rules", "ana")["rules"] == []
    assert [
        (each["pattern"], each["matched"]) for each in ledger.get("/v1/agents/nova/suggested_rules", "ana")["items"]
    ] == [("git diff", 2)]


def test_what_a_rule_allowed_makes_no_item_and_shows_in_why_the_lists_and_the_report(ledger):
    wake = given_a_turn(ledger)
    ledger.do("add_rule", "ana", id="r", **RULE)
    request = run(ledger, "p1", "git diff", turn="t1")
    assert ledger.items("ana", "pending_permission") == []
    run(ledger, "p2", "make", "approved", 90, turn="t1")

    assert (request["state"], request["decision"], request["rule"], request["decided_by"]) == (
        "decided",
        "approved",
        "r",
        None,
    )
    steps = ledger.get(f"/v1/wakes/{wake}/why", "ana")["timeline"]
    assert ("Permission p1 was allowed by a standing rule.", None) in [
        (each["detail"], each["actor"]) for each in steps
    ]
    assert [(each["uses"], each["last_used_at"]) for each in ledger.get("/v1/rules", "ana")["items"]] == [
        (1, request["at"])
    ]
    assert ledger.get("/v1/reports/weekly", "ana")["requests"] == {
        "allowed_by_rules": 1,
        "denied_by_rules": 0,
        "asked": 1,
        "waited_seconds": 90,
    }
    report = ledger.fetch("/v1/reports/weekly", "ana", format="md").text
    assert ("1 allowed, 0 denied" in report, "waiting for 1 min 30 s" in report) == (True, True)


def test_an_erased_request_is_no_part_of_a_trial_and_an_erased_owners_patterns_go(ledger):
    run(ledger, "p1", "git diff s3cret", "approved")
    ledger.do("add_rule", "ana", id="r", **RULE | {"pattern": "make s3cret"})
    for account in ("nova", "ana"):
        ledger.do("deactivate_account", account=account)
        ledger.do("erase_account", account=account)

    assert tried(ledger, None).json()["matched"] == 0
    assert "s3cret" not in ledger.fetch("/v1/events", limit=1000).text
