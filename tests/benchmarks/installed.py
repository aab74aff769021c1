"""The server as its users start it. A forked one would share the test tools' memory."""

import subprocess

from tests.support.process import ATTENTION, ServerProcess


class InstalledServer(ServerProcess):
    def _launch(self, arguments, env):
        with self.log.open("a") as log:
            return subprocess.Popen([ATTENTION, *arguments], env=env, stdout=log, stderr=log)
