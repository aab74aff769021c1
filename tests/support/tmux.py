"""A program in a real terminal, under a tmux server of the test's own."""

import itertools
import shutil
import subprocess
import time

from tests.support.needs import need
from tests.support.process import eventually

_NUMBERS = itertools.count()


class Terminal:
    def __init__(self, command, home, cwd, env):
        self._program, self._home, self._env = need(shutil.which("tmux"), "tmux"), home, env
        self._socket = f"tmux-{next(_NUMBERS)}.socket"
        self._tmux("new-session", "-d", "-x", "160", "-y", "50", "-c", str(cwd), *command)

    def _tmux(self, *arguments, check=True):
        # The socket's path is relative, since a test's folder can be too long a name for one.
        command = [self._program, "-u", "-f", "/dev/null", "-S", self._socket, *arguments]
        return subprocess.run(
            command, cwd=self._home, env=self._env, check=check, capture_output=True, text=True
        ).stdout

    def screen(self):
        return self._tmux("capture-pane", "-p", "-J")

    def wait_for(self, text):
        try:
            eventually(lambda: text in self.screen(), 90)
        except AssertionError:
            raise AssertionError(f"{text!r} never showed:\n{self.screen()}") from None

    def press(self, *keys):
        for key in keys:
            self._tmux("send-keys", key)

    def type(self, text):
        """Enter goes apart from the text, or the two are taken for a paste."""
        self._tmux("send-keys", "-l", text)
        self.wait_for(text)
        time.sleep(0.3)
        self.press("Enter")

    def close(self):
        self._tmux("kill-server", check=False)
