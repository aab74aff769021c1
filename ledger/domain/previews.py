"""One line that says what an inbox item is about, and the link to the rest."""

import json
from urllib.parse import quote

from ledger.contract.inbox import MAX_PREVIEW
from ledger.domain.state.permissions import PermissionRequested

_TELLING_FIELDS = ("command", "file_path", "notebook_path", "url", "query", "plan", "pattern", "path")


def preview(text: str) -> str:
    return text if len(text) <= MAX_PREVIEW else f"{text[: MAX_PREVIEW - 1]}…"


def was_cut(shown: str) -> bool:
    return len(shown) == MAX_PREVIEW and shown.endswith("…")


def link_to(room_url: str, message: str | None) -> str:
    return room_url.replace("{message}", quote(message or "", safe=""))


def permission_preview(request: PermissionRequested) -> str:
    match request.input:
        case {"questions": [{"question": str(question)}, *_]} if request.kind == "question":
            return preview(question)
    telling = (value for name in _TELLING_FIELDS if isinstance(value := request.input.get(name), str))
    gist = next(telling, None) or (json.dumps(request.input, ensure_ascii=False) if request.input else None)
    return preview(f"{request.tool}: {gist}" if gist else request.tool)
