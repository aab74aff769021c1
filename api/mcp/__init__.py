"""The Model Context Protocol at /mcp: an account's reads and commands, as tools for a model."""
