"""A command line's words, as its user's system quotes them."""

import shlex
import sys


def split_command(command: str, *, windows: bool = sys.platform == "win32") -> list[str]:
    """On Windows a backslash belongs to a path, and only double quotes group words. Raises ValueError."""
    words = shlex.shlex(command, posix=True)
    words.whitespace_split, words.commenters = True, ""
    if windows:
        words.escape, words.quotes = "", '"'
    return list(words)
