"""The gatekeeper as a process: its folder, its log file and its signals."""

import asyncio
import logging
import math
import signal
import sys
from logging.handlers import RotatingFileHandler
from pathlib import Path

from ledger.client import AsyncClient, local
from ledger.hosts.drivers import Driver
from ledger.hosts.gatekeeper.context import GatekeeperContext
from ledger.hosts.gatekeeper.loop import Ending, Gatekeeper, WatchOptions
from ledger.hosts.set_up.places import window_folder

_LOG_BYTES = 10 * 1024 * 1024
_STOP_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP")


class _PrivateLog(RotatingFileHandler):
    """Agents' output is written to it too, and that can hold secrets."""

    def __init__(self, path: Path) -> None:
        path.touch(0o600)
        super().__init__(path, maxBytes=_LOG_BYTES, backupCount=1, encoding="utf-8", errors="backslashreplace")

    def rotate(self, source: str, dest: str) -> None:
        super().rotate(source, dest)
        Path(source).touch(0o600)


def _log_to(path: Path) -> None:
    logging.basicConfig(handlers=[_PrivateLog(path)], format="%(asctime)s %(levelname)s %(message)s", force=True)
    logging.captureWarnings(True)
    logging.getLogger("ledger").setLevel(logging.INFO)
    if sys.stderr.isatty():
        print(f"Watching. The log is {path}", file=sys.stderr)
        terminal = logging.StreamHandler()
        terminal.setLevel(logging.WARNING)
        logging.getLogger().addHandler(terminal)


def watch(location: local.Location, driver: Driver, options: WatchOptions, log: Path | None = None) -> Ending:
    """Runs until it is stopped, fenced out or done. Raises `CannotWatch`."""
    window = options.opening.id
    folder = window_folder(location.url, window)
    for each in (local.data_folder(), folder):
        each.mkdir(0o700, parents=True, exist_ok=True)
    log = (log or folder / "watch.log").absolute()
    _log_to(log)

    async def run() -> Ending:
        async with AsyncClient(location.url, location.token, patience=math.inf) as ledger:
            context = GatekeeperContext(
                ledger, location.token, window, folder, log, options.opening.consume_within, options.post_reply
            )
            gatekeeper, loop = Gatekeeper(context, driver, options), asyncio.get_running_loop()
            for number in (getattr(signal, name) for name in _STOP_SIGNALS if hasattr(signal, name)):
                # Under nohup, a hang-up stays ignored.
                if number.name != "SIGHUP" or signal.getsignal(number) != signal.SIG_IGN:
                    signal.signal(number, lambda *_: loop.call_soon_threadsafe(gatekeeper.stop))
            return await gatekeeper.run()

    try:
        return asyncio.run(run())
    except Exception as error:
        logging.getLogger(__name__).info("Cannot go on: %s", error)
        raise
