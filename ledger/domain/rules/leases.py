"""The check that a window's process still holds it."""

from ledger.contract.errors import Refusal, not_found
from ledger.domain.model import Facts
from ledger.domain.state.windows import Window


def window_of(facts: Facts, agent: str, id: str) -> Window:
    if (window := facts.get(Window, id)) and window.agent == agent:
        return window
    raise not_found("window", id)


def check_epoch(window: Window, epoch: int) -> Window:
    if window.state != "online" or window.epoch != epoch:
        cause = f"is at epoch {window.epoch}, not {epoch}" if window.epoch != epoch else f"has {window.state}"
        raise Refusal(
            "stale_epoch",
            "Window '{window}' {cause}. Stop this process, or open the window again.",
            window=window.id,
            cause=cause,
        )
    return window
