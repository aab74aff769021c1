"""`attention hook`, for Claude Code and hosts with the same hooks.

A hook holds up its agent, so only a request waits for the ledger. All else is left as news for the session's
follower, a process that outlives each hook.
"""
