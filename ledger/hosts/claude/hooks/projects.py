"""Which project a hook acts for. A host runs the hooks of several settings files, and only one set may act."""

import json
import os
import re
import shlex
from pathlib import Path

from ledger.client import local
from ledger.hosts.claude.hooks.event import Event
from ledger.hosts.claude.hooks.options import Options
from ledger.hosts.set_up.places import KEY_IN_TOKEN_PATH, RECORD, TOKEN, home_of, key_installed_in, roots_of

_MAY_ENROL = ("SessionStart", "UserPromptSubmit", "PermissionRequest")


def acting_for(options: Options, event: Event) -> Options | None:
    """The options with the project's token and room. None if nearer hooks act, or the project has no agent yet."""
    own = re.search(KEY_IN_TOKEN_PATH, options.token_file or "")
    if not (own or options.everywhere):
        return options
    host = options.host
    started_in = os.environ.get("CLAUDE_PROJECT_DIR") if host == "claude" else None
    roots = list(roots_of(Path(started_in or event.text("cwd") or Path.cwd())))
    nearest = next(filter(None, (key_installed_in(root, host) for root in roots)), None)
    if own:
        return options if nearest in (None, own[1]) else None
    if nearest:
        return None
    token = (home := home_of(roots[-1], host)) / TOKEN
    if not token.exists():
        if event.name not in _MAY_ENROL:
            return None
        from ledger.hosts.set_up.first_use import enrol

        enrol(roots[-1], host, options.person)
    if file := event.name == "SessionStart" and host == "claude" and os.environ.get("CLAUDE_ENV_FILE"):
        _hand_to_commands(Path(file), local.read_token(token))
    return options._replace(token_file=str(token), room=json.loads((home / RECORD).read_bytes())["room"])


def _hand_to_commands(file: Path, token: str) -> None:
    """The user's settings cannot name each project's token file, and the sandbox hides them all."""
    file.touch(0o600)
    file.chmod(0o600)
    with file.open("a", encoding="utf-8") as variables:
        variables.write(f"export ATTENTION_TOKEN={shlex.quote(token)}\n")
