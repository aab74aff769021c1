"""Runs every benchmark in turn, or those named. Each has options of its own: `python -m tests.benchmarks.NAME -h`."""

import argparse
import subprocess
import sys
from pathlib import Path


def main():
    modules = sorted(Path(__file__).parent.glob("[a-z]*.py"))
    names = [module.stem for module in modules if '"__main__"' in module.read_text()]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"{', '.join(names)}; or bystander:ROW")
    parser.add_argument("--postgres", action="store_true", help="on a throwaway PostgreSQL instead of SQLite")
    options = parser.parse_args()
    failed = False
    for name in options.names or names:
        print(f"\n== {name}", flush=True)
        command = [sys.executable, "-m", *f"tests.benchmarks.{name}".split(":")]
        command += ["--postgres"] if options.postgres else []
        failed |= subprocess.run(command).returncode != 0
    sys.exit(failed)


main()
