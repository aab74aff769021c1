"""The `attention` program."""

import sys


def main() -> None:
    # A hook runs on every tool call, and cannot afford to load the other commands.
    if sys.argv[1:2] == ["hook"]:
        from ledger.hosts.claude.hooks.main import main as hook

        sys.exit(hook(sys.argv[2:]))
    from api.cli.app import app

    app()
