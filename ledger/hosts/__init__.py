"""What runs beside an agent. It speaks only HTTP to the ledger."""
