"""Starts `attention`. It is installed as the module `attention_launcher`, a name that no user's project has.

Projects often do have a package named `api` or `ledger`, and put it on PYTHONPATH, where it would hide ours.
"""

import os
import sys

_BLOCKS_THE_TOOL = 2


def main() -> None:
    # Only this process's search changes: the agents and commands that it starts still need the variable.
    if given := os.environ.get("PYTHONPATH"):
        theirs = {os.path.abspath(folder) for folder in given.split(os.pathsep)}  # noqa: PTH100
        sys.path.sort(key=lambda folder: folder in theirs)
    try:
        from api.cli.entry import main as attention

        attention()
    except (Exception, KeyboardInterrupt) as error:
        if sys.argv[1:2] != ["hook"] or "--gate" not in sys.argv:
            raise
        # To a host, the status of an ordinary crash means "no objection".
        try:
            print(f"attention: The gate failed, so the call is denied. {error!r}", file=sys.stderr)
        finally:
            os._exit(_BLOCKS_THE_TOOL)
