"""`attention hook`, for Claude Code and hosts with the same hooks.

A hook holds up its agent, so only `permission` and `runner` import the client. Whatever else has to reach the ledger
is left to a background job, which runs after the hook has returned.
"""
