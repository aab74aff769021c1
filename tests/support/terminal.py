"""The `attention` program as a person meets it: running in the background, and at a terminal."""

import os
import pty
import re
import select
import subprocess
from contextlib import contextmanager, suppress

from tests.support.forked import run_attention
from tests.support.process import ATTENTION, environment, eventually


def run(home, *arguments, input="", **variables):
    """With no settings but those given."""
    return run_attention(arguments, environment(home, **variables), input)


def failure(result):
    """The one line that a command which failed printed."""
    assert result.returncode == 1, result
    (line,) = result.stderr.splitlines()
    return line


@contextmanager
def background(home, *arguments, until, program=ATTENTION, **variables):
    """Yields the process once it has printed `until`. Its `printed()` gives its output so far."""
    output = home / f"output-{os.urandom(4).hex()}"
    with output.open("w") as file:
        process = subprocess.Popen(
            [program, *arguments], env=environment(home, **variables), cwd=home, stdout=file, stderr=file
        )
    process.printed = output.read_text
    try:
        eventually(lambda: until in process.printed() or process.poll() is not None, 120)
        assert until in process.printed()
        yield process
    finally:
        process.terminate()
        process.wait(30)


def url_in(text):
    return re.search(r"Serving.* at (http://\S+\d)", text).group(1)


def at_a_terminal(env, *arguments, replies=()):
    """Types each reply once its prompt has shown. Gives the exit status, and all that the terminal was sent."""
    ours, theirs = pty.openpty()
    process = subprocess.Popen([ATTENTION, *arguments], env=env, stdin=theirs, stdout=theirs, stderr=theirs)
    os.close(theirs)
    shown, answered, replies = b"", 0, list(replies)
    with suppress(OSError):  # which is how Linux says that the other end has closed
        while select.select([ours], [], [], 60)[0] and (chunk := os.read(ours, 65536)):
            shown += chunk
            if replies and replies[0][0].encode() in shown[answered:]:
                answered = len(shown)
                os.write(ours, f"{replies.pop(0)[1]}\n".encode())
    os.close(ours)
    return process.wait(30), shown.decode()
