"""What Claude Code's own files tell of a conversation."""

import json
import time
from contextlib import suppress
from pathlib import Path
from typing import Literal

from ledger.hosts.claude.owner_settings import config_folder

Progress = Literal["unanswered", "begun", "done", "failed"]

_WRITE_DELAY = 0.5


def transcript_of(session: str) -> Path | None:
    """None until the conversation has had a message, and again once Claude Code has cleared it away."""
    return next(config_folder().glob(f"projects/*/{session}.jsonl"), None)


def progress_of(transcript: Path, message: str) -> Progress:
    """How far the turn for a message came. Being written down proves nothing: only the model's reply to it does."""
    progress: Progress = "unanswered"
    thread = {message}
    with transcript.open("rb") as lines:
        for line in lines:
            if len(thread) == 1 and message.encode() not in line:
                continue
            with suppress(ValueError):  # the last line may be half written
                row = json.loads(line)
                if row.get("parentUuid") not in thread and row.get("logicalParentUuid") not in thread:
                    continue
                thread.add(row.get("uuid") or message)
                if row.get("isApiErrorMessage"):
                    return "failed"
                if row.get("type") == "assistant" and row["message"].get("model") != "<synthetic>":
                    if row["message"].get("stop_reason") == "end_turn":
                        return "done"
                    progress = "begun"
    return progress


def written_out(session: str, message: str | None) -> Path | None:
    """The transcript once it has a turn's last rows, which Claude Code writes a moment after the turn ends."""
    give_up = time.monotonic() + _WRITE_DELAY
    while time.monotonic() < give_up:
        if message and (transcript := transcript_of(session)) and progress_of(transcript, message) == "done":
            break
        time.sleep(_WRITE_DELAY / 10)
    return transcript_of(session)
