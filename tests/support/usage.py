"""Builders for calls and transcripts, and short ways to ask what the ledger made of them."""

import json
import os
from pathlib import Path

SONNET = "claude-sonnet-4-20250514"
"""$3 a million tokens in and $15 out; $0.30 to read the cache, and $3.75 or $6 to write it."""

COUNTS = ("calls", "input", "output", "cache_read", "cache_write_5m", "cache_write_1h")
REPORT = "/v1/reports/weekly"


def use(ledger, id="u1", agent="nova", **fields):
    return ledger.do("record_usage", agent, id=id, **{"model": SONNET} | fields)


def card_of(ledger, id="u1"):
    return ledger.get(f"/v1/usage/{id}")["card"]


def mirror(ledger, card, state="working", **fields):
    ledger.do(
        "record_card", **{"card": card, "room": "ops", "title": card, "state": state, "assignee": "nova"} | fields
    )


def assistant(id="m1", at="2026-09-30T09:00:00Z", stop="end_turn", model=SONNET, session="s1", row=None, **usage):
    """A row of a Claude Code transcript."""
    message = {"id": id, "model": model, "stop_reason": stop, "content": [{"type": "text", "text": "秘密 secret"}]}
    message["usage"] = usage or {"input_tokens": 10, "output_tokens": 5}
    return {"type": "assistant", "timestamp": at, "sessionId": session, "message": message} | (row or {})


def lines(*rows):
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows).encode()


def real_transcripts():
    """A folder of real transcripts with their `totals.json`, if there is one. They are not ours to hold."""
    beside = Path(__file__).resolve().parents[3] / "shared" / "transcripts"
    folder = Path(os.environ.get("ATTENTION_TEST_TRANSCRIPTS") or beside)
    return folder if (folder / "totals.json").exists() else None
