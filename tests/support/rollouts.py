"""Codex's transcripts, built row by row."""

from collections import Counter
from uuid import uuid4

import pyzstd

from tests.support.usage import lines


def _used(input, output, cached=0, written=0):
    return {
        "input_tokens": input,
        "output_tokens": output,
        "cached_input_tokens": cached,
        "cache_write_input_tokens": written,
    }


class Thread:
    """It begins at `minute`. With `recorded`, each request has a `token_usage_record` too."""

    def __init__(self, id, minute=0, recorded=False, **meta):
        self.id, self._minute, self._recorded, self.rows, self._totals = id, minute, recorded, [], Counter()
        self.row("session_meta", **{"id": id, "cwd": "/srv/shop"} | meta).row("turn_context", model="gpt-5")

    def row(self, kind, **payload):
        at = f"2026-09-30T08:{self._minute:02}:{len(self.rows):02}Z"
        self.rows.append({"timestamp": at, "type": kind, "payload": payload})
        return self

    def records(self, *counts):
        return self.row("token_usage_record", response_id=uuid4().hex, usage=_used(*counts))

    def asks(self, *counts):
        if self._recorded:
            self.records(*counts)
        self._totals.update(_used(*counts))
        info = {"total_token_usage": dict(self._totals), "last_token_usage": _used(*counts)}
        return self.row("event_msg", type="token_count", info=info)

    def spawns(self, id, minute, copies=False, **more):
        child = Thread(
            id, minute, self._recorded, source={"subagent": {"thread_spawn": {"parent_thread_id": self.id}}}, **more
        )
        if copies:
            child._totals = self._totals.copy()
            for row in self.rows:
                if row["type"] == "event_msg":
                    child.row("event_msg", **row["payload"])
        return child

    def save(self, folder, compressed=False):
        folder.mkdir(parents=True, exist_ok=True)
        path = folder / f"rollout-{self.id}.jsonl{'.zst' * compressed}"
        path.write_bytes(pyzstd.compress(lines(*self.rows)) if compressed else lines(*self.rows))
        return path
