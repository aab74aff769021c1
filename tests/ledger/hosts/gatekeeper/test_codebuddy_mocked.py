"""The desktop's live conversation needs a login, so it is a mock here, as are the gateway's failures."""

import json
import time

import pytest

from ledger.hosts.gatekeeper.marker import marker
from tests.support.mock_gateway import PASSWORD, MockGateway
from tests.support.process import eventually


@pytest.fixture
def gateway(tmp_path):
    with MockGateway(tmp_path) as running:
        yield running


def watch(scene, gateway, *options, password=PASSWORD, url=None):
    arguments = ["--codebuddy", url or gateway.url, "--conversation=desk", *options]
    return scene.watch(*arguments, CODEBUDDY_GATEWAY_PASSWORD=password)


def given_a_job(gateway, **fields):
    gateway.live = None
    job = {"id": "j1", "sessionId": "desk", "cwd": gateway.cwd, "state": "done", "alive": True, "idleSince": 4e12}
    gateway.jobs = [job | {"intent": marker("11111111-1111-4111-8111-111111111111")} | fields]


def test_the_live_conversation_gets_a_reply_and_the_desktop_is_left_as_it_is(gateway, scene):
    watcher = watch(scene, gateway)

    delivery = scene.wake_is(scene.mention(), "consumed")

    assert (delivery["route"], delivery["host_session"]) == ("codebuddy live reply", "desk")
    assert watcher.stop() == 0
    assert gateway.changes == ["POST /sessions/desk/reply"]
    assert not (scene.folder / ".codebuddy").exists()


def test_a_parked_reply_is_blocked_never_piled_on_and_cleared_when_it_drains(gateway, scene):
    gateway.eager = False
    watch(scene, gateway, "--consume-within=2")
    parked = scene.mention()
    assert scene.wake_is(parked, "blocked")["reason"] == "not_consumed"
    behind = scene.mention()
    assert [item["reason"] for item in scene.server.items("ana", "queued_input")] == ["behind_blocked"]
    assert len(gateway.replies) == 1

    gateway.eager = True
    gateway.consume()

    scene.wake_is(parked, "consumed")
    scene.wake_is(behind, "consumed")
    assert len(gateway.replies) == 2


def test_a_busy_desktop_is_said_to_be_busy_and_a_person_can_resend(gateway, scene):
    gateway.eager, gateway.busy = False, True
    watch(scene, gateway, "--consume-within=2")
    wake = scene.mention()
    eventually(lambda: sum(check["busy"] for check in scene.events("delivery.checked")) > 1)
    gateway.busy = False
    blocked = scene.wake_is(wake, "blocked")
    gateway.eager = True

    scene.server.do("resolve_delivery", "ana", delivery=blocked["id"], action="resend")

    scene.wake_is(wake, "consumed")
    assert len(gateway.replies) == 2


@pytest.mark.parametrize("status", [None, 500], ids=["no answer", "500"])
def test_a_send_that_may_have_arrived_is_uncertain_until_its_marker_shows(gateway, scene, status):
    gateway.eager, gateway.reply_status = False, status
    watch(scene, gateway)
    wake = scene.mention()
    assert scene.wake_is(wake, "blocked")["reason"] == "uncertain"

    gateway.consume()

    scene.wake_is(wake, "consumed")
    assert len(gateway.replies) == 1


def test_a_desktop_that_moved_on_and_a_gateway_that_is_down_are_refusals(gateway, scene):
    scene.server.do("set_agent_policy", agent="nova", backoff=0.1)
    gateway.reply_status = 409
    watcher = watch(scene, gateway)
    scene.mention()
    watcher.logged("refused. The gateway answered 409")

    gateway.__exit__()

    watcher.logged("is not running")
    assert scene.deliveries()[0]["state"] == "refused"
    assert gateway.replies == []


def test_rooms_that_share_a_conversation_take_turns(gateway, scene):
    scene.add_room("dev")
    gateway.busy = True
    watch(scene, gateway)
    scene.wake_is(scene.mention(), "consumed")
    second = scene.mention(room="dev")
    assert scene.wake_is(second, "delivering")["state"] == "claimed"
    assert len(gateway.replies) == 1

    gateway.busy = False

    scene.wake_is(second, "consumed")


def test_cards_get_heartbeats_while_the_conversation_is_open(gateway, scene):
    watch(scene, gateway)
    scene.wake_is(scene.mention(), "consumed")
    assert 'give "w/ops" as its holder' in gateway.replies[0]
    scene.server.do("create_card", "nova", id="c", room="ops", title="c", assignee="nova")
    scene.server.do("start_card", "nova", card="c", holder="w/ops", lost_after=2)
    time.sleep(3)
    assert not scene.server.get("/v1/cards/c")["lost"]

    gateway.live = None

    eventually(lambda: scene.server.get("/v1/cards/c")["lost"])


def test_someone_elses_worker_has_no_gate_so_it_is_neither_rung_nor_stopped(gateway, scene):
    given_a_job(gateway, intent="")
    wake = scene.mention()
    assert watch(scene, gateway, "--once").ended() == 1

    watcher = watch(scene, gateway, "--once", "--allow-resume")

    assert (watcher.ended(), "no permission hook" in watcher.err, gateway.changes) == (1, True, [])
    scene.wake_is(wake, "queued")


def test_a_worker_that_the_gateways_stop_missed_is_ended_and_no_other(gateway, scene):
    given_a_job(gateway)
    gateway.workers = [{"pid": 11, "meta": {"jobId": "j1"}}, {"pid": 12, "meta": {"jobId": "theirs"}}, {"pid": 13}]
    scene.mention()

    assert watch(scene, gateway, "--once").ended() == 0

    assert gateway.changes == ["POST /jobs/j1/reply", "POST /jobs/j1/stop", "DELETE /workers/11"]


def test_a_long_idle_worker_is_stopped(gateway, scene):
    given_a_job(gateway, idleSince=1e12)
    watch(scene, gateway)

    scene.turn_ended(scene.mention())

    eventually(lambda: "POST /jobs/j1/stop" in gateway.changes)


def test_a_gatekeeper_that_is_fenced_out_leaves_the_workers_to_the_new_one(gateway, scene):
    given_a_job(gateway)
    old = watch(scene, gateway)
    scene.turn_ended(scene.mention())

    new = watch(scene, gateway)

    assert old.ended() == 3
    assert "POST /jobs/j1/stop" not in gateway.changes
    assert new.ready().stop() == 0
    assert "POST /jobs/j1/stop" in gateway.changes


def test_the_projects_own_hooks_stay_and_broken_settings_refuse_the_delivery(gateway, scene):
    given_a_job(gateway)
    theirs = {"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": "检查"}]}]}}
    settings = scene.folder / ".codebuddy" / "settings.local.json"
    settings.parent.mkdir()
    settings.write_text("{not json")
    wake = scene.mention()
    refusing = watch(scene, gateway, "--once")
    assert (refusing.ended(), settings.read_text(), gateway.replies) == (1, "{not json", [])
    assert "settings.local.json" in refusing.err
    settings.write_text('{"disableAllHooks": true}')
    refusing = watch(scene, gateway, "--once")
    assert (refusing.ended(), "disableAllHooks" in refusing.err, gateway.replies) == (1, True, [])

    settings.write_text(json.dumps(theirs, indent=4, ensure_ascii=False), "utf-8-sig", newline="\r\n")
    watcher = watch(scene, gateway)
    scene.turn_ended(wake)

    assert len(json.loads(settings.read_bytes())["hooks"]["PreToolUse"]) == 2
    assert scene.token not in settings.read_text()
    assert watcher.stop() == 0
    assert json.loads(settings.read_bytes()) == theirs


def test_a_bad_password_or_address_is_one_line_that_shows_no_secret(gateway, scene):
    cases = {
        "Set CODEBUDDY_GATEWAY_PASSWORD": watch(scene, gateway, password=""),
        "refused the password": watch(scene, gateway, password="hunter2"),
        "no password in it": watch(scene, gateway, url=gateway.url.replace("//", "//me:hunter2@")),
        "on this machine": watch(scene, gateway, url=f"port {gateway.server_port}"),
    }

    for cause, watcher in cases.items():
        assert (watcher.ended(), watcher.err.count("\n")) == (1, 1), watcher.err
        assert cause in watcher.err
        assert "hunter2" not in watcher.err


def test_the_list_shows_each_conversation_as_text(gateway, scene):
    shown = scene.server.attention("conversations", "--codebuddy", gateway.url, CODEBUDDY_GATEWAY_PASSWORD=PASSWORD)

    assert shown.stdout.startswith("desk ")
    assert "open on the desktop" in shown.stdout
    assert "[bold]部署" in shown.stdout
    assert "\x1b" not in shown.stdout
