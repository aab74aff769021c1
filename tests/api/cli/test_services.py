"""`attention service`, `phone` and `doctor`. Programs that manage the machine are stand-ins that note their calls."""

import json
import os
import plistlib
import re
import shlex
import shutil
import subprocess

import pytest

from tests.api.cli.test_init import Folder
from tests.support.needs import need
from tests.support.postgres import free_port
from tests.support.process import ATTENTION, ServerProcess, environment, eventually
from tests.support.receivers import HttpReceiver
from tests.support.terminal import background
from tests.support.tls import https_proxy

AWKWARD = """./run "$HOME" 100% 'it' \\ 中文"""


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "bin").mkdir()
    path = f"{tmp_path}/bin:{os.environ['PATH']}"
    made = Folder(tmp_path, "my 100% app", PATH=path, ATTENTION_PORT=str(free_port()))
    for program in ("systemctl", "launchctl"):
        stand_in(made, program, "echo state = running")
    stand_in(made, "tailscale", "exit 1")
    yield made
    made.run("service", "uninstall")


def stand_in(folder, program, script):
    (file := folder.home / "bin" / program).write_text(f'#!/bin/sh\necho {program} "$@" >> "$HOME/calls"\n{script}\n')
    file.chmod(0o700)


def calls(folder):
    return (folder.home / "calls").read_text().splitlines()


def findings(folder, **variables):
    env = environment(folder.home, **folder.variables | variables)
    ran = subprocess.run([ATTENTION, "doctor", "--json"], env=env, cwd=folder.path, capture_output=True, text=True)
    found = json.loads(ran.stdout)["checks"]
    assert ran.returncode == any(each["state"] == "problem" for each in found)
    return {each["check"]: each["mend"] for each in found if each["state"] == "problem"}


@pytest.mark.parametrize("words", [[], ["watch", "--exec", AWKWARD]])
def test_systemd_accepts_the_unit_and_launchd_gets_the_same_command(folder, words):
    (unit := folder.home / "it.service").write_text(folder.run("service", "install", "--print", *words))
    plist = plistlib.loads(folder.run("service", "install", "--print", "--manager=launchd", *words).encode())

    verify = [need(shutil.which("systemd-analyze"), "systemd-analyze"), "verify", "--man=no", unit]
    ran = subprocess.run(verify, capture_output=True, text=True)

    assert (ran.returncode, [line for line in ran.stderr.splitlines() if "it.service" in line]) == (0, [])
    command = shlex.split(re.search("ExecStart=:(.*)", unit.read_text())[1].replace("%%", "%"))
    assert command == plist["ProgramArguments"] == [ATTENTION, *(words or ["serve"])]
    assert not (folder.home / "calls").exists()


@pytest.mark.parametrize("manager", ["systemd", "launchd"])
def test_a_service_keeps_its_secrets_out_of_its_file_and_leaves_nothing_behind(folder, manager):
    secret, which = "a-service-token-of-my-own", f"--manager={manager}"
    for _ in range(2):
        folder.run("service", "install", which, ATTENTION_SERVICE_TOKEN=secret)
    (file,) = folder.home.glob("**/attention.service" if manager == "systemd" else "**/attention.plist")
    assert secret not in file.read_text()
    assert folder.run("service", "status", which) == "attention: running\n"

    kept = str(next(folder.home.glob("**/services/attention.json")))
    with background(folder.home, "serve", until=folder.variables["ATTENTION_PORT"], ATTENTION_VARIABLES=kept):
        assert json.loads(folder.run("get", "me", ATTENTION_SERVICE_TOKEN=secret))["kind"] == "service"
    folder.run("service", "uninstall", which)

    assert (file.exists(), list(folder.home.glob("**/services/*"))) == (False, [])
    assert calls(folder)[-1].split()[1:3] == (
        ["--user", "disable"] if manager == "systemd" else ["bootout", f"gui/{os.getuid()}/attention"]
    )


def test_where_services_are_forbidden_it_says_so_and_installs_nothing(folder):
    stand_in(folder, "systemctl", "echo Failed to connect to bus >&2; exit 1")

    assert "Failed to connect to bus" in folder.run("service", "install", status=1)
    assert "--nonsense" in folder.run("service", "install", "watch", "--nonsense", status=2)
    assert "driver" in folder.run("service", "install", "watch", status=1)
    assert list(folder.home.glob("**/attention.*")) == []


def test_phone_uses_tailscale_and_is_remembered_by_a_server_that_runs_already(folder):
    status = {"BackendState": "Running", "CertDomains": ["localhost"]}
    stand_in(folder, "tailscale", f"echo '{json.dumps(status)}'")
    folder.run("init", "--global")
    port = folder.variables["ATTENTION_PORT"]
    with HttpReceiver() as ntfy:
        first = folder.run("phone", f"--ntfy=http://{ntfy.address}")
        topic = re.search(r"/(attention-[0-9a-f]{24})\n", first)[1]
        assert f"https://localhost:{port}/panel/sign-in#" in first
        assert (ntfy.received[0].json["topic"], first.count("█") > 200) == (topic, True)
        assert calls(folder)[-1] == f"tailscale serve --bg --https={port} http://127.0.0.1:{port}"

        folder.run("service", "uninstall")
        assert topic in folder.run("phone")

    assert len(json.loads(folder.run("push", "list", "--json"))["items"]) == 1
    assert sum("tailscale serve" in each for each in calls(folder)) == 1


def test_phone_takes_no_plain_http_address_unasked(folder):
    folder.run("init")

    assert "--allow-http" in folder.run("phone", "--address=http://laptop.invalid:8750", status=1)
    assert "Tailscale said" in folder.run("phone", status=1)
    assert list(folder.home.glob("**/phone.json")) == []


def test_serve_takes_over_from_the_ledger_that_a_session_started(folder):
    folder.run("init")
    command = folder.settings["hooks"]["SessionStart"][0]["hooks"][0]["command"]
    start = json.dumps({"hook_event_name": "SessionStart", "session_id": "s"})
    subprocess.run(
        command, shell=True, input=start, text=True, env=environment(folder.home, **folder.variables), check=True
    )
    assert json.loads(folder.run("get", "me"))["kind"] == "service"

    with background(folder.home, "serve", until="Serving", **folder.variables):
        assert len(list(folder.home.glob("**/servers/*"))) == 1


def test_doctor_names_each_problem_and_its_cure(folder, tmp_path):
    start = "Open a session in a project that is set up, or run: attention service install"
    assert findings(folder) == {"server": start, "hooks": "attention init --global"}
    folder.run("init")
    database = str(tmp_path / ".local/share/attention/ledger.db")
    with HttpReceiver() as ntfy, ServerProcess(database, tmp_path, ATTENTION_SERVICE_TOKEN="") as server:
        with https_proxy(tmp_path, server.url) as address:
            trust = {"SSL_CERT_FILE": str(tmp_path / "ca.pem")}
            assert "reaches the ledger" in folder.run(
                "phone", f"--address={address}", f"--ntfy=http://{ntfy.address}", **trust
            )
            assert findings(folder, **trust) == {}
        folder.run("say", "hello")
        folder.write(folder.file.read_bytes().replace(ATTENTION.encode(), b"/gone/attention"))
        found = findings(folder, HTTP_PROXY=f"http://{ntfy.address}")
        assert (found.keys(), found["hooks"]) == ({"hooks", "windows", "proxy", "pushes"}, "attention init")

        folder.run("send", "revoke_token", f"id={json.loads(folder.run('get', 'tokens'))['items'][0]['id']}")
        assert findings(folder)["token"] == "attention init"
        folder.run("init")
        eventually(lambda: findings(folder).keys() == {"windows", "pushes"})


def test_doctor_sees_a_wrong_clock(folder):
    with HttpReceiver() as ledger:
        ledger.answer = b'{"problems": []}'
        ledger.RequestHandlerClass = type(
            "Late", (ledger.RequestHandlerClass,), {"date_time_string": lambda _: "Wed, 01 Jan 2020 00:00:00 GMT"}
        )

        assert "network time" in findings(folder, ATTENTION_URL=f"http://{ledger.address}")["clock"]


def test_the_version_is_printed(folder):
    assert re.fullmatch(r"attention \d+\.\d+\S*\n", folder.run("--version"))
