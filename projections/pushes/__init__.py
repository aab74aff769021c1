"""Pushes: what calls for one, and who could be told. The inbox and the index hold all that they need."""
