from tests.support.steps import check, claim, given_a_delivery, hold_of, open_window, report, set_policy, wake


def hold(story):
    return hold_of(story.world, "nova", "ops")


def test_a_lane_waits_for_a_window(story):
    assert hold(story) == "no_window"
    open_window(story)
    assert hold(story) is None


def test_the_switch_holds_every_lane(story):
    open_window(story)
    story.do("pause_all", paused=True)
    assert hold(story) == "paused"


def test_a_blocked_delivery_holds_its_window_until_that_restarts(story):
    given_a_delivery(story, "uncertain")
    assert hold(story) == "behind_blocked"
    open_window(story)
    assert hold(story) is None


def test_each_refusal_doubles_the_wait(story):
    given_a_delivery(story, "refused")
    story.after(5)
    claim(story, "d2")
    report(story, "refused", "d2")
    story.after(9)
    assert hold(story) == "backoff"
    story.after(1)
    assert hold(story) is None


def test_the_daily_budget_holds_for_a_day(story):
    set_policy(story, daily_deliveries=1)
    given_a_delivery(story)
    check(story, True)
    story.after(86399)
    assert hold(story) == "over_budget"
    story.after(2)
    assert hold(story) is None


def test_only_a_person_ends_a_loop_of_agents(story):
    story.do("set_account", account="orbit", kind="agent", owner="ben")
    story.do("set_member", room="ops", account="orbit")
    set_policy(story, loop_limit=1)
    open_window(story)
    wake(story, "k1", "orbit")
    claim(story)
    check(story, True)
    wake(story, "k2", "orbit")
    assert hold(story) == "agent_loop"
    wake(story, "k3")
    assert hold(story) is None
