"""The `attention` program."""

import atexit
import gc
import os
import sys


def main() -> None:
    # Starting makes many objects and no garbage, and at the end nothing needs collecting.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    # A hook runs on every tool call, and cannot afford to load the other commands.
    if sys.argv[1:2] == ["hook"]:
        from ledger.hosts.claude.hooks.main import main as hook

        sys.exit(hook(sys.argv[2:]))
    # A service's secrets are kept in the data folder, which is hidden from agents.
    if file := os.environ.pop("ATTENTION_VARIABLES", None):
        import json

        with open(file, "rb") as variables:  # noqa: PTH123
            os.environ.update(json.load(variables))

    from api.cli.app import program

    program(*sys.argv[1:2])()
