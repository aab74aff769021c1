"""A seeded simulation: `dice` makes up commands, `witness` remembers the answers, and `run` checks the invariants."""
