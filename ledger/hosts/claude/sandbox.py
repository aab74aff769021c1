"""Claude Code's settings that hide the data folder, where the approver's token is, from an agent.

Deny rules bind its file tools. Only its sandbox holds the programs that it runs to the same rules.
"""

import shutil
import subprocess
import sys
from pathlib import Path

from ledger.client import local

_NAMESPACES = ("--unshare-user", "--unshare-pid", "--unshare-net", "--ro-bind", "/", "/", "--proc", "/proc")


def rule_path(folder: Path) -> str:
    """A rule's path is a gitignore pattern, in which `//` begins an absolute one."""
    path = "/".join([*folder.drive.lower()[:1], *folder.parts[1:]])
    return "//" + "".join(f"\\{character}" if character in "*?[]" else character for character in path)


def deny_rules(*, windows: bool = sys.platform == "win32") -> list[str]:
    """Windows has no sandbox, so there a command that plainly names the token or its folder is refused too."""
    folder = local.data_folder()
    names = (local.token_file().name, folder.as_posix(), str(folder).replace("\\", "\\\\")) if windows else ()
    commands = dict.fromkeys(f"{shell}(*{name}*)" for shell in ("Bash", "PowerShell") for name in names)
    return [*(f"{tool}({rule_path(folder)}/**)" for tool in ("Read", "Edit")), *commands]


def why_no_sandbox() -> str | None:
    """The cause and the cure, if Claude Code's sandbox cannot run on this machine."""
    if sys.platform == "darwin":
        return None
    if sys.platform != "linux":
        cause = "Claude Code has no sandbox on this system. Use WSL 2"
    elif not (shutil.which("bwrap") and shutil.which("socat")):
        cause = "Claude Code's sandbox needs the packages bubblewrap and socat. Install them"
    elif (tried := subprocess.run(["bwrap", *_NAMESPACES, "true"], capture_output=True, text=True)).returncode:
        cause = f"Claude Code's sandbox cannot start ({tried.stderr.strip()}). Let bwrap make user namespaces"
    else:
        return None
    return f"{cause}, or pass --no-sandbox, with which any program that the agent runs can approve its requests."
