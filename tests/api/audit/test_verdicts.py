"""Every verdict, produced by real commands."""

import re
from typing import get_args

import pytest

from api.locale.verdicts import LABELS, UNWOKEN
from ledger.contract.audit import Unwoken, Verdict
from tests.api.audit.scenes import ask, claim, consume, in_flight, join, open_window, policy, report, wake, why
from tests.support.steps import finish, given_a_turn

SCENES = {}
CHINESE = re.compile("[\u4e00-\u9fff]")


def scene(state, verdict):
    return lambda given: SCENES.setdefault(given.__name__, (given, state, verdict))


def behind(ledger, sender="ben"):
    in_flight(ledger, "earlier", sender=sender)
    wake(ledger, sender=sender)


@scene("consumed", "consumed")
def a_positive_check(ledger):
    in_flight(ledger)
    consume(ledger)


@scene("cancelled", "cancelled")
def its_sender_cancelled_it(ledger):
    wake(ledger)
    ledger.do("cancel_wake", "ben", wake="w1")


@scene("cancelled", "cancelled")
def its_delivery_was_dismissed(ledger):
    in_flight(ledger)
    report(ledger, "uncertain")
    ledger.do("resolve_delivery", "ana", delivery="d1", action="dismiss")


@scene("queued", "due")
def nothing_holds_it(ledger):
    open_window(ledger)
    wake(ledger)


@scene("queued", "paused")
def the_agent_is_paused(ledger):
    policy(ledger, paused=True)
    wake(ledger)


@scene("queued", "paused")
def everything_is_paused(ledger):
    wake(ledger)
    ledger.do("pause_all", paused=True)


@scene("queued", "no_window")
def its_window_lapsed(ledger):
    open_window(ledger, lease=30)
    wake(ledger)
    ledger.advance(31)


@scene("queued", "in_flight")
def an_earlier_delivery_is_in_flight(ledger):
    behind(ledger)


@scene("queued", "waiting_on_permission")
def an_earlier_delivery_waits_for_a_person(ledger):
    behind(ledger)
    ask(ledger)


@scene("queued", "behind_blocked")
def its_window_holds_a_blocked_delivery(ledger):
    behind(ledger)
    report(ledger, "uncertain")


@scene("queued", "agent_loop")
def only_agents_have_woken_it(ledger):
    join(ledger, "ops", "orbit")
    policy(ledger, loop_limit=1)
    behind(ledger, sender="orbit")
    consume(ledger)


@scene("queued", "over_budget")
def the_days_deliveries_are_spent(ledger):
    policy(ledger, daily_deliveries=1)
    behind(ledger)
    consume(ledger)


@scene("queued", "card_budget")
def its_card_cost_too_much(ledger):
    ledger.do("create_card", "ben", id="c1", room="ops", title="Migration")
    ledger.do("set_card_budget", "ben", card="c1", limit_usd="1")
    ledger.do("request_wake", "ben", id="w1", room="ops", agent="nova", text="go", card="c1")
    ledger.do("record_usage", "nova", id="u1", model="claude-sonnet-4-0", output=100_000, card="c1")


@scene("queued", "backoff")
def the_host_refused(ledger):
    in_flight(ledger)
    report(ledger, "refused")


@scene("queued", "debounce")
def the_lane_has_just_rung(ledger):
    policy(ledger, debounce=60)
    behind(ledger)
    consume(ledger)


@scene("delivering", "in_flight")
def it_was_claimed(ledger):
    in_flight(ledger)


@scene("delivering", "in_flight")
def it_was_accepted_and_another_window_asks(ledger):
    in_flight(ledger)
    report(ledger, "accepted")
    open_window(ledger, "other")
    ask(ledger, window="other")


@scene("delivering", "waiting_on_permission")
def its_window_asks(ledger):
    in_flight(ledger)
    ask(ledger)


@scene("blocked", "uncertain")
def the_host_may_have_it(ledger):
    in_flight(ledger)
    report(ledger, "uncertain")


@scene("blocked", "unreported")
def the_window_never_reported(ledger):
    in_flight(ledger)
    ledger.advance(301)


@scene("blocked", "not_consumed")
def accepted_is_not_consumed(ledger):
    in_flight(ledger)
    report(ledger, "accepted")
    ledger.advance(301)


@scene("blocked", "turn_failed")
def the_turn_failed(ledger):
    in_flight(ledger)
    consume(ledger)
    ledger.do("finish_turn", "nova", delivery="d1", outcome="failed")


def in_a_turn(ledger):
    """The wake is a message's, and so has an id of the ledger's making."""
    ledger.wake = given_a_turn(ledger)


@scene("consumed", "working")
def its_turn_runs(ledger):
    in_a_turn(ledger)


@scene("consumed", "waiting_on_permission")
def its_turn_asks(ledger):
    in_a_turn(ledger)
    ledger.do("request_permission", "nova", id="p1", room="ops", tool="Bash", input={}, turn="t1")
    ledger.advance(301)


@scene("consumed", "silent")
def its_turn_hangs(ledger):
    in_a_turn(ledger)
    ledger.advance(901)


@scene("consumed", "at_host_prompt")
def its_host_shows_a_prompt(ledger):
    in_a_turn(ledger)
    ledger.do("report_turn", "nova", turn="t1", at_host_prompt="Which region?")


@scene("consumed", "stop_unconfirmed")
def its_host_does_not_stop(ledger):
    in_a_turn(ledger)
    ledger.do("stop_turn", "ben", turn="t1")
    ledger.advance(31)


@scene("consumed", "unanswered")
def its_turn_posted_nothing(ledger):
    in_a_turn(ledger)
    finish(ledger)
    ledger.advance(61)


@scene("blocked", "interrupted")
def its_window_went_in_mid_turn(ledger):
    in_a_turn(ledger)
    ledger.do("close_window", "nova", window="w", epoch=1)


@scene("queued", "agent_unavailable")
def the_limit_is_reached(ledger):
    in_a_turn(ledger)
    finish(ledger, "failed", cause="usage_limit", nothing_done=True)


def test_every_verdict_has_a_scene_and_a_label():
    assert {verdict for _, _, verdict in SCENES.values()} == set(get_args(Verdict))
    assert set(LABELS) >= set(get_args(Verdict))
    assert set(UNWOKEN) == set(get_args(Unwoken))


@pytest.mark.parametrize("name", SCENES)
def test_a_wake_gets_its_verdict_in_both_languages(ledger, name):
    given, state, verdict = SCENES[name]
    given(ledger)
    path = f"/v1/wakes/{getattr(ledger, 'wake', 'w1')}/why"
    english, chinese = ledger.get(path, "ana"), ledger.get(path, "ana", language="zh")
    assert (english["state"], english["verdict"], chinese["verdict"]) == (state, verdict, verdict)
    for answer, is_chinese in ((english, False), (chinese, True)):
        for text in (answer["summary"], answer["next_step"], *(step["detail"] for step in answer["timeline"])):
            assert bool(CHINESE.search(text)) == is_chinese, text
            assert "None" not in text
    assert [step for step in english["timeline"] if step["detail"] == step["type"]] == []
    assert state != "blocked" or "twice" in english["next_step"]


def test_a_desktop_that_never_consumed_is_to_be_switched_away_and_back_not_sent_again(ledger):
    accepted_is_not_consumed = SCENES["accepted_is_not_consumed"][0]
    accepted_is_not_consumed(ledger)
    assert re.search("switch the window away .* and back.*Do not send it again", why(ledger)["next_step"])


def test_accept_language_chooses_the_language(ledger):
    wake(ledger)
    headers = {"Authorization": f"Bearer {ledger.token_for('ben')}", "Accept-Language": "zh-CN,zh;q=0.9,en;q=0.8"}
    response = ledger.http.get("/v1/wakes/w1/why", headers=headers)
    assert "没有可为此房间响铃的在线窗口" in response.json()["summary"]
    assert (response.headers["content-language"], response.headers["vary"]) == ("zh", "Accept-Language")


def reactions(ledger, author="ben", **fields):
    ledger.do("post_message", author, id="m1", room="ops", text="hello", **fields)
    return verdicts(ledger)


def verdicts(ledger, **params):
    return {each["agent"]: each["verdict"] for each in ledger.get("/v1/messages/m1/why", "ben", **params)["agents"]}


def test_a_message_that_woke_an_agent_has_its_wakes_verdict(ledger):
    (made,) = ledger.do("post_message", "ben", id="m1", room="ops", text="hello")["wakes"]
    (reaction,) = ledger.get("/v1/messages/m1/why", "vic")["agents"]
    assert (reaction["agent"], reaction["wake"], reaction["verdict"]) == ("nova", made["id"], "no_window")


def test_an_agent_is_not_woken_by_its_own_message(ledger):
    assert reactions(ledger, "nova", mentions=["nova"]) == {"nova": "own_message"}


def test_a_mention_of_an_outsider_is_not_a_member_even_once_it_has_joined(ledger):
    assert reactions(ledger, mentions=["orbit", "eve", "nobody"]) == {"nova": "no_window", "orbit": "not_a_member"}
    join(ledger, "ops", "orbit")
    assert verdicts(ledger)["orbit"] == "not_a_member"


def test_history_is_silent(ledger):
    assert reactions(ledger, mentions=["nova"], silent=True) == {"nova": "silent"}


def test_an_agent_that_was_not_mentioned_is_listed_even_once_it_has_left(ledger):
    join(ledger, "ops", "orbit")
    assert reactions(ledger) == {"nova": "not_mentioned", "orbit": "not_mentioned"}
    ledger.do("remove_member", room="ops", account="orbit")
    assert verdicts(ledger) == {"nova": "not_mentioned", "orbit": "not_mentioned"}


def test_a_sender_who_was_not_allowed_stays_the_cause_after_the_policy_changes(ledger):
    policy(ledger, allowed_senders=["cho"])
    assert reactions(ledger) == {"nova": "sender_not_allowed"}
    policy(ledger, allowed_senders=None)
    assert verdicts(ledger) == {"nova": "sender_not_allowed"}


def test_a_stand_in_takes_the_wake(ledger):
    ledger.do("set_account", account="night", kind="agent", owner="ana")
    join(ledger, "ops", "night")
    policy(ledger, stand_in="night")
    ledger.do("open_window", "night", id="night-desk")
    assert reactions(ledger) == {"nova": "stood_in", "night": "due"}


def test_a_message_is_explained_as_of_an_earlier_position(ledger):
    before = ledger.position
    reactions(ledger)
    open_window(ledger)
    claim(ledger)
    assert verdicts(ledger) == {"nova": "in_flight"}
    assert verdicts(ledger, at=before + 1) == verdicts(ledger, at=before + 2) == {"nova": "no_window"}
    assert ledger.fetch("/v1/messages/m1/why", "ben", at=before).status_code == 404
    assert ledger.fetch("/v1/messages/m1/why", "eve").status_code == 404
