"""Connecting a project folder to the ledger, and keeping the record that lets that be repeated or undone."""
