"""The folder through which a session's hooks and its follower talk. Each piece of news is a file, sent in order."""

import json
import os
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from ledger.hosts.claude.hooks.event import Event, digest
from ledger.hosts.claude.hooks.options import Options

_GONE_AFTER = 5.0
_TIME_TO_CATCH_UP = 3.0
_MOST_WAITING = 1000


def _modified(file: Path) -> float:
    with suppress(OSError):
        return file.stat().st_mtime
    return 0.0


def _text_in(file: Path) -> str | None:
    with suppress(OSError):
        return file.read_text("utf-8")
    return None


class Newsbox:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.pulse, self.activity = folder / "follower", folder / "activity"
        self.turn, self.stop, self.state = folder / "turn", folder / "stop", folder / "state"
        self.mixed = folder / "mixed"
        """It exists while the turn has heard something that the ledger's turn does not show."""

    @classmethod
    def of(cls, options: Options, event: Event) -> "Newsbox":
        """It lies beside the session's notes, which go when the session ends, and before its last news is sent."""
        agent = digest(options.url, options.token_file, options.actor, options.room)[:8]
        return cls(event.folder.with_name(f"{event.folder.name}-{agent}"))

    def put(self, name: Path, text: str) -> None:
        """At one stroke, since the other side may be reading."""
        for folder in (*reversed(self.folder.parents[:2]), self.folder):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        draft = self.folder / f"draft-{os.getpid()}"
        draft.write_text(text, "utf-8")
        draft.replace(name)

    def waiting(self) -> list[Path]:
        return sorted(self.folder.glob("*.json"))

    def leave(self, news: dict[str, Any]) -> None:
        for stale in self.waiting()[:-_MOST_WAITING]:  # no ledger has run for a long time
            stale.unlink(missing_ok=True)
        self.put(self.folder / f"{time.time_ns()}-{os.getpid()}.json", json.dumps(news))

    def note_activity(self) -> None:
        with suppress(OSError):
            self.activity.touch()

    @property
    def active_at(self) -> float:
        return _modified(self.activity)

    @property
    def has_follower(self) -> bool:
        return abs(time.time() - _modified(self.pulse)) < _GONE_AFTER

    @property
    def stop_reason(self) -> str | None:
        return _text_in(self.stop)

    def present_turn(self) -> str | None:
        """The ledger's id of the turn that runs now, once the follower has sent what came before."""
        give_up = time.monotonic() + _TIME_TO_CATCH_UP
        while self.waiting():
            if time.monotonic() > give_up or not self.has_follower:
                return None
            time.sleep(0.02)
        return _text_in(self.turn)
