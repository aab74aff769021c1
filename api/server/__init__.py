"""The running ledger, which every adapter calls. Only `wiring` and `process` know of the adapters."""
