"""The kinds of inbox item. Each name in the contract's `ItemKind` has a module here, with its `KIND`."""

from importlib import import_module
from typing import Any

from ledger.contract.inbox import ITEM_KINDS
from ledger.domain.kinds.kind import FiledKind, Kind

KINDS: dict[str, Kind] = {name: import_module(f"{__name__}.{name}").KIND for name in ITEM_KINDS}
FILED: dict[str, FiledKind[Any]] = {name: kind for name, kind in KINDS.items() if isinstance(kind, FiledKind)}
