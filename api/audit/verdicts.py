"""Each verdict in plain words: what happened, and what a person can do about it."""

from typing import NamedTuple

from api.audit.spans import span
from api.audit.steps import CANCEL_CAUSES
from api.language import Language, Words
from ledger.domain.model import Facts
from ledger.domain.rules.rights import existing
from ledger.domain.state.directory import Account
from ledger.domain.state.policies import all_paused, policy_of
from projections.audit.findings import Finding


class Advice(NamedTuple):
    summary: Words
    next_step: Words

    def say(self, language: Language, **values: object) -> tuple[str, str]:
        return self.summary.say(language, **values), self.next_step.say(language, **values)


NOTHING_TO_DO = Words("Nothing needs doing.", "无需处理。")
_WAIT = Words("Wait. Do not send it again: it goes out by itself.", "请等待，不要重发：它会自动发出。")
_ANSWER = Words(
    "Answer the request in the inbox, or ask {owner} to. Do not send it again: the agent is only waiting.",
    "请在收件箱中处理该请求，或请 {owner} 处理。不要重发：智能体只是在等待。",
)
_WAIT_FOR_TURN = Words(
    "Wait. Do not send it again, which could run the work twice. If it is not consumed in time, it shows in the inbox.",
    "请等待。不要重发，否则工作可能执行两次。若到期仍未消费，它会出现在收件箱中。",
)
_LOOK_FIRST = Words(
    "Look in {agent}'s conversation. If the text is there, dismiss the delivery. Resend only if it is not: "
    "a resend could run the work twice.",
    "请先查看 {agent} 的对话。若内容已在其中，请放弃这次投递；确认没有再重发：重发可能让工作执行两次。",
)

# By verdict, with a suffix where one verdict has several causes.
_ADVICE = {
    "consumed": Advice(
        Words("{agent} took this wake into a turn.", "{agent} 已在一个回合中处理这次唤醒。"), NOTHING_TO_DO
    ),
    "cancelled": Advice(
        Words("This wake was cancelled: {cause}.", "这次唤醒已取消：{cause}。"),
        Words("If {agent} should still act on it, send a new message.", "若仍需 {agent} 处理，请发送一条新消息。"),
    ),
    "cancelled/dismissed": Advice(
        Words(
            "Its delivery {delivery} was blocked, and a person dismissed it. It may have reached {agent}.",
            "它的投递 {delivery} 受阻后被人放弃。内容可能已经到达 {agent}。",
        ),
        Words(
            "Look in {agent}'s conversation before you send it again, which could run the work twice.",
            "再次发送前请先查看 {agent} 的对话，否则工作可能执行两次。",
        ),
    ),
    "due": Advice(
        Words(
            "Nothing holds this wake, made {age} ago, but window {window} has not claimed it yet.",
            "这次唤醒创建于 {age}前，没有任何阻碍，但窗口 {window} 还没有领取它。",
        ),
        Words(
            "A window normally claims within seconds. If it does not, check the process behind {window}, or hand the "
            "room to another window. Do not send it again: it is still queued.",
            "窗口通常几秒内就会领取。若迟迟没有，请检查 {window} 背后的进程，或把房间交给另一个窗口。不要重发："
            "它仍在排队。",
        ),
    ),
    "paused": Advice(
        Words("{agent} is paused, so this wake waits.", "{agent} 已暂停，这次唤醒正在等待。"),
        Words(
            "Its owner, {owner}, can resume it. The wake then goes out by itself.",
            "请其所有者 {owner} 恢复它，唤醒随后会自动发出。",
        ),
    ),
    "paused/all": Advice(
        Words("Every agent is paused, so this wake waits.", "所有智能体都已暂停，这次唤醒正在等待。"),
        Words(
            "Whoever runs the ledger can lift the pause. Queued wakes are kept.",
            "请账本的运维者解除暂停。排队的唤醒不会丢失。",
        ),
    ),
    "in_flight": Advice(
        Words(
            "Window {window} claimed it {flown} ago as delivery {delivery}, "
            "and has not yet said what the host answered.",
            "窗口 {window} 在 {flown}前领取了它（投递 {delivery}），尚未报告宿主的答复。",
        ),
        _WAIT_FOR_TURN,
    ),
    "in_flight/accepted": Advice(
        Words(
            "The host accepted delivery {delivery}, claimed {flown} ago. That only means queued: "
            "nothing yet shows that "
            "{agent} took it into a turn.",
            "宿主已接收 {flown}前领取的投递 {delivery}。这只表示已排队：还没有证据表明 {agent} 已开始处理。",
        ),
        _WAIT_FOR_TURN,
    ),
    "in_flight/queued": Advice(
        Words(
            "It waits behind delivery {delivery}, which window {window} claimed {flown} ago and is still in flight.",
            "它排在投递 {delivery} 之后；该投递由窗口 {window} 在 {flown}前领取，仍在进行中。",
        ),
        _WAIT,
    ),
    "waiting_on_permission": Advice(
        Words(
            "Delivery {delivery} is in flight, "
            "and its window {window} waits for a person to answer a permission request.",
            "投递 {delivery} 正在进行，它的窗口 {window} 在等人答复一个授权请求。",
        ),
        _ANSWER,
    ),
    "waiting_on_permission/queued": Advice(
        Words(
            "It waits behind delivery {delivery}, "
            "whose window {window} waits for a person to answer a permission request.",
            "它排在投递 {delivery} 之后；该投递的窗口 {window} 在等人答复一个授权请求。",
        ),
        _ANSWER,
    ),
    "no_window": Advice(
        Words(
            "{agent} has no window online that rings for this room. The wake was made {age} ago and is still queued.",
            "{agent} 没有可为此房间响铃的在线窗口。这次唤醒创建于 {age}前，仍在排队。",
        ),
        Words(
            "Its owner, {owner}, can start {agent} or assign this room a window that is online. Do not send it again: "
            "the wake then goes out by itself.",
            "请其所有者 {owner} 启动 {agent}，或为此房间指定一个在线窗口。不要重发：唤醒随后会自动发出。",
        ),
    ),
    "behind_blocked": Advice(
        Words(
            "It would ring window {window}, which still holds the blocked delivery {delivery}.",
            "它本该通过窗口 {window} 发出，但该窗口还有受阻的投递 {delivery}。",
        ),
        Words(
            "Settle delivery {delivery} first, or restart that window, and this wake goes out by itself. Resending "
            "{delivery} could run its work twice.",
            "请先处理投递 {delivery} 或重启该窗口，这次唤醒随后会自动发出。重发 {delivery} 可能让工作执行两次。",
        ),
    ),
    "agent_loop": Advice(
        Words(
            "Only other agents have woken {agent} in this room, up to its loop limit of {loop_limit} in a row, so the "
            "ledger stopped what may be a loop.",
            "此房间里只有其他智能体在唤醒 {agent}，已达到连续 {loop_limit} 次的上限，账本因此中止了可能的循环。",
        ),
        Words(
            "If the work should go on, mention {agent} in the room yourself, or ask {owner} to raise loop_limit.",
            "若工作应当继续，请亲自在房间里提及 {agent}，或请 {owner} 调高 loop_limit。",
        ),
    ),
    "card_budget": Advice(
        Words(
            "Card {over_budget} has cost more than its budget, so its wakes and those of its sub-cards are held.",
            "卡片 {over_budget} 的费用已超出预算，它和子卡片的唤醒都被暂扣。",
        ),
        Words(
            "Ask the card's creator or {owner} to raise the budget with set_card_budget. The wake stays queued.",
            "请卡片的创建者或 {owner} 用 set_card_budget 调高预算。唤醒会继续排队。",
        ),
    ),
    "over_budget": Advice(
        Words(
            "{agent} has used its budget of deliveries, {budget} in 24 hours.",
            "{agent} 已用完投递额度（每 24 小时 {budget} 次）。",
        ),
        Words(
            "Wait for earlier deliveries to be a day old, or ask {owner} to raise daily_deliveries. "
            "The wake stays queued.",
            "请等较早的投递满 24 小时，或请 {owner} 调高 daily_deliveries。唤醒会继续排队。",
        ),
    ),
    "backoff": Advice(
        Words(
            "The host refused the last delivery in this room, so {agent} surely did not get it. "
            "The next try is in {left}.",
            "宿主拒收了此房间的上一次投递，{agent} 肯定没有收到。{left}后会再次尝试。",
        ),
        Words(
            "Mend what made the host refuse. "
            "Restarting a window of {agent} tries again at once; there is no need to resend.",
            "请排除宿主拒收的原因。重启 {agent} 的任一窗口会立即重试，无需重发。",
        ),
    ),
    "debounce": Advice(
        Words(
            "{agent} was woken in this room a moment ago, so new wakes gather for one turn. They are due in {left}.",
            "{agent} 刚在此房间被唤醒过，新的唤醒会合并到一个回合，{left}后发出。",
        ),
        _WAIT,
    ),
    "uncertain": Advice(
        Words(
            "Window {window} could not tell whether the host got delivery {delivery}. It may have reached {agent}.",
            "窗口 {window} 无法确定宿主是否收到投递 {delivery}。内容可能已经到达 {agent}。",
        ),
        _LOOK_FIRST,
    ),
    "unreported": Advice(
        Words(
            "Window {window} claimed delivery {delivery} and never said what the host answered. Its process may have "
            "died, before or after it reached {agent}.",
            "窗口 {window} 领取了投递 {delivery}，却一直没有报告宿主的答复。它的进程可能已退出，"
            "内容是否到达 {agent} 不得而知。",
        ),
        _LOOK_FIRST,
    ),
    "not_consumed": Advice(
        Words(
            "The host accepted delivery {delivery}, but nothing shows that {agent} ever took it into a turn. Accepted "
            "only means queued: it has been {flown} since window {window} claimed it.",
            "宿主接收了投递 {delivery}，但没有证据表明 {agent} 处理过它。接收只表示已排队："
            "窗口 {window} 领取它至今已有 {flown}。",
        ),
        Words(
            "On a desktop host, switch the window away from that conversation and back, which makes it take what is "
            "queued. Do not send it again: the host may still hold it, so a resend could run the work twice. "
            "Resend only "
            "once that session is gone for good.",
            "如果是桌面宿主，请把窗口切到别的对话再切回来，它就会处理排队的内容。不要重发：宿主可能还留着它，"
            "重发可能让工作执行两次。只有确认该会话已彻底结束，才应重发。",
        ),
    ),
    "turn_failed": Advice(
        Words(
            "Delivery {delivery} reached {agent}, but the turn failed. Some of the work may be done.",
            "投递 {delivery} 已到达 {agent}，但回合失败了。部分工作可能已经完成。",
        ),
        Words(
            "Mend the cause and check what was done, then resend or dismiss it. A resend could run that work twice.",
            "请排除原因并核对已完成的部分，再重发或放弃。重发可能让这部分工作执行两次。",
        ),
    ),
}


def _advice(facts: Facts, finding: Finding) -> Advice:
    wake, delivery = finding.wake, finding.delivery
    causes = (
        "all" if finding.verdict == "paused" and all_paused(facts) else None,
        wake.cancel_cause,
        wake.state,
        delivery.state if delivery else None,
    )
    particular = (_ADVICE[key] for cause in causes if (key := f"{finding.verdict}/{cause}") in _ADVICE)
    return next(particular, _ADVICE[finding.verdict])


def explain(facts: Facts, finding: Finding, language: Language) -> tuple[str, str]:
    """The summary and the next step."""
    wake, delivery = finding.wake, finding.delivery
    agent, policy = existing(facts, Account, wake.agent), policy_of(facts, wake.agent)
    return _advice(facts, finding).say(
        language,
        agent=agent.display_name,
        owner=existing(facts, Account, agent.owner or "").display_name,
        delivery=delivery and delivery.id,
        window=delivery.claim.window if delivery else finding.window and finding.window.id,
        cause=wake.cancel_cause and CANCEL_CAUSES[wake.cancel_cause].say(language),
        age=span(facts.now - wake.at, language),
        flown=delivery and span(facts.now - delivery.at, language),
        left=span((finding.hold_ends_at or 0) - facts.now, language),
        loop_limit=policy.loop_limit,
        budget=policy.daily_deliveries,
        over_budget=wake.withheld_by,
    )
