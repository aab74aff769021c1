"""Reads token usage from Claude Code and Codex transcripts, and sends the counts, never the text, to the ledger.

`sending.send_transcript` is for a hook or a driver, and `sending.send_files` for an import.
"""
