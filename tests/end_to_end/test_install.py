"""Installed away from the checkout, the program has all that it needs. These use the package index that pip uses."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import venv
from pathlib import Path

import httpx2
import pytest

from tests.support.isolation import need_sandbox
from tests.support.needs import need
from tests.support.postgres import free_port
from tests.support.process import environment, eventually
from tests.support.receivers import HttpReceiver
from tests.support.terminal import background, url_in

ROOT = Path(__file__).parents[2]
_COMMIT = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.invalid", "commit", "-qm", "Snapshot"]


def succeed(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Holds a repository of the checkout as it stands, and an environment with nothing in it yet."""
    need(shutil.which("git"), "git")
    folder = tmp_path_factory.mktemp("install")
    left_out = shutil.ignore_patterns(".git", ".venv", ".env", "__pycache__", ".*_cache", ".cache", "tests")
    source = shutil.copytree(ROOT, folder / "source", ignore=left_out)
    for command in (["git", "init", "-q"], ["git", "add", "."], _COMMIT):
        succeed(*command, cwd=source, env=environment(folder))
    venv.create(folder / "venv")
    return folder


def pip(folder, *arguments):
    succeed(sys.executable, "-m", "pip", "--python", folder / "venv/bin/python", *arguments, cwd=folder)


def follow_the_readme(programs, home):
    """Its commands after the install, and then what Claude Code would do with the hooks that they wrote."""
    need_sandbox()
    port, project = free_port(), home / "shop"
    project.mkdir()
    env = environment(home, PATH=f"{programs}:{os.environ['PATH']}", ATTENTION_PORT=str(port), ATTENTION_PUSH_MERGE="0")
    init, phone = re.findall(r"^(attention (?:init|phone).*?) +#", (ROOT / "README.md").read_text(), re.MULTILINE)
    request = {"hook_event_name": "PermissionRequest", "session_id": "s", "tool_name": "Bash", "tool_input": {}}
    with HttpReceiver() as ntfy:
        try:
            succeed(*init.split(), env=env, cwd=home)
            succeed(
                *phone.split(), f"--address=http://127.0.0.1:{port}", f"--ntfy=http://{ntfy.address}", env=env, cwd=home
            )
            hook = json.loads((home / ".claude/settings.json").read_text())["hooks"]["PermissionRequest"][0]["hooks"][0]
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
            with subprocess.Popen(shlex.split(hook["command"]), env=env, cwd=project, **pipes) as asking:
                asking.stdin.write(json.dumps(request))
                asking.stdin.close()
                try:
                    push = eventually(lambda: ntfy.received[1:], 90)[0]
                    assert "claude-shop" in push.json["title"]
                    succeed("attention", "approve", push.headers["x-click"].rpartition("%2F")[2], env=env, cwd=home)
                    assert '"allow"' in asking.stdout.read()
                finally:
                    asking.kill()
        finally:
            succeed("attention", "service", "uninstall", env=env, cwd=home)


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_the_demo_runs_and_the_readmes_commands_reach_a_push(folder, origin, tmp_path):
    requirement = f"git+{(folder / 'source').as_uri()}"
    if origin == "wheel":
        pip(folder, "wheel", "--no-deps", "--wheel-dir", tmp_path, folder / "source")
        (requirement,) = tmp_path.glob("*.whl")
    pip(folder, "install", "--no-compile", "--constraint", ROOT / "requirements.lock", requirement)
    try:
        with background(tmp_path, "demo", until="Serving at", program=folder / "venv/bin/attention") as demo:
            assert "Accepted, never consumed" in demo.printed()
            # The panel's templates are not Python, so a build could leave them out.
            page = httpx2.get(
                url_in(demo.printed()), headers={"Accept": "text/html"}, follow_redirects=True, trust_env=False
            )
            assert "<html" in page.text
        if origin == "wheel":
            follow_the_readme(folder / "venv/bin", tmp_path)
    finally:
        pip(folder, "uninstall", "--yes", "attention-ledger")
