"""The bell as an `asyncRewake` hook: exit status 2 starts a turn with what was written to standard error.

Any other trouble must never end in that status, or each Stop would start another turn. So the gatekeeper runs as a
child, and only a prompt that it printed is passed on.
"""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from subprocess import DEVNULL, PIPE
from typing import Any

from filelock import FileLock, Timeout

from ledger.client.local import Location, NoLedger
from ledger.hosts.claude.hooks import background
from ledger.hosts.claude.hooks.event import Event, digest
from ledger.hosts.claude.hooks.host import Host
from ledger.hosts.claude.hooks.options import BadHook, Options
from ledger.hosts.gatekeeper.marker import marked_deliveries
from ledger.hosts.set_up.places import window_folder

_WAKES_THE_HOST = 2
_FAILED = (1, 2)
_LOOK_EVERY = 0.5
_TIME_TO_LEAVE = 10.0
_RINGS_A_MINUTE, _OVER_A_MINUTE = 8, 63.0


def keep_bell(options: Options, event: Event) -> int:
    host = Host()
    if event.is_from_codex:
        # It waits for every hook, and is woken from outside. `codex exec` is gone before anything can ring.
        if host.program:
            background.start(
                "bell",
                [options, {"hook_event_name": event.name, "session_id": event.session}, sys.argv[0], *host.program],
            )
        return 0
    # `claude -p` and programs on the SDK wait for their hooks before they exit, and nobody attends them.
    if not host.has_a_person:
        return 0
    try:
        with FileLock(event.path("bell.lock"), timeout=0):
            latest = sorted(event.notes("rang"), key=lambda note: note.stat().st_mtime)
            time.sleep(pause_after([note.stat().st_mtime for note in latest], time.time()))
            prompt = _listen(options, event, host, [sys.argv[0], "watch", "--bell", f"--host-session={event.session}"])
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


def run(options: list[Any], fields: dict[str, str], program: str, codex_pid: int, codex: str) -> None:
    """Codex's bell, in a detached process."""
    event = Event(json.dumps(fields).encode())
    # The earlier bell may still be reporting the ring that began this turn.
    with suppress(Timeout, BadHook), FileLock(event.path("bell.lock"), timeout=_TIME_TO_LEAVE):
        watch = [program, "watch", f"--codex={event.session}", f"--codex-program={codex}"]
        _listen(Options(*options), event, Host(codex_pid), watch)


def _real_ledger(options: Options) -> Location | None:
    with suppress(NoLedger):
        return None if (ledger := options.locate()).demo_person else ledger
    return None


def _listen(options: Options, event: Event, host: Host, watch: list[str]) -> bytes:
    def is_over() -> bool:
        return host.is_gone() or not event.folder.exists()

    while not (ledger := _real_ledger(options)):
        if is_over():
            return b""
        time.sleep(4 * _LOOK_EVERY)
    window = options.window or f"terminal-{digest(options.token_file, options.room, event.session)[:10]}"
    watch = [*watch, f"--window={window}", *["--reply-if-private"] * options.reply_if_private]
    env = os.environ | {"ATTENTION_URL": ledger.url, "ATTENTION_TOKEN": ledger.token, "ATTENTION_TOKEN_FILE": ""}
    with subprocess.Popen(watch, env=env, stdin=DEVNULL, stdout=PIPE, stderr=PIPE) as gatekeeper:
        signal.signal(signal.SIGTERM, lambda *_: gatekeeper.terminate())
        while True:
            try:
                prompt, complaint = gatekeeper.communicate(timeout=_LOOK_EVERY)
                break
            except subprocess.TimeoutExpired:
                if is_over():
                    gatekeeper.terminate()
    if is_over() and not options.window:
        shutil.rmtree(window_folder(ledger.url, window), ignore_errors=True)
    if not prompt and gatekeeper.returncode in _FAILED:
        raise BadHook(f"The bell stopped. {complaint.decode(errors='replace').removeprefix('attention: ').strip()}")
    return prompt
