"""Keeps real agent programs away from the developer's accounts, settings, network and processes."""

import functools
import inspect
import os
import subprocess
import sys

from ledger.hosts.claude.sandbox import why_no_sandbox
from tests.support.needs import need
from tests.support.process import environment

QUIET = {
    "DISABLE_TELEMETRY": "1",
    "DISABLE_ERROR_REPORTING": "1",
    "DISABLE_AUTOUPDATER": "1",
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
}
_INSIDE = "TEST_IS_ISOLATED"
# The shell stays as process 1 to reap orphans. When it ends, the kernel ends every process that was left.
_WITH_LOOPBACK = 'PATH="$PATH:/usr/sbin:/sbin" ip link set lo up && "$@"; exit $?'


@functools.cache
def namespaces():
    """What to put before a command so that it has only a loopback network, and sees only its own processes."""
    if sys.platform != "linux":
        return []
    user = [] if os.geteuid() == 0 else ["--map-current-user", "--keep-caps"]
    prefix = ["unshare", *user, "--net", "--pid", "--mount-proc", "--kill-child", "sh", "-c", _WITH_LOOPBACK, "sh"]
    tried = subprocess.run(["env", *prefix, "true"], capture_output=True)
    return need(tried.returncode == 0 and prefix, "A working `unshare` with `ip`")


def need_sandbox():
    need(not why_no_sandbox(), "A working bubblewrap with socat")


def agent_environment(home, **variables):
    """The whole environment of an agent program. It may be started only by an `isolated` test."""
    assert _INSIDE in os.environ, "mark this test @isolated"
    return environment(home, **QUIET, **variables)


def run_isolated(command, home, *, cwd=None, timeout=280, **variables):
    env = environment(home, **QUIET, **{_INSIDE: "1"}, **variables)
    return subprocess.run([*namespaces(), *command], env=env, cwd=cwd, capture_output=True, text=True, timeout=timeout)


def isolated(test=None, /, *, keep=()):
    """Runs a test, fixtures and all, in a pytest of its own: empty environment, fresh HOME, its own namespaces.

    Put it above any `parametrize`. `keep` names environment variables to pass in.
    """
    if test is None:
        return functools.partial(isolated, keep=keep)
    if _INSIDE in os.environ:
        return test

    def outside(request, tmp_path, **_):
        (home := tmp_path / "home").mkdir()
        pytest = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", f"--basetemp={tmp_path / 't'}"]
        kept = {name: os.environ[name] for name in ("CI", *keep) if name in os.environ}
        ran = run_isolated([*pytest, request.node.nodeid], home, cwd=request.config.rootpath, **kept)
        assert ran.returncode == 0, ran.stdout + ran.stderr
        need("1 passed" in ran.stdout, f"A program ({ran.stdout.strip().splitlines()[-2]})")

    outside.pytestmark = getattr(test, "pytestmark", [])
    given = [mark.args[0] for mark in outside.pytestmark if mark.name == "parametrize"]
    names = [name.strip() for each in given for name in (each.split(",") if isinstance(each, str) else each)]
    outside.__signature__ = inspect.Signature(
        [inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY) for name in ("request", "tmp_path", *names)]
    )
    return outside
