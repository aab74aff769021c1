"""Which refusals are worth another try, for tenacity."""

from collections.abc import Callable

import tenacity

from ledger.contract.errors import Refusal


def _if_status(wanted: Callable[[int], bool]) -> tenacity.retry_base:
    return tenacity.retry_if_exception(lambda error: isinstance(error, Refusal) and wanted(error.status))


IF_UNAVAILABLE = _if_status(lambda status: status in (429, 503))
"""The ledger is away or busy, which passes by itself."""
IF_NOT_OUR_FAULT = _if_status(lambda status: status == 429 or status >= 500)
"""The same, or the ledger has a fault that its operator may mend."""
