"""The panel's names for the ledger's own words. A phrase that one template uses stands in that template."""

from api.audit.labels import LABELS
from api.language import Language, Words
from ledger.contract.errors import Refusal

KINDS = {
    "pending_permission": Words("Requests", "待审批"),
    "blocked_delivery": Words("Blocked", "投递受阻"),
    "stalled_card": Words("Stalled", "卡片停滞"),
    "queued_input": Words("Queued", "排队中"),
    "unread": Words("Unread", "未读"),
}
GROUPS = {
    "pending_permission": Words("Waiting for your answer", "等你答复"),
    "blocked_delivery": Words("Blocked deliveries", "投递受阻"),
    "stalled_card": Words("Stalled cards", "卡片停滞"),
    "queued_input": Words("Queued for agents", "排队中的输入"),
    "unread": Words("Unread", "未读消息"),
}
REQUESTS = {"tool": Words("Permission", "权限"), "question": Words("Question", "提问"), "plan": Words("Plan", "计划")}
DECISIONS = {
    "approved": Words("Approved by {who}", "{who} 已批准"),
    "approved_for_session": Words("Approved for the session by {who}", "{who} 已批准，本次会话内有效"),
    "denied": Words("Denied by {who}", "{who} 已拒绝"),
    "abort": Words("Denied and stopped by {who}", "{who} 已拒绝并中止"),
}
CARD_STATES = {
    "queued": Words("Queued", "排队中"),
    "working": Words("Working", "进行中"),
    "done": Words("Done", "已完成"),
    "failed": Words("Failed", "已失败"),
    "cancelled": Words("Cancelled", "已取消"),
}
FIELDS = {
    "command": Words("Command", "命令"),
    "file_path": Words("File", "文件"),
    "description": Words("The agent's description", "智能体的说明"),
    "old_string → new_string": Words("Change", "改动"),
    "content": Words("New content, in place of anything the file holds", "新内容（将覆盖文件的现有内容）"),
    "plan": Words("Plan", "计划"),
}
NO_LIMIT = Words("The card and its sub-cards may then cost any amount.", "之后这张卡片及其子卡片的费用将不受限制。")

STALLS = {
    "lost": Words("No heartbeat", "心跳中断"),
    "lapsed": Words("Lease ran out", "租约到期"),
    "not_started": Words("Not started", "尚未开始"),
    "failed": Words("Failed", "已失败"),
    "over_budget": Words("Over budget", "超出预算"),
}
VERDICTS = LABELS
MEANINGS = {
    "uncertain": Words(
        "The host gave no clear answer, so {agent} may or may not have this.",
        "宿主没有给出明确答复，{agent} 可能收到了，也可能没有。",
    ),
    "unreported": Words(
        "A window took this for {agent} and never said what became of it.",
        "窗口替 {agent} 领取了这次投递，但一直没有回报结果。",
    ),
    "not_consumed": Words(
        "The host queued this, but nothing shows that {agent} took it into a turn.",
        "宿主已将它排入队列，但没有证据表明 {agent} 处理过它。",
    ),
    "turn_failed": Words(
        "{agent} took this, and its turn ended in failure.",
        "{agent} 收到了，但这个回合以失败告终。",
    ),
    "lost": Words(
        "{agent} started this card and has gone quiet. It is woken again when its lease ends.",
        "{agent} 已开始处理，但不再发来心跳。租约到期后会再次唤醒它。",
    ),
    "lapsed": Words(
        "{agent} stopped working on this card, which is queued again.",
        "{agent} 中途停止了工作，卡片已重新排队。",
    ),
    "not_started": Words(
        "{agent} was given this card and has not started it.",
        "卡片已交给 {agent}，但它一直没有开始。",
    ),
    "failed": Words("{agent} could not finish this card.", "{agent} 未能完成这张卡片。"),
    "due": Words("Nothing holds this back.", "没有任何阻碍，即将投递。"),
    "paused": Words(
        "{agent} is paused. This waits until it is resumed.",
        "{agent} 已暂停，恢复后才会投递。",
    ),
    "card_budget": Words(
        "Its card has cost more than its budget. This waits until someone raises it.",
        "所属卡片的费用已超出预算，调高预算后才会投递。",
    ),
    "in_flight": Words(
        "A delivery is on its way to {agent}. Anything newer follows it.",
        "有一次投递正在送往 {agent}，之后的内容会随后送达。",
    ),
    "no_window": Words(
        "No window of {agent} can ring for this room. Start one, or hand the room to one that is online.",
        "{agent} 没有能为这个房间响铃的窗口。请启动一个，或把房间交给在线的窗口。",
    ),
    "behind_blocked": Words(
        "An earlier delivery to the same window is blocked. Resend or dismiss that one first.",
        "同一窗口有一次更早的投递受阻，请先重发或放弃那一次。",
    ),
    "agent_loop": Words(
        "Agents have only been waking each other. A message from a person lets {agent} go on.",
        "智能体一直在互相唤醒。有人发一条消息后，{agent} 就会继续。",
    ),
    "over_budget": Words(
        "{agent} has had all its deliveries for 24 hours. Its owner can raise the limit.",
        "{agent} 在 24 小时内的投递次数已用完，其所有者可以调高上限。",
    ),
    "backoff": Words(
        "The host refused the last delivery. It is tried again by itself.",
        "宿主拒绝了上一次投递，稍后会自动重试。",
    ),
    "debounce": Words(
        "It waits a moment, so that several messages cost one turn.",
        "稍作等待，以便多条消息只用一个回合。",
    ),
}

_TOO_LATE = Words("Too late: this has already been dealt with.", "来晚了一步，这件事已经有结果了。")
_REFUSALS = {
    "already_settled": _TOO_LATE,
    "not_blocked": _TOO_LATE,
    "not_queued": Words("Too late: it is no longer queued.", "来晚了一步，它已不在队列中。"),
    "card_finished": Words("This card is already finished.", "这张卡片已经结束。"),
    "stale_revision": Words("Someone has just changed this. Look again.", "有人刚刚改动过，请重新查看。"),
    "unavailable": Words("The ledger is not answering. Try again.", "账本暂时没有响应，请重试。"),
    "rate_limited": Words("Too many requests. Try again in a moment.", "请求过于频繁，请稍后再试。"),
    "not_found": Words("That does not exist, or is not yours to see.", "内容不存在，或你无权查看。"),
    "forbidden": Words("{detail}", "你无权这样做。（{detail}）"),
}
_OTHER_REFUSAL = Words("{detail}", "未能完成。（{detail}）")


def explain(refusal: Refusal, language: Language) -> str:
    return _REFUSALS.get(refusal.code, _OTHER_REFUSAL).say(language, detail=refusal.detail)
