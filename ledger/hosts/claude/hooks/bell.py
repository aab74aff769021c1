"""The bell as an `asyncRewake` hook: exit status 2 starts a turn with what was written to standard error.

Any other trouble must never end in that status, or each Stop would start another turn. So the gatekeeper runs as a
child, and only a prompt that it printed is passed on.
"""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from subprocess import DEVNULL, PIPE

from filelock import FileLock, Timeout

from ledger.client.local import Location, NoLedger
from ledger.hosts.claude.hooks.event import Event
from ledger.hosts.claude.hooks.host import Host
from ledger.hosts.claude.hooks.options import BadHook, Options
from ledger.hosts.gatekeeper.marker import marked_deliveries

_WAKES_THE_HOST = 2
_FAILED = (1, 2)
_LOOK_EVERY = 0.5
_RINGS_A_MINUTE, _OVER_A_MINUTE = 8, 63.0


def keep_bell(options: Options, event: Event) -> int:
    if not options.window:
        raise BadHook("--bell needs --window, the id of the window to keep.")
    # `claude -p` and programs on the SDK wait for their hooks before they exit, and nobody attends them.
    if os.environ.get("CLAUDE_CODE_ENTRYPOINT", "").startswith("sdk-"):
        return 0
    host = Host()
    try:
        with FileLock(event.path("bell.lock"), timeout=0):
            latest = sorted(event.notes("rang"), key=lambda note: note.stat().st_mtime)
            time.sleep(pause_after([note.stat().st_mtime for note in latest], time.time()))
            prompt = _listen(options, host, options.window, event.session)
            if not (deliveries := marked_deliveries(prompt.decode())):
                return 0
            event.note("rang", deliveries[0])
            for note in latest[:-_RINGS_A_MINUTE]:
                note.unlink(missing_ok=True)
    except Timeout:
        return 0  # this conversation has its bell already
    sys.stderr.buffer.write(prompt)
    return _WAKES_THE_HOST


def pause_after(rings: list[float], now: float) -> float:
    """Claude Code starts no turn for a ninth ring within a minute, and leaves it until someone types.

    Wakes that wait in the ledger meanwhile go out together in the next ring.
    """
    if len(rings) < _RINGS_A_MINUTE:
        return 0
    return min(max(rings[-_RINGS_A_MINUTE] + _OVER_A_MINUTE - now, 0), _OVER_A_MINUTE)


def _await_ledger(options: Options, host: Host) -> Location | None:
    while not host.is_gone():
        with suppress(NoLedger):
            if (ledger := options.locate()).demo_person is None:
                return ledger
        time.sleep(4 * _LOOK_EVERY)
    return None


def _listen(options: Options, host: Host, window: str, session: str) -> bytes:
    if not (ledger := _await_ledger(options, host)):
        return b""
    watch = [sys.argv[0], "watch", "--bell", f"--window={window}", f"--host-session={session}"]
    watch += ["--reply-if-private"] if options.reply_if_private else []
    env = os.environ | {"ATTENTION_URL": ledger.url, "ATTENTION_TOKEN": ledger.token, "ATTENTION_TOKEN_FILE": ""}
    with subprocess.Popen(watch, env=env, stdin=DEVNULL, stdout=PIPE, stderr=PIPE) as gatekeeper:
        signal.signal(signal.SIGTERM, lambda *_: gatekeeper.terminate())
        while True:
            try:
                prompt, complaint = gatekeeper.communicate(timeout=_LOOK_EVERY)
                break
            except subprocess.TimeoutExpired:
                if host.is_gone():
                    gatekeeper.terminate()
    if not prompt and gatekeeper.returncode in _FAILED:
        raise BadHook(f"The bell stopped. {complaint.decode(errors='replace').removeprefix('attention: ').strip()}")
    return prompt
