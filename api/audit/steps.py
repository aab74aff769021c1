"""Each event of a timeline in plain words, as far as its reader may know it."""

from collections.abc import Iterator, Sequence
from typing import Any

from msgspec.structs import asdict, replace

from api.audit.labels import LABELS
from api.audit.spans import span
from api.language import Language, Words
from api.permission_words import NOT_FOLLOWED, SCOPES
from ledger.contract.audit import Step
from ledger.contract.scopes import session_scope
from ledger.contract.values import as_time
from ledger.domain.model import Facts
from ledger.domain.previews import permission_preview
from ledger.domain.rules.rights import existing, sees_permission
from ledger.domain.rules.rule import Actor
from ledger.domain.state.deliveries import (
    DeliveryChecked,
    DeliveryReported,
    DeliveryResolved,
    DeliveryTimerRestarted,
    TurnFinished,
)
from ledger.domain.state.directory import Account
from ledger.domain.state.permissions import (
    Permission,
    PermissionAnsweredAtTerminal,
    PermissionDecided,
    PermissionRequested,
)
from ledger.domain.state.policies import PolicySet, SwitchSet
from ledger.domain.state.pushes import PushFailed, PushOutcome, PushSent
from ledger.domain.state.wakes import CancelCause, Wake, WakeQueued
from ledger.domain.state.windows import Assignment, WindowAssigned
from ledger.store.records import Record, kind_of

_LONGEST_QUOTE = 2000

CANCEL_CAUSES: dict[CancelCause, Words] = {
    "cancelled": Words("someone cancelled it while it was queued", "有人在它排队时取消了它"),
    "dismissed": Words("its blocked delivery was dismissed", "它受阻的投递被放弃"),
    "message_retracted": Words("its message was retracted", "它的消息被撤回"),
    "agent_removed": Words("the agent was removed from the room", "智能体被移出房间"),
    "card_finished": Words("its card was finished", "它的卡片已结束"),
    "card_reassigned": Words("its card was reassigned", "它的卡片已改派"),
}

# By event type, with a suffix where `_variant` gives one. `{id}` is the id of the event's stream.
STEPS = {
    "wake.queued/mention": Words(
        "{sender} mentioned {agent} in message {message}.", "{sender} 在消息 {message} 中提及了 {agent}。"
    ),
    "wake.queued/message": Words(
        "{sender} posted message {message} to {agent}.", "{sender} 向 {agent} 发送了消息 {message}。"
    ),
    "wake.queued/request": Words("{sender} asked to wake {agent}.", "{sender} 请求唤醒 {agent}。"),
    "wake.queued/card": Words("Card {card} needs {agent}.", "卡片 {card} 需要 {agent} 处理。"),
    "wake.claimed": Words("The wake went into delivery {delivery}.", "唤醒已放入投递 {delivery}。"),
    "wake.requeued": Words("The wake is queued again.", "唤醒重新排队。"),
    "wake.blocked": Words("The wake is blocked with delivery {delivery}.", "唤醒随投递 {delivery} 一起受阻。"),
    "wake.consumed": Words("The wake was consumed in delivery {delivery}.", "唤醒已在投递 {delivery} 中被消费。"),
    "wake.heard": Words(
        "Its earlier delivery {delivery} proved consumed, so the agent may get it twice.",
        "较早的投递 {delivery} 被证实已消费，智能体可能会收到两次。",
    ),
    "wake.cancelled": Words("The wake was cancelled: {cause}.", "唤醒已取消：{cause}。"),
    "wake.deferred": Words("Still queued: {hold}. It gets {seconds} more.", "仍在排队：{hold}。再等 {seconds}。"),
    "wake.withheld": Words("Held: card {card} is over its budget.", "已暂扣：卡片 {card} 超出预算。"),
    "wake.released": Words("No budget holds the wake any more.", "预算不再暂扣此唤醒。"),
    "wake.overdue": Words("Overdue: {hold}.", "已超时：{hold}。"),
    "delivery.claimed": Words(
        "Window {window} (epoch {epoch}) claimed delivery {id}, to be consumed within {consume_within}.",
        "窗口 {window}（第 {epoch} 代）领取了投递 {id}，应在 {consume_within}内消费。",
    ),
    "delivery.reported/accepted": Words(
        "The host accepted it, which only means queued.", "宿主已接收，这只表示已排队。"
    ),
    "delivery.reported/refused": Words("The host refused it.", "宿主拒收。"),
    "delivery.reported/uncertain": Words("It is uncertain whether the host got it.", "无法确定宿主是否收到。"),
    "delivery.checked/consumed": Words("Check: consumed.", "检查：已消费。"),
    "delivery.checked/busy": Words(
        "Check: not consumed; the host is in another turn.", "检查：未消费，宿主正在处理别的回合。"
    ),
    "delivery.checked": Words("Check: not consumed.", "检查：未消费。"),
    "delivery.turn_finished/done": Words("The turn finished.", "回合已完成。"),
    "delivery.turn_finished/failed": Words("The turn failed.", "回合失败。"),
    "delivery.refused": Words("Delivery {id} surely did not reach the agent.", "投递 {id} 确定没有到达智能体。"),
    "delivery.consumed": Words("The agent took delivery {id} into a turn.", "智能体已在回合中处理投递 {id}。"),
    "delivery.blocked": Words("Delivery {id} is blocked: {reason}.", "投递 {id} 受阻：{reason}。"),
    "delivery.resolved/resend": Words("Delivery {id} was resent.", "投递 {id} 已重发。"),
    "delivery.resolved/dismiss": Words("Delivery {id} was dismissed.", "投递 {id} 已放弃。"),
    "delivery.timer_stopped": Words(
        "The deadline stands still while a permission is pending.", "等待授权期间，期限暂停计时。"
    ),
    "delivery.timer_restarted": Words(
        "No permission is pending, so the deadline restarts.", "已无待处理的授权，期限重新计时。"
    ),
    "delivery.deadline_restarted": Words(
        "The deadline passed while the ledger was away, so it restarts.", "期限在账本离线期间到期，因此重新计时。"
    ),
    "timers.set_back": Words("The clock was set back, so its timer restarts.", "时钟被回拨，因此重新计时。"),
    "window.opened": Words(
        "Window {id} came online ({kind}, epoch {epoch}).", "窗口 {id} 上线（{kind}，第 {epoch} 代）。"
    ),
    "window.closed": Words("Window {id} was closed.", "窗口 {id} 已关闭。"),
    "window.lapsed": Words("Window {id} stopped renewing its lease, and went offline.", "窗口 {id} 未续租，已离线。"),
    "window.assigned/here": Words("This room was assigned to window {window}.", "此房间已指定给窗口 {window}。"),
    "window.assigned/default": Words(
        "Window {window} became the agent's default.", "窗口 {window} 成为智能体的默认窗口。"
    ),
    "window.assigned/elsewhere": Words(
        "Window {window} was assigned to another room.", "窗口 {window} 已指定给另一个房间。"
    ),
    "window.assigned": Words("A window's assignment was cleared.", "一个窗口的指定已清除。"),
    "policy.set/paused": Words("The agent is paused.", "智能体已暂停。"),
    "policy.set": Words(
        "The agent's policy: not paused, daily budget {daily_deliveries}, debounce {debounce}, backoff {backoff}, "
        "loop limit {loop_limit}.",
        "智能体策略：未暂停，每日额度 {daily_deliveries}，合并间隔 {debounce}，重试等待 {backoff}，"
        "循环上限 {loop_limit}。",
    ),
    "switch.set/paused": Words("Every agent was paused.", "所有智能体已暂停。"),
    "switch.set": Words("The pause on every agent was lifted.", "已解除对所有智能体的暂停。"),
    "permission.requested": Words("Permission {id} was asked for: {preview}", "请求授权 {id}：{preview}"),
    "permission.decided/approved": Words("Permission {id} was approved.", "授权 {id} 已批准。"),
    "permission.decided": Words("Permission {id} was denied.", "授权 {id} 已拒绝。"),
    "permission.expired": Words("Permission {id} expired unanswered.", "授权 {id} 无人答复，已过期。"),
    "permission.withdrawn": Words("Permission {id} was withdrawn.", "授权 {id} 已撤回。"),
    "permission.answered_at_terminal/answered": Words(
        "Permission {id} was answered at the terminal.", "授权 {id} 已在终端答复。"
    ),
    "permission.answered_at_terminal/allowed": Words(
        "Permission {id} was allowed at the terminal, and ran.", "授权 {id} 已在终端批准，并已执行。"
    ),
    "permission.answered_at_terminal/denied": Words(
        "Permission {id} was refused at the terminal, and did not run.", "授权 {id} 已在终端拒绝，未执行。"
    ),
    "push.sent": Words("A push about it went to {account}.", "已就此向 {account} 发送推送。"),
    "push.sent/reminder": Words("A reminder about it went to {account}.", "已就此向 {account} 发送提醒。"),
    "push.failed/retried": Words(
        "A push to {account} failed: {cause}. The next try is in {retry_in}.",
        "向 {account} 推送失败：{cause}。{retry_in}后重试。",
    ),
    "push.failed": Words("A push to {account} failed for good: {cause}.", "向 {account} 推送失败，不再重试：{cause}。"),
    "push.dropped": Words("A push to {account} was not sent: {cause}.", "未向 {account} 发送推送：{cause}。"),
}
_PUSH_CAUSES = {
    "refused": Words("the receiver refused it", "接收方拒收"),
    "unreachable": Words("the receiver could not be reached", "无法连接接收方"),
    "key_missing": Words("the server lacks the key to its channel", "服务器缺少该渠道的密钥"),
    "not_allowed": Words("its destination is no longer allowed", "该目的地已不被允许"),
    "interrupted": Words("the server stopped while sending it", "发送途中服务器停止"),
    "settled": Words("the item was settled first", "事项已先被处理"),
    "destination_removed": Words("its destination was removed", "目的地已被移除"),
}
_WITHHELD = Words("A permission request was pending.", "当时有一个授权请求待处理。")
_CHANGED = Words("What was approved instead: {preview}", "实际批准的是：{preview}")
_FOR_SESSION = Words("For the session, it allows {scope}.", "本次会话内允许{scope}。")
_KINDS = {"attended": Words("attended", "有人值守"), "sentinel": Words("sentinel", "无人值守")}
_QUOTED = {
    "route": Words("Route: {text}", "路径：{text}"),
    "host_session": Words("Host session: {text}", "宿主会话：{text}"),
    "detail": Words("The host said: {text}", "宿主答复：{text}"),
    "evidence": Words("Evidence: {text}", "证据：{text}"),
}
_CODES: dict[str, dict[Any, Words]] = {
    "hold": LABELS,
    "reason": LABELS,
    "cause": {**CANCEL_CAUSES, **_PUSH_CAUSES},
    "kind": _KINDS,
}
_SPANS = ("seconds", "consume_within", "debounce", "backoff", "retry_in")


def _variant(record: Record, wake: Wake) -> str | None:
    match record.event:
        case WakeQueued(reason=reason):
            return reason
        case DeliveryResolved(action=action):
            return action
        case DeliveryReported() | TurnFinished() as answer:
            return answer.outcome
        case DeliveryChecked(consumed=True):
            return "consumed"
        case DeliveryChecked(busy=True):
            return "busy"
        case PolicySet(paused=True) | SwitchSet(paused=True):
            return "paused"
        case PermissionDecided(decision="approved" | "approved_for_session"):
            return "approved"
        case PermissionAnsweredAtTerminal(answer=given):
            return given
        case PushSent(reminder=True):
            return "reminder"
        case PushFailed(retry_in=float()):
            return "retried"
        case WindowAssigned(window=str()):
            room = Assignment(kind_of(record.stream)[1]).room
            return "default" if room is None else "here" if room == wake.room else "elsewhere"
    return None


def _worded(facts: Facts, name: str, value: Any, language: Language) -> Any:
    if name in ("sender", "agent", "account"):
        return existing(facts, Account, value).display_name
    if name in _SPANS and value is not None:
        return span(value, language)
    if name in _CODES and value in _CODES[name]:
        said = _CODES[name][value].say(language)
        return said[0].lower() + said[1:]
    return value


def _what_it_meant(
    event: PermissionDecided | PermissionAnsweredAtTerminal, permission: Permission, language: Language
) -> Iterator[str]:
    request = permission.request
    if isinstance(event, PermissionAnsweredAtTerminal):
        if permission.decided_by:
            yield NOT_FOLLOWED.say(language, who=permission.decided_by)
    elif event.decision in ("approved", "approved_for_session") and not permission.erased:
        if event.updated_input is not None and event.updated_input != request.input:
            yield _CHANGED.say(language, preview=permission_preview(replace(request, input=event.updated_input)))
        if event.decision == "approved_for_session" and request.kind == "tool":
            scope = session_scope(request.tool, request.input, request.cwd, event.updated_input)
            words = SCOPES[scope.kind].say(language, tool=request.tool, target=scope.target)
            yield _FOR_SESSION.say(language, scope=words)


def _detail(facts: Facts, record: Record, wake: Wake, language: Language) -> str:
    event, variant = record.event, _variant(record, wake)
    values = {name: _worded(facts, name, value, language) for name, value in asdict(event).items()}
    if isinstance(event, PermissionRequested):
        values["preview"] = permission_preview(event)
    words = STEPS.get(f"{event.TYPE}/{variant}" if variant else event.TYPE)
    lines = [words.say(language, **values | {"id": kind_of(record.stream)[1]}) if words else event.TYPE]
    if isinstance(event, PermissionDecided | PermissionAnsweredAtTerminal):
        lines += _what_it_meant(event, existing(facts, Permission, kind_of(record.stream)[1]), language)
    for name, label in _QUOTED.items():
        if text := values.get(name):
            lines.append(label.say(language, text=text if len(text) <= _LONGEST_QUOTE else f"{text[:_LONGEST_QUOTE]}…"))
    return "\n".join(lines)


def steps(today: Facts, reader: Actor, wake: Wake, records: Sequence[Record], language: Language) -> Iterator[Step]:
    """Of a permission that the reader may not read today, they say only that one was pending."""
    readable: set[str] = set()
    for record in records:
        kind, id = kind_of(record.stream)
        when: dict[str, Any] = {"position": record.position, "at": as_time(record.at), "type": record.event.TYPE}
        if isinstance(record.event, PushOutcome):
            # One push may tell of several things, and who was asked is part of a permission.
            if not set(record.event.about).isdisjoint(readable):
                yield Step(**when, actor=None, detail=_detail(today, record, wake, language))
        elif kind is not Permission or sees_permission(today, reader, existing(today, Permission, id)):
            readable.add(record.stream)
            # The actor of a restart is whoever answered the permission.
            actor = None if isinstance(record.event, DeliveryTimerRestarted) else record.actor
            yield Step(**when, actor=actor, detail=_detail(today, record, wake, language))
        elif isinstance(record.event, PermissionRequested):
            yield Step(**when, actor=None, detail=_WITHHELD.say(language))
