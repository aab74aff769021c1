"""A push's outcome shows in the timeline of what it told of."""

import json

from tests.api.audit.scenes import ask, in_flight, report, wake, why


def pushes(team, actor, id="w1", **params):
    timeline = why(team, id, actor, **params)["timeline"]
    return [step["detail"] for step in timeline if step["type"].startswith("push.")]


def test_a_blocked_delivery_shows_its_push_but_not_the_channel(team, phone):
    in_flight(team)
    report(team, "uncertain")
    team.wait(10)
    assert pushes(team, "ben") == ["A push about it went to Ana."]
    assert pushes(team, "ben", language="zh") == ["已就此向 Ana 发送推送。"]
    assert "phone" not in json.dumps(why(team))
    assert "secret-topic" not in json.dumps(team.get("/v1/events"))


def test_an_overdue_wake_shows_a_push_that_failed(team, phone, receiver):
    receiver.statuses = [500]
    wake(team)
    team.advance(300)
    team.wait(4)
    assert pushes(team, "ana")[0].startswith("A push to Ana failed: the receiver refused it. The next try is in ")


def test_a_push_about_a_permission_shows_only_to_those_who_may_read_the_permission(team, phone):
    in_flight(team)
    ask(team)
    team.wait(10)
    assert (pushes(team, "cho"), pushes(team, "ben")) == (["A push about it went to Ana."], [])
