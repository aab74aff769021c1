"""What a host tells a hook, and the notes that the hooks of one host session leave each other."""

import hashlib
import json
from pathlib import Path
from typing import Any

from ledger.client import local
from ledger.hosts.claude.hooks.options import BadHook


def digest(*values: object) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:32]


class Event:
    def __init__(self, data: bytes) -> None:
        try:
            self.fields = json.loads(data)
        except (ValueError, RecursionError) as error:
            raise BadHook(f"Standard input is not a hook's JSON: {error}.") from None
        if not isinstance(self.fields, dict) or not self.text("hook_event_name"):
            raise BadHook("Standard input is not a hook's JSON: it has no hook_event_name.")
        self.name, self.session = self.text("hook_event_name"), self.text("session_id")
        self.folder = local.data_folder() / "sessions" / digest(self.session)

    def text(self, field: str) -> str:
        value = self.fields.get(field)
        return value if isinstance(value, str) else ""

    @property
    def is_from_codex(self) -> bool:
        """Its hooks have Claude Code's layout, but take fewer answers. This tells only within a turn."""
        return "turn_id" in self.fields

    def tool_call(self) -> tuple[str, dict[str, Any]]:
        tool, input = self.text("tool_name"), self.fields.get("tool_input")
        if not tool or not isinstance(input, dict):
            raise BadHook(f"This {self.name} event has no tool_name, or its tool_input is not an object.")
        return tool, input

    @property
    def asking(self) -> str:
        """The topic of the requests that this agent or sub-agent waits for."""
        return f"asking-{digest(self.text('agent_id'))}"

    def path(self, name: str) -> Path:
        for folder in (local.data_folder(), self.folder.parent, self.folder):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        return self.folder / name

    def note(self, topic: str, id: str) -> Path:
        (note := self.path(f"{topic}.{id}")).touch()
        return note

    def notes(self, topic: str) -> list[Path]:
        return list(self.folder.glob(f"{topic}*"))

    def take_notes(self, topic: str) -> list[str]:
        """Removes a topic's notes, and gives their ids."""
        notes = self.notes(topic)
        for note in notes:
            note.unlink(missing_ok=True)
        return [note.suffix[1:] for note in notes]
