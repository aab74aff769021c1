"""`attention` in a process of its own, forked from one that has made its imports. They are most of a short run's time.

Tests of starting up, of hooks and of terminals run the installed program instead.
"""

import multiprocessing
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ATTENTION = str(Path(sys.executable).with_name("attention"))

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(["tests.support.preloaded"])


def _run(arguments, env, cwd, streams):
    from attention_launcher import main

    os.environ.clear()
    os.environ.update(env)
    time.tzset()
    os.chdir(cwd)
    encoding = env.get("PYTHONIOENCODING", "utf-8")
    for number, (name, path) in enumerate(zip(("stdin", "stdout", "stderr"), streams, strict=True)):
        os.dup2(os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT if number else os.O_RDONLY), number)
        errors = "backslashreplace" if name == "stderr" else "strict"
        setattr(sys, name, os.fdopen(number, "w" if number else "r", 1, encoding, errors, closefd=False))
    sys.argv = [ATTENTION, *arguments]
    main()


class Forked:
    """What tests use of `subprocess.Popen`, with files for its streams."""

    def __init__(self, arguments, env, stdout, stderr, stdin=os.devnull, cwd=None):
        given = [*map(os.fsdecode, arguments)], env, cwd or Path.cwd(), (stdin, stdout, stderr)
        for output in (stdout, stderr):
            Path(output).touch()
        self._process = _FORKS.Process(target=_run, args=given)
        self._process.start()
        self.pid = self._process.pid

    def poll(self):
        return self._process.exitcode

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.poll() is None:
            raise subprocess.TimeoutExpired("attention", timeout)
        return self.poll()

    def send_signal(self, number):
        if self.poll() is None:
            os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)


def run_attention(arguments, env, input=None, cwd=None):
    """As `subprocess.run`, with the output as text."""
    with tempfile.TemporaryDirectory() as folder:
        stdin, stdout, stderr = (Path(folder, name) for name in ("in", "out", "err"))
        stdin.write_text(input or "")
        process = Forked(arguments, env, stdout, stderr, stdin, cwd)
        try:
            return subprocess.CompletedProcess(arguments, process.wait(120), stdout.read_text(), stderr.read_text())
        finally:
            process.kill()
