"""What a push says. It names the agent and the room, and never holds a tool's input, a title or a message's text."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from api.address import item_url
from api.language import Language, Words
from api.visible import pieces
from ledger.contract.inbox import Item
from ledger.contract.pushes import PushView

_LONGEST_NAME = 40
_LINES = 5

# By kind and reason. None stands for every other reason.
_TITLES: dict[tuple[str, str | None], Words] = {
    ("pending_permission", None): Words("{agent} needs your approval", "{agent} 需要你的批准"),
    ("pending_permission", "question"): Words("{agent} has a question for you", "{agent} 有问题要问你"),
    ("pending_permission", "plan"): Words("{agent} has a plan for you to review", "{agent} 有计划等你审阅"),
    ("blocked_delivery", "turn_failed"): Words("A turn of {agent}'s failed", "{agent} 的一轮运行失败了"),
    ("blocked_delivery", None): Words("{agent} may not have got a message", "{agent} 可能没有收到消息"),
    ("stalled_card", "failed"): Words("A card of {agent}'s failed", "{agent} 的一张卡片失败了"),
    ("stalled_card", "over_budget"): Words("A card of {agent}'s is over its budget", "{agent} 的一张卡片超出了预算"),
    ("stalled_card", None): Words("A card of {agent}'s has stalled", "{agent} 的一张卡片停滞了"),
    ("queued_input", None): Words("Input for {agent} is overdue", "发给 {agent} 的输入已超时未送达"),
}
_SEVERAL = Words("{count} things need you", "有 {count} 件事需要你处理")
_REMINDER = Words("Still waiting: {title}", "仍在等你：{title}")
_WHERE = Words("In {room}", "房间：{room}")
_LINE = Words("{title}, in {room}", "{title}（{room}）")
_MORE = Words("and {count} more", "另有 {count} 件")
_TRIAL_TITLE = Words("Pushes work", "推送正常")
_TRIAL_BODY = Words("You will be told here when an agent needs you.", "智能体需要你时，会在这里通知你。")

KEY_MISSING = Words(
    "The server lacks the key to this channel. Ask the operator to put it back, or remove the channel and add it again",
    "服务器缺少这个渠道的密钥。请管理员放回密钥，或移除渠道后重新添加",
)
_OUTCOMES = {
    "waiting": Words("Waiting to be sent", "等待发送"),
    "sending": Words("Being sent", "正在发送"),
    "sent": Words("Sent", "已发送"),
    "dropped": Words("Not sent, since it was no longer needed", "已无必要，未发送"),
    "refused": Words("The service refused it. Check the URL's token", "服务拒绝了推送，请检查地址中的令牌"),
    "unreachable": Words("The service could not be reached", "无法连接到服务"),
    "not_allowed": Words("The operator no longer allows this destination", "管理员已不再允许这个目的地"),
    "key_missing": KEY_MISSING,
    "interrupted": Words("The server stopped while sending it", "发送期间服务器停止了"),
}
_STATUS = Words("{outcome} (status {status})", "{outcome}（状态码 {status}）")
_AGAIN = Words("{outcome}. It will be tried again", "{outcome}，稍后会重试")


class Message(NamedTuple):
    """`link` opens the item, or the inbox if there are several."""

    title: str
    body: str
    link: str | None


def _name(name: str, markup: str) -> str:
    """On one line, with nothing hidden, and with the full-width twin of each character that is markup."""
    shown = " ".join("".join(" " if hidden else piece for piece, hidden in pieces(name[:1000])).split())
    cut = shown if len(shown) <= _LONGEST_NAME else f"{shown[: _LONGEST_NAME - 1]}…"
    return cut.translate({ord(sign): ord(sign) + 0xFEE0 for sign in markup})


def compose(
    items: Sequence[Item], language: Language, base_url: str | None, *, reminder: bool = False, markup: str = ""
) -> Message:
    """With no items, the text of a trial."""
    link = base_url and item_url(base_url, items[0].id if len(items) == 1 else None)
    if not items:
        return Message(_TRIAL_TITLE.say(language), _TRIAL_BODY.say(language), link)

    def said(item: Item) -> tuple[str, str]:
        words = _TITLES.get((item.kind, item.reason)) or _TITLES[item.kind, None]
        return words.say(language, agent=_name(item.agent_name or "", markup)), _name(item.room_name, markup)

    if len(items) == 1:
        title, room = said(items[0])
        body = _WHERE.say(language, room=room)
    else:
        title = _SEVERAL.say(language, count=len(items))
        alike = list(Counter(map(said, items)).items())
        lines = [
            _LINE.say(language, title=what, room=room) + (f" ×{count}" if count > 1 else "")
            for (what, room), count in alike[:_LINES]
        ]
        if rest := sum(count for _, count in alike[_LINES:]):
            lines.append(_MORE.say(language, count=rest))
        body = "\n".join(lines)
    return Message(_REMINDER.say(language, title=title) if reminder else title, body, link)


def outcome(push: PushView, language: Language) -> str:
    """How a push went, in one line."""
    if push.cause is None or push.state not in ("waiting", "failed"):
        return _OUTCOMES[push.state].say(language)
    line = _OUTCOMES[push.cause].say(language)
    line = _STATUS.say(language, outcome=line, status=push.status) if push.status else line
    return _AGAIN.say(language, outcome=line) if push.state == "waiting" else line
