"""Pushes: telling a person, on their own channels or through the platform, that they are needed."""
