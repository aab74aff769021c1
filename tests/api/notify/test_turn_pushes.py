"""What is pushed about turns, and when a person is left in peace."""

from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest

from tests.support.steps import claim, finish, given_a_turn, say, start_turn, wake

FINISHED = "Nova has finished its turn"


def test_a_finished_turn_is_pushed_once_with_no_text_and_no_reminder(team, phone, receiver):
    start_turn(team, title="hush")
    finish(team, reply="hush")
    team.wait(4000)
    assert phone() == [FINISHED]
    assert b"hush" not in receiver.received[0].body


def test_it_waits_until_its_owner_has_left_the_terminal(team, phone):
    start_turn(team)
    finish(team, watched=True)
    team.wait(60)
    assert phone() == []
    team.do("report_turn", "nova", turn="t1", unwatched=True)
    team.wait(6)
    assert phone() == [FINISHED]


def test_someone_who_is_looking_at_the_panel_is_pushed_only_what_is_urgent(team, phone):
    team.service.looking["ana"] += 1
    start_turn(team)
    finish(team)
    team.wait(30)
    team.ask()
    team.wait(30)
    team.service.looking["ana"] -= 1
    team.do("snooze_item", "ana", item="unread/ops", seconds=1)
    team.wait(60)
    assert phone() == ["Nova needs your approval"]


def test_each_answer_to_your_own_message_is_pushed_and_no_other_post(team, phone):
    given_a_turn(team)
    say(team, "for-ben", "nova")
    team.wait(30)
    assert phone() == []
    for n in (2, 3):
        say(team, f"m{n}", "ana")
        claim(team, f"d{n}")
        start_turn(team, f"t{n}", delivery=f"d{n}")
        say(team, f"for-ana-{n}", "nova")
        finish(team, id=f"t{n}")
        team.wait(30)
    assert phone() == ["Nova has answered you"] * 2


def test_an_unavailable_agent_is_one_push_to_each_who_waits(team, phone, receiver):
    team.do("add_channel", "cho", id="other", url=f"ntfy://{receiver.address}/other")
    given_a_turn(team)
    finish(team, "failed", cause="usage_limit", retry_at="2026-09-30T14:00:00Z")
    team.wait(30)
    wake(team, sender="cho")
    team.wait(900)
    assert [each.json["topic"] for each in receiver.received] == ["secret-topic", "other"]
    assert set(phone()) == {"Nova has reached its usage limit"}


@pytest.mark.parametrize("as_date", [False, True])
def test_a_receiver_s_retry_after_is_honoured_for_all_its_pushes(team, phone, receiver, as_date):
    when = format_datetime(datetime.now(UTC) + timedelta(seconds=203), usegmt=True)
    receiver.statuses, receiver.headers = [429], {"Retry-After": when if as_date else "200"}
    team.ask()
    team.wait(60)
    team.ask("p2")
    team.wait(130)
    assert len(phone()) == 1
    team.wait(30)
    assert len(phone()) == 3
