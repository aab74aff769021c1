"""What is pushed, to whom and when."""

from ledger.store.setup import open_log, refold
from projections.catalog import VIEWS

APPROVAL = "Nova needs your approval"


def blocked_delivery(team):
    epoch = team.do("open_window", "nova", id="w", lease=10**6)["epoch"]
    team.do("post_message", "ben", id="m", room="ops", text="the launch code is 0000", mentions=["nova"])
    team.do("claim_wakes", "nova", id="d1", window="w", epoch=epoch)
    team.do("report_delivery", "nova", delivery="d1", outcome="uncertain")


def test_a_permission_pushes_once_with_a_link_and_without_its_input(team, phone, receiver):
    team.ask()
    team.wait(600)
    (push,) = receiver.received
    link = "https://attention.example/panel/inbox?item=pending_permission%2Fp1"
    assert push.json == {"topic": "secret-topic", "title": APPROVAL, "message": f"In Ops\n{link}"}
    assert push.headers["x-click"] == link
    assert [(each.TYPE, each.account, each.about) for each in team.outcomes()] == [
        ("push.sent", "ana", ("permission/p1",))
    ]


def test_a_blocked_delivery_pushes_once_and_without_its_text(team, phone, receiver):
    blocked_delivery(team)
    team.wait(600)
    assert phone() == ["Nova may not have got a message"]
    assert b"launch" not in receiver.received[0].body
    assert team.outcomes()[0].about == ("delivery/d1",)


def test_a_wakes_timeline_shows_each_outcome(team, phone, receiver):
    receiver.statuses = [503]
    blocked_delivery(team)
    team.wait(60)
    wake = team.get("/v1/deliveries/d1")["wakes"][0]["id"]
    why = team.fetch(f"/v1/wakes/{wake}/why", "ben")
    types = [step["type"] for step in why.json()["timeline"]]
    assert types[-2:] == ["push.failed", "push.sent"]
    assert "secret-topic" not in why.text


def test_a_stalled_card_pushes_once_while_it_stands_and_again_if_it_stalls_anew(team, phone, receiver):
    team.do("set_agent_policy", agent="nova", overdue_after=10**6)
    team.do("create_card", "nova", id="c", room="ops", title="Buy the rival", assignee="nova")
    team.do("start_card", "nova", card="c", holder="s")
    team.wait(190)
    team.wait(200)
    assert team.items("ana", "stalled_card")[0]["reason"] == "lapsed"
    assert phone() == ["A card of Nova's has stalled"]
    assert b"rival" not in receiver.received[0].body
    team.do("start_card", "nova", card="c", holder="s")
    team.wait(190)
    team.wait(5)
    assert len(phone()) == 2


def test_a_card_that_passes_its_budget_pushes(team, phone):
    team.do("create_card", "nova", id="c", room="ops", title="Ship it", assignee="nova")
    team.do("set_card_budget", "ana", card="c", limit_usd="0.01")
    team.do("record_usage", "nova", id="u", model="claude-sonnet-4-5", card="c", output=100_000)
    team.wait(5)
    assert phone() == ["A card of Nova's is over its budget"]


def test_input_pushes_only_when_overdue_and_once_for_its_lane(team, phone):
    for id in ("w1", "w2"):
        team.do("request_wake", "ben", id=id, room="ops", agent="nova", text="hello")
    team.wait(299)
    assert phone() == []
    team.wait(5)
    assert phone() == ["Input for Nova is overdue"]
    assert team.outcomes()[0].about == ("wake/w1", "wake/w2")
    team.do("cancel_wake", "ben", wake="w1")
    team.wait(60)
    assert len(phone()) == 1


def test_unread_messages_push_nothing(team, phone):
    team.do("post_message", "nova", id="m", room="ops", text="hello", mentions=["ana"])
    team.wait(60)
    assert phone() == []


def test_only_those_whose_inbox_shows_the_item_are_pushed(team, receiver):
    for person in ("ana", "ben", "cho", "eve"):
        team.do("add_channel", person, id=person, url=f"ntfy://{receiver.address}/{person}")
    team.ask()
    team.wait(60)
    assert sorted(each.json["topic"] for each in receiver.received) == ["ana", "cho"]
    team.do("set_member", room="ops", account="ben", can_approve=True)
    team.wait(5)
    assert [each.json["topic"] for each in receiver.received[2:]] == ["ben"]


def test_an_item_answered_at_once_is_not_pushed(team, phone):
    team.ask()
    team.wait(1)
    team.do("decide_permission", "cho", permission="p1", decision="approved")
    team.wait(60)
    assert phone() == []


def test_a_burst_is_one_push_and_the_next_keeps_its_distance(team, phone, receiver):
    for n in range(3):
        team.ask(f"p{n}")
        team.wait(1)
    team.wait(1)
    assert phone() == ["3 things need you"]
    assert receiver.received[0].json["message"] == f"{APPROVAL}, in Ops ×3\nhttps://attention.example/panel/inbox"
    team.ask("p3", kind="question")
    team.wait(15)
    assert len(phone()) == 1
    team.wait(5)
    assert phone()[1:] == ["Nova has a question for you"]


def test_an_unanswered_item_is_brought_up_again_once(team, phone):
    team.ask()
    team.ask("answered")
    team.wait(1790)
    team.do("decide_permission", "ana", permission="answered", decision="denied")
    assert len(phone()) == 1
    team.wait(20)
    team.wait(10_000)
    assert phone() == ["2 things need you", f"Still waiting: {APPROVAL}"]
    assert [each.reminder for each in team.outcomes()] == [False, True]


def test_a_snoozed_item_is_pushed_when_the_snooze_ends(team, phone):
    team.ask()
    team.do("snooze_item", "ana", item="pending_permission/p1", seconds=100)
    team.wait(99)
    assert phone() == []
    team.wait(5)
    assert phone() == [APPROVAL]


def test_a_snooze_holds_back_the_reminder_and_makes_no_news_of_its_item(team, phone):
    team.ask()
    team.wait(5)
    team.do("snooze_item", "ana", item="pending_permission/p1", seconds=100)
    team.wait(200)
    team.do("snooze_item", "ana", item="pending_permission/p1", seconds=3000)
    team.wait(2990)
    assert phone() == [APPROVAL]
    team.wait(20)
    assert phone() == [APPROVAL, f"Still waiting: {APPROVAL}"]


def test_a_new_channel_gets_one_push_for_all_that_waits(team, receiver):
    team.batch(
        [
            {"command": "request_permission", "actor": "nova", "id": f"p{n}", "room": "ops", "tool": "T", "input": {}}
            for n in range(120)
        ]
    )
    team.do("add_channel", "ana", id="first", url=f"ntfy://{receiver.address}/first", language="zh")
    team.wait(60)
    team.do("add_channel", "ana", id="second", url=f"ntfy://{receiver.address}/second")
    team.wait(60)
    assert [(each.json["topic"], each.json["title"]) for each in receiver.received] == [
        ("first", "有 120 件事需要你处理")
    ]


def test_a_channel_that_replaces_the_last_is_told_what_waits(team, phone, receiver):
    team.ask()
    team.wait(30)
    team.do("remove_channel", "ana", channel="phone")
    team.wait(5)
    team.do("add_channel", "ana", id="new", url=f"ntfy://{receiver.address}/new")
    team.wait(5)
    assert [each.json["topic"] for each in receiver.received] == ["secret-topic", "new"]


def test_a_failed_push_is_tried_again_a_bounded_number_of_times(team, phone, receiver):
    receiver.statuses = [503] * 10
    team.ask()
    for seconds, tries in ((4, 1), (10, 2), (60, 3), (300, 4), (1000, 4)):
        team.wait(seconds)
        assert len(phone()) == tries
    assert [(each.cause, each.status, each.retry_in) for each in team.outcomes()] == [
        ("refused", 503, pause) for pause in (10, 60, 300, None)
    ]
    assert team.get("/v1/channels", "ana")["items"][0]["last_push"]["state"] == "failed"


def test_each_try_leaves_out_what_no_longer_stands(team, phone, receiver):
    receiver.statuses = [503, 503]
    team.ask("p1")
    team.ask("p2")
    team.wait(4)
    team.do("decide_permission", "cho", permission="p1", decision="denied")
    team.wait(10)
    team.do("decide_permission", "cho", permission="p2", decision="denied")
    team.wait(60)
    assert phone() == ["2 things need you", APPROVAL]
    assert (team.outcomes()[-1].TYPE, team.outcomes()[-1].cause) == ("push.dropped", "settled")


def test_a_removed_channel_gets_no_further_try(team, phone, receiver):
    receiver.statuses = [503]
    team.ask()
    team.wait(4)
    team.do("remove_channel", "ana", channel="phone")
    team.wait(60)
    assert len(phone()) == 1
    assert team.outcomes()[-1].cause == "destination_removed"


def test_a_restart_or_a_rebuild_resends_nothing_and_keeps_the_reminder(team, phone):
    team.ask()
    team.wait(5)
    team.restart(away=60)
    team.wait(60)
    team.__exit__()
    log = open_log(team.database, VIEWS)
    with log.database.alone(), log.database.writing() as session:
        refold(log, session, VIEWS)
    log.close()
    team.__enter__()
    team.wait(60)
    assert phone() == [APPROVAL]
    team.wait(1800)
    assert phone() == [APPROVAL, f"Still waiting: {APPROVAL}"]


def test_a_restart_loses_neither_a_first_push_nor_a_retry(team, phone, receiver):
    receiver.statuses = [500]
    team.ask()
    team.restart()
    team.wait(4)
    team.restart(away=60)
    team.wait(1)
    assert [each.TYPE for each in team.outcomes()] == ["push.failed", "push.sent"]


def test_a_push_that_a_stop_cut_short_is_recorded_as_such_and_not_sent_again(team, phone, receiver):
    receiver.answering.clear()
    team.do("test_channel", "ana", channel="phone")
    assert receiver.called.wait(60)
    team.restart(away=61)
    receiver.answering.set()
    team.wait(600)
    assert len(phone()) == 1
    assert [(each.cause, each.retry_in) for each in team.outcomes()] == [("interrupted", None)]


def test_with_nobody_to_push_to_nothing_is_recorded_or_followed(team):
    team.ask()
    position = team.position
    team.wait(3600)
    assert team.position == position
    assert not team.service.signals._subscriptions
