"""What Claude Code's own files tell of a conversation."""

import glob
import json
import time
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from ledger.hosts.claude.owner_settings import config_folder

Progress = Literal["unanswered", "begun", "done", "failed"]

WRITE_DELAY = 0.5
"""Claude Code writes a turn's last rows a moment after the turn ends."""


def transcript_of(session: str) -> Path | None:
    """None until the conversation has had a message, and again once Claude Code has cleared it away."""
    return next(config_folder().glob(f"projects/*/{glob.escape(session)}.jsonl"), None)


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
    """The transcript once it has a turn's last rows."""
    give_up = time.monotonic() + WRITE_DELAY
    while time.monotonic() < give_up:
        if message and (transcript := transcript_of(session)) and progress_of(transcript, message) == "done":
            break
        time.sleep(WRITE_DELAY / 10)
    return transcript_of(session)


class LastFailure(NamedTuple):
    resets_at: float = 0.0
    nothing_done: bool = False


def last_failure(transcript: Path, marker: str | None) -> LastFailure:
    """When the limit that ended the last turn resets, and whether the model has surely not replied since `marker`."""
    found, unanswered = LastFailure(), False
    with suppress(OSError), transcript.open("rb") as lines:
        for line in lines:
            with suppress(ValueError, AttributeError):
                has_marker = marker is not None and marker.encode() in line
                row = json.loads(line) if has_marker or b'"assistant"' in line else {}
                if row.get("isApiErrorMessage"):
                    found = LastFailure((row.get("quotaLimits") or {}).get("resetsAt") or 0.0, unanswered)
                elif row.get("type") == "assistant":
                    found, unanswered, marker = LastFailure(), False, None if unanswered else marker
                elif has_marker:
                    unanswered = True
    return found
