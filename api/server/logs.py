"""The server's log: one JSON object a line, on standard error."""

import json
import logging
import traceback

from api.server.requests import current_request
from ledger.contract.values import as_time


class JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry: dict[str, object] = {
            "at": as_time(record.created).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage().strip(),
        }
        request = current_request.get()
        if trace := getattr(record, "trace", None) or (request and request.trace):
            entry["trace"] = trace
        if record.exc_info and (error := record.exc_info[1]):
            # Its type and place but not its words, since libraries quote the values that they failed on.
            entry["error"] = f"{type(error).__module__}.{type(error).__qualname__}"
            entry["stack"] = [f"{f.filename}:{f.lineno} {f.name}" for f in traceback.extract_tb(error.__traceback__)]
        return json.dumps(entry, ensure_ascii=False)


def configure() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonLines())
    # Libraries stay at warnings: below that they log whole requests.
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    for package in ("api", "ledger", "projections"):
        logging.getLogger(package).setLevel(logging.INFO)
