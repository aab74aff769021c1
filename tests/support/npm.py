"""Programs that the tests install for themselves."""

import shutil
import subprocess
from pathlib import Path

import filelock

from tests.support.needs import need

# Under the project, since an isolated test has a HOME of its own.
CACHE = Path(__file__).parents[2] / ".cache"


def recent_node():
    """Node 22 or newer: this machine's, or else conda-forge's."""
    if int(subprocess.check_output(["node", "-p", "parseInt(process.versions.node)"])) >= 22:
        return shutil.which("node")
    return from_conda_forge("nodejs=22", "node")


def from_conda_forge(package, program):
    folder = CACHE / package.replace("=", "-")
    CACHE.mkdir(exist_ok=True)
    (CACHE / ".gitignore").write_text("*\n")
    with filelock.FileLock(CACHE / f"installing-{program}"):
        if not (folder / "bin" / program).exists():
            need(shutil.which("micromamba"), f"micromamba, to install {package},")
            command = ["micromamba", "create", "-y", "-p", folder, "-c", "conda-forge", package]
            ran = subprocess.run(command, capture_output=True, text=True)
            need(ran.returncode == 0, f"{package} (micromamba said: {ran.stderr[-500:]})")
    return str(folder / "bin" / program)


def install(folder, *packages):
    """Needs the network, so it runs before a test is isolated."""
    need(shutil.which("npm"), "npm")
    folder.mkdir(parents=True, exist_ok=True)
    (CACHE / ".gitignore").write_text("*\n")
    with filelock.FileLock(folder / "installing"):
        if not (folder / "installed").exists():
            options = ["--ignore-scripts", "--no-audit", "--no-fund", "--no-package-lock"]
            command = ["npm", "install", "--prefix", folder, *options, *packages]
            ran = subprocess.run(command, capture_output=True, text=True)
            need(ran.returncode == 0, f"{packages[0]} (npm said: {ran.stderr[-500:]})")
            (folder / "installed").touch()
