"""Claude Code: its hooks, its driver on the Agent SDK, its transcripts and its settings."""
