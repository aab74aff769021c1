"""Installed away from the checkout, the program has all that it needs. These use the package index that pip uses."""

import shutil
import subprocess
import sys
import venv
from pathlib import Path

import httpx2
import pytest

from tests.support.needs import need
from tests.support.process import environment
from tests.support.terminal import background, url_in

ROOT = Path(__file__).parents[2]
_COMMIT = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.invalid", "commit", "-qm", "Snapshot"]


def succeed(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Holds a repository of the checkout as it stands, and an environment with nothing in it yet."""
    need(shutil.which("git"), "git")
    folder = tmp_path_factory.mktemp("install")
    left_out = shutil.ignore_patterns(".git", ".venv", ".env", "__pycache__", ".*_cache", "tests")
    source = shutil.copytree(ROOT, folder / "source", ignore=left_out)
    for command in (["git", "init", "-q"], ["git", "add", "."], _COMMIT):
        succeed(*command, cwd=source, env=environment(folder))
    venv.create(folder / "venv")
    return folder


def pip(folder, *arguments):
    succeed(sys.executable, "-m", "pip", "--python", folder / "venv/bin/python", *arguments, cwd=folder)


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_the_demo_runs(folder, origin, tmp_path):
    requirement = f"git+{(folder / 'source').as_uri()}"
    if origin == "wheel":
        pip(folder, "wheel", "--no-deps", "--wheel-dir", tmp_path, folder / "source")
        (requirement,) = tmp_path.glob("*.whl")
    pip(folder, "install", "--no-compile", "--constraint", ROOT / "requirements.lock", requirement)
    try:
        with background(tmp_path, "demo", until="Serving at", program=folder / "venv/bin/attention") as demo:
            assert "Accepted, never consumed" in demo.printed()
            # The panel's templates are not Python, so a build could leave them out.
            page = httpx2.get(
                url_in(demo.printed()), headers={"Accept": "text/html"}, follow_redirects=True, trust_env=False
            )
            assert "<html" in page.text
    finally:
        pip(folder, "uninstall", "--yes", "attention-ledger")
