"""How long a receiver asks to be left alone."""

from urllib3.exceptions import InvalidHeader
from urllib3.util import Retry

_LONGEST = 86400.0


def seconds_in(header: str | None) -> float | None:
    """From Retry-After, which is a number or a date."""
    try:
        return min(Retry().parse_retry_after(header), _LONGEST) if header else None
    except (InvalidHeader, ValueError, OverflowError):
        return None
