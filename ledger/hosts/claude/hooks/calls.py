"""Following a tool call from its request to its end, through notes that the hooks leave each other.

A request has no id of the call, so a note is filed under the agent, the tool and the input. Its suffix is the
request's id.
"""

import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from ledger.hosts.claude.decisions import approval_note, approved_input, kind_of, note_output
from ledger.hosts.claude.hooks.background import withdraw
from ledger.hosts.claude.hooks.event import Event, digest
from ledger.hosts.claude.hooks.options import Options

if TYPE_CHECKING:
    from ledger.hosts.asking import Answer

Stage = Literal["approved", "waiting", "undecided", "closed"]
"""`approved`: by the inbox. `waiting`: its hook still runs. `undecided`: left to the host's own prompt.
`closed`: that prompt is over, so the call has begun already or never will."""

START_UP = 3.0
"""Seconds. A call that began any later than this after its prompt closed is another call."""


class Call:
    def __init__(self, event: Event) -> None:
        self._event = event
        self.tool, self.input = event.tool_call()

    def _topic(self, stage: Stage, *, any_input: bool = False) -> str:
        # An answer changes a question's or a plan's input, and Codex describes a call only when it asks.
        input = None if any_input or kind_of(self.tool) != "tool" else self.input | {"description": None}
        return f"{self._event.asking}-{digest(self.tool, input)}-{stage}"

    def note(self, stage: Stage, request: str) -> Path:
        return self._event.note(self._topic(stage), request)

    def begin(self, request: str) -> Path:
        """The hook is to wait for as long as this note exists."""
        for stage in ("approved", "undecided", "closed"):
            self._event.take_notes(self._topic(stage))
        return self.note("waiting", request)

    def note_answer(self, request: str, answer: "Answer") -> None:
        """The host ignores an answer that comes after one given at its terminal. Only the call's end shows that."""
        changed = kind_of(self.tool) == "tool" and approved_input(self.tool, self.input, answer) != self.input
        if answer.allows:
            # The host may fill in a changed input's defaults.
            note = self._event.note(self._topic("approved", any_input=changed), request)
            note.write_text(approval_note(self.tool, answer) or "", encoding="utf-8")
        if changed or not answer.allows:
            self.note("undecided" if answer.outcome == "unanswered" else "closed", request)

    @property
    def _gate_topic(self) -> str:
        """A gate, unlike a request, is told the call's id."""
        return f"{self._event.asking}-{digest(self._event.text('tool_use_id'))}-approved"

    def note_approval_at_gate(self, answer: "Answer") -> None:
        if text := approval_note(self.tool, answer):
            self._event.note(self._gate_topic, digest(self._gate_topic)).write_text(text, encoding="utf-8")

    def end(self, options: Options) -> dict[str, Any] | None:
        """After the call has run: tells the model an approver's note, or the ledger that the terminal allowed it."""
        event = self._event
        with suppress(FileNotFoundError):  # another hook took the note first
            if (note := self._newest_note()) is None:
                return None
            request, text = note.suffix[1:], note.read_text(encoding="utf-8")
            for each in event.notes(f"{event.asking}*.{request}"):
                each.unlink(missing_ok=True)
            if note.stem.endswith("approved"):
                return note_output(event.name, text) if text else None
            is_question = kind_of(self.tool) == "question"
            withdraw(options, request, "answered" if is_question else "allowed")
        return None

    def _newest_note(self) -> Path | None:
        milliseconds = self._event.fields.get("duration_ms")
        began = time.time() - milliseconds / 1000 if isinstance(milliseconds, int | float) else 0
        topics = [self._topic(stage) for stage in ("approved", "waiting", "undecided", "closed")]
        for topic in [self._gate_topic, *topics, self._topic("approved", any_input=True)]:
            notes = sorted(self._event.notes(topic), key=lambda note: note.stat().st_mtime)
            if notes and not (topic.endswith("closed") and began > notes[-1].stat().st_mtime + START_UP):
                return notes[-1]
        return None
