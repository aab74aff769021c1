"""Claude Code's deny rules that keep an agent from the approver's token and commands.

They match paths and command lines, so they stop an agent that tries the obvious. They are no sandbox.
"""

from ledger.client import local

_APPROVERS_COMMANDS = (
    "approve", "deny", "resolve", "link", "init",
    "send decide", "send resolve", "send issue", "send set", "send batch",
)  # fmt: skip


def deny_rules() -> list[str]:
    # A rule's path is a gitignore pattern, in which `//` begins an absolute one.
    folder = local.data_folder()
    path = "/".join([*folder.drive.lower()[:1], *folder.parts[1:]])
    pattern = "".join(f"\\{character}" if character in "*?[]" else character for character in path)
    return [
        f"Read(//{pattern}/**)",
        f"Edit(//{pattern}/**)",
        f"Bash(*{folder.name}/{local.token_file().name}*)",
        *(f"Bash(*attention {command}*)" for command in _APPROVERS_COMMANDS),
    ]
