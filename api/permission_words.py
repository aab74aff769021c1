"""What the panel, the command line and the audit all say about a permission request."""

from api.language import Words

SCOPES = {
    "folder": Words(
        "{tool} on any file in {target}, except hidden files and folders",
        "对 {target} 内的任何文件使用 {tool}（隐藏的文件和目录除外）",
    ),
    "file": Words("{tool} on the file {target}", "对文件 {target} 使用 {tool}"),
    "domain": Words("{tool} on any address at {target}", "对 {target} 上的任何网址使用 {tool}"),
    "call": Words("this very {tool} call, in the same folder", "在同一目录下完全相同的这次 {tool} 调用"),
}
"""By `SessionScope.kind`. Each takes `tool` and `target`."""

SCOPE_BUTTONS = {
    "folder": Words("Approve {tool} in this project for the session", "本次会话内批准在此项目中使用 {tool}"),
    "file": Words("Approve {tool} on this file for the session", "本次会话内批准对此文件使用 {tool}"),
    "domain": Words("Approve {target} for the session", "本次会话内批准访问 {target}"),
    "call": Words("Approve this very call for the session", "本次会话内批准完全相同的调用"),
}

TERMINAL_ANSWERS = {
    "answered": Words("It was answered at the terminal.", "已在终端答复。"),
    "allowed": Words("It was allowed at the terminal, and ran.", "已在终端批准，并已执行。"),
    "denied": Words("It was refused at the terminal, and did not run.", "已在终端拒绝，未执行。"),
}
TERMINAL_ONLY = Words("This prompt can be answered only at the agent's terminal.", "此请求只能在智能体的终端上答复。")
NOT_FOLLOWED = Words("The answer that {who} gave here had no effect.", "{who} 在这里给出的答复没有生效。")
CHANGED_INPUT = Words("Approved with this input instead", "实际批准的是以下修改后的内容")
