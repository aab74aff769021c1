"""`--claude`: the sentinel, on the Claude Agent SDK."""
