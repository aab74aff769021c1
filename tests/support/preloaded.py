"""What every forked `attention` finds imported already."""

import gc
from importlib import import_module

from api.cli.app import MODULES

_MODULES = (
    "pytest", "tests.support.forked", "api.cli.serving", "api.cli.why_view", "api.web.templating",
    "ledger.client.clients", "ledger.hosts.gatekeeper.process", "ledger.store.postgres", "ledger.store.sqlite",
    "httpcore2", "uvloop",
)  # fmt: skip

for name in (*_MODULES, *(f"api.cli.{each}" for each in MODULES)):
    import_module(name)
gc.freeze()
