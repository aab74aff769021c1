"""A hook's command line."""

import argparse
import os
from pathlib import Path
from typing import NamedTuple, NoReturn

from ledger.client import local
from ledger.hosts.set_up.places import HostName

_HOST_TIMEOUT, _GATE_TIMEOUT = 600.0, 60.0
_FROM_ENVIRONMENT = {
    "room": "The room in which to ask.",
    "url": "The ledger, if it is not the one that runs on this machine.",
    "actor": "With the service token, the agent to act as, if the room has several.",
    "window": "A fixed window for --bell, or with --epoch the one that requests belong to.",
    "epoch": "That window's epoch.",
    "delivery": "The delivery whose turn a gatekeeper follows already, if it started this host.",
    "card": "The card that requests and usage belong to.",
}


class BadHook(Exception):
    """What is wrong with a hook's set-up or input, in one line."""


class Options(NamedTuple):
    room: str | None
    url: str | None
    actor: str | None
    window: str | None
    epoch: str | None
    delivery: str | None
    card: str | None
    token_file: str | None
    timeout: float
    gate: bool
    bell: bool
    notes: bool
    send_text: bool
    reply_if_private: bool
    branch_cards: bool
    serve: bool
    everywhere: bool
    host: HostName
    person: str | None

    def locate(self) -> local.Location:
        try:
            token = local.read_token(Path(self.token_file)) if self.token_file else None
            return local.locate(local.own_ledger().url if self.everywhere else self.url, token)
        except OSError as error:
            raise BadHook(f"Cannot read {error.filename}: {error.strerror}. Run `attention init` again.") from None


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        # Not the usual exit status 2, which a host takes for a decision.
        raise BadHook(f"{message}. See `attention hook --help`.")


def parse(arguments: list[str]) -> Options:
    parser = _Parser(
        "attention hook",
        allow_abbrev=False,
        description="A command hook for Claude Code and Codex. It reads the hook's JSON on standard input, sends"
        " permission requests to the inbox, follows each turn, and records usage. `attention init` installs it.",
    )
    for name, purpose in _FROM_ENVIRONMENT.items():
        variable = f"ATTENTION_{name.upper()}"
        flag = "--as" if name == "actor" else f"--{name}"
        parser.add_argument(flag, dest=name, default=os.environ.get(variable) or None, help=f"{purpose} [{variable}]")
    parser.add_argument("--token-file", metavar="PATH", help="The agent's token, in place of ATTENTION_TOKEN.")
    parser.add_argument(
        "--timeout", type=float, metavar="SECONDS", help="The hook's `timeout` in the host: 600, or 60 with --gate."
    )
    parser.add_argument(
        "--notes",
        action="store_true",
        help="Offer a note with Approve. PostToolUse and PostToolUseFailure must run the hook too.",
    )
    parser.add_argument(
        "--send-text", action="store_true", help="Send a typed turn's title and last text to another machine's ledger."
    )
    parser.add_argument("--reply-if-private", action="store_true", help="With --bell: as for `attention watch`.")
    parser.add_argument("--branch-cards", action="store_true", help="Book usage to a card for each git branch.")
    parser.add_argument("--serve", action="store_true", help="Start this machine's ledger if it is not running.")
    parser.add_argument("--home", metavar="PATH", help="The data folder, in place of ATTENTION_HOME.")
    parser.add_argument(
        "--global", dest="everywhere", action="store_true", help="Act as the session's project's agent."
    )
    parser.add_argument("--host", choices=("claude", "codex"), default="claude", help="Whose settings hold the hook.")
    parser.add_argument("--person", help="With --global, the owner of a new project's agent.")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument(
        "--gate", action="store_true", help="As PreToolUse: ask about each tool, and deny on any failure."
    )
    mode.add_argument("--bell", action="store_true", help="With asyncRewake: wait for a wake, and start a turn.")
    given = parser.parse_args(arguments)
    if given.timeout is None:
        given.timeout = _GATE_TIMEOUT if given.gate else _HOST_TIMEOUT
    if not 1 <= given.timeout <= 10**9:
        parser.error("--timeout takes a number of seconds, at least 1")
    if home := vars(given).pop("home"):
        os.environ["ATTENTION_HOME"] = home
    return Options(**vars(given))
