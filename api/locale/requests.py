"""What the panel, the command line and the audit all say about a permission request."""

from api.locale import Words

SCOPES = {
    "folder": Words("{tool} on any file in {target}, except hidden files and folders"),
    "file": Words("{tool} on the file {target}"),
    "domain": Words("{tool} on any address at {target}"),
    "call": Words("this very {tool} call, in the same folder"),
}
"""By `SessionScope.kind`. Each takes `tool` and `target`."""

SCOPE_BUTTONS = {
    "folder": Words("Approve {tool} in this project for the session"),
    "file": Words("Approve {tool} on this file for the session"),
    "domain": Words("Approve {target} for the session"),
    "call": Words("Approve this very call for the session"),
}

TERMINAL_ANSWERS = {
    "answered": Words("It was answered at the terminal."),
    "allowed": Words("It was allowed at the terminal, and ran."),
    "denied": Words("It was refused at the terminal, and did not run."),
}
TERMINAL_ONLY = Words("This prompt can be answered only at the agent's terminal.")
NOT_FOLLOWED = Words("The answer that {who} gave here had no effect.")
CHANGED_INPUT = Words("Approved with this input instead")
