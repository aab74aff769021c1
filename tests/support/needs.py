"""Programs that a test needs from the machine."""

import os

import pytest


def need(found, what):
    """Skips the test for want of a program, except in CI, where nothing may be skipped."""
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is not installed on this machine")
    return found
