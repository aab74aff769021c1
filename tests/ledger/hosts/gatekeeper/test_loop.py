import signal
import time

import pytest

from tests.support.gatekeeper import is_running
from tests.support.process import eventually


def card_is(scene, id, **wanted):
    return eventually(lambda: wanted.items() <= scene.server.get(f"/v1/cards/{id}").items(), 60)


def test_idle_it_renews_its_window_and_does_nothing_else(scene):
    watcher = scene.watch_agent("--lease=3").ready()

    time.sleep(4.5)

    assert [(each["online"], each["epoch"]) for each in scene.server.get("/v1/agents/nova")["windows"]] == [(True, 1)]
    assert (scene.turns(), scene.deliveries()) == ([], [])
    assert (watcher.stop(), watcher.out, watcher.err) == (0, "", "")


def test_a_closed_gate_rings_nothing_and_what_waited_comes_in_one_turn(scene):
    scene.server.do("set_agent_policy", agent="nova", paused=True)
    scene.watch_agent("--lease=3").ready()
    wakes = [scene.mention(text) for text in ("first", "second")]
    time.sleep(1)
    assert scene.deliveries() == []

    scene.server.do("set_agent_policy", agent="nova", paused=False)

    assert [wake["id"] for wake in scene.turn_ended(wakes[0])["wakes"]] == wakes
    assert len(scene.turns()) == 1


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT], ids=["TERM", "INT"])
def test_on_a_signal_a_running_turn_may_finish_and_nothing_new_is_claimed(scene, number):
    scene.hold()
    scene.add_room("dev")
    watcher = scene.watch_agent("--grace=60")
    running = scene.mention()
    scene.turns(1)

    watcher.process.send_signal(number)
    watcher.logged("Stopping")
    late = scene.mention(room="dev")
    scene.release()

    assert (watcher.ended(), watcher.out, watcher.err) == (0, "", "")
    assert scene.turn_ended(running)["turn"] == "done"
    assert scene.server.get(f"/v1/wakes/{late}")["state"] == "queued"
    assert scene.window()["state"] == "closed"


def test_a_second_signal_ends_the_turn_and_a_person_is_told(scene):
    scene.hold()
    watcher = scene.watch_agent("--grace=600")
    wake = scene.mention()
    (turn,) = scene.turns(1)
    watcher.process.terminate()
    watcher.logged("Stopping")

    assert watcher.stop() == 0

    assert scene.turn_ended(wake)["reason"] == "turn_failed"
    assert not is_running(turn["pid"])


def test_it_exits_when_fenced_out_and_its_last_turn_still_counts(scene):
    scene.hold()
    old = scene.watch_agent("--grace=60")
    running = scene.mention()
    scene.turns(1)

    scene.watch_agent().ready()
    old.logged("Stopping: fenced")
    scene.release()

    assert (old.ended(), old.out) == (3, "")
    assert "Fenced out" in old.err
    assert scene.turn_ended(running)["turn"] == "done"
    assert scene.turn_ended(scene.mention())["epoch"] == 2
    assert len(scene.turns()) == 2


def test_a_window_that_lapsed_while_the_machine_slept_is_opened_again(scene):
    watcher = scene.watch_agent("--lease=2").ready()
    watcher.process.send_signal(signal.SIGSTOP)
    eventually(lambda: scene.window()["state"] == "lapsed")
    wake = scene.mention()

    watcher.process.send_signal(signal.SIGCONT)

    assert scene.turn_ended(wake)["epoch"] > 1


def test_it_rides_out_an_outage_and_reports_what_happened_meanwhile(scene):
    scene.hold()
    watcher = scene.watch_agent()
    running = scene.mention()
    (turn,) = scene.turns(1)

    scene.server.kill()
    watcher.logged("Waiting for the ledger")
    scene.release()
    eventually(lambda: not is_running(turn["pid"]))
    scene.server.start()

    assert scene.turn_ended(running)["turn"] == "done"
    assert scene.turn_ended(scene.mention())["turn"] == "done"
    assert len(scene.turns()) == 2
    assert (watcher.stop(), watcher.out, watcher.err) == (0, "", "")


def test_it_waits_for_a_ledger_that_is_not_up_yet_and_can_be_stopped_meanwhile(scene):
    wake = scene.mention()
    scene.server.kill()
    assert scene.watch_agent().logged("Waiting for the ledger").stop() == 0
    scene.watch_agent().logged("Waiting for the ledger")

    scene.server.start()

    assert scene.turn_ended(wake)["turn"] == "done"


def test_once_exits_after_one_ring(scene):
    scene.add_room("dev")
    first, second = scene.mention(), scene.mention(room="dev")

    assert scene.watch_agent("--once").ended() == 0

    assert [scene.server.get(f"/v1/wakes/{wake}")["state"] for wake in (first, second)] == ["consumed", "queued"]


def test_until_done_exits_when_the_whole_tree_is_finished_and_lets_the_turn_end(scene):
    def record(card, state, **more):
        scene.server.do("record_card", card=card, room="ops", title=card, state=state, **more)

    record("root", "done")
    record("leaf", "working", parent="root")
    watcher = scene.watch_agent("--until-done=root", "--grace=0")
    scene.turn_ended(scene.mention())
    scene.hold()
    running = scene.mention()
    scene.turns(2)

    record("leaf", "done", parent="root")
    watcher.logged("Card 'root' is finished")
    scene.release()

    assert watcher.ended() == 0
    assert scene.turn_ended(running)["turn"] == "done"
    assert scene.watch_agent("--until-done=root").ended() == 0
    assert scene.window()["epoch"] == 1


def test_a_busy_room_holds_up_no_other_and_is_not_rung_in_mid_turn(scene):
    scene.add_room("dev")
    scene.hold("ops")
    scene.watch_agent()
    busy = scene.wake_is(scene.mention(), "delivering")
    scene.turns(1)
    # The agent's own hook proves consumption early, which makes the lane due again.
    scene.server.do("check_consumption", "nova", delivery=busy["id"], consumed=True)
    behind = scene.mention()

    assert scene.turn_ended(scene.mention(room="dev"))["turn"] == "done"

    assert scene.server.get(f"/v1/wakes/{behind}")["state"] == "queued"
    scene.release("ops")
    assert scene.turn_ended(behind)["turn"] == "done"


def test_a_long_turn_puts_off_its_deadline(scene):
    scene.hold()
    scene.watch_agent("--consume-within=4")
    wake = scene.mention()

    eventually(lambda: len([check for check in scene.events("delivery.checked") if check["busy"]]) > 4)

    assert scene.server.get(f"/v1/wakes/{wake}")["state"] == "delivering"
    scene.release()


def test_cards_get_heartbeats_only_from_the_session_that_holds_them_and_only_while_it_lives(scene):
    scene.hold()
    scene.watch_agent()
    scene.mention()
    holder = scene.turns(1)[0]["env"]["ATTENTION_SESSION"]
    for card, its_holder in (("mine", holder), ("elsewhere", "another session")):
        scene.server.do("create_card", "nova", id=card, room="ops", title=card, assignee="nova")
        scene.server.do("start_card", "nova", card=card, holder=its_holder, lost_after=3)

    card_is(scene, "elsewhere", lost=True)
    time.sleep(1)
    assert [each["card"] for each in scene.events("card.lost")] == ["elsewhere"]
    assert scene.server.get("/v1/cards/elsewhere")["lost"]

    scene.release()
    card_is(scene, "mine", lost=True)


def test_a_revoked_token_ends_it_with_the_reason(scene):
    watcher = scene.watch_agent().ready()

    scene.server.do("revoke_token", id="token-nova")

    assert (watcher.ended(), watcher.out) == (1, "")
    assert "token" in watcher.err


def test_bad_input_is_one_line_and_opens_no_window(scene):
    cases = {
        "Choose one driver": scene.watch(),
        "Check its quotes": scene.watch("--exec", "echo 'a"),
        "only with --codebuddy": scene.watch_agent("--allow-resume"),
        "lease": scene.watch_agent("--lease=0"),
        "no card 'typo'": scene.watch_agent("--until-done=typo"),
        "agent's own token": scene.watch_agent(ATTENTION_TOKEN=scene.server.token_for("ana")),
    }

    for cause, watcher in cases.items():
        assert (watcher.ended(), watcher.out, watcher.err.count("\n")) == (1, "", 1), watcher.err
        assert cause in watcher.err
    assert scene.server.get("/v1/agents/nova")["windows"] == []
