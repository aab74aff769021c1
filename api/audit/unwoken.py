"""Why a message made no wake for an agent, in plain words."""

from api.audit.verdicts import NOTHING_TO_DO, Advice
from api.language import Language, Words
from ledger.contract.audit import Unwoken
from ledger.domain.state.directory import Account

_UNWOKEN: dict[Unwoken, Advice] = {
    "own_message": Advice(Words("{agent} wrote this message itself.", "这条消息是 {agent} 自己发的。"), NOTHING_TO_DO),
    "not_a_member": Advice(
        Words("{agent} was mentioned, but was not a member of the room.", "消息提及了 {agent}，但它当时不是房间成员。"),
        Words("Add {agent} to the room, then mention it again.", "请先把 {agent} 加入房间，再提及它。"),
    ),
    "silent": Advice(
        Words(
            "The message was loaded as history, which wakes nobody.", "这条消息是作为历史导入的，不会唤醒任何智能体。"
        ),
        Words("To wake {agent}, mention it in a new message.", "要唤醒 {agent}，请在新消息中提及它。"),
    ),
    "not_mentioned": Advice(
        Words(
            "{agent} was not mentioned. Without a mention, only a person's message wakes an agent, and only when it is "
            "the room's one agent and the room is not set to mentions only.",
            "消息没有提及 {agent}。不带提及时，只有人发的消息才会唤醒智能体，"
            "且房间里须只有一个智能体、未设为“仅提及”。",
        ),
        Words("Mention {agent} in a new message.", "请在新消息中提及 {agent}。"),
    ),
    "sender_not_allowed": Advice(
        Words("The author was not among those allowed to wake {agent}.", "发送者当时不在允许唤醒 {agent} 的名单中。"),
        Words(
            "Ask its owner to add the author to allowed_senders, then send it again.",
            "请其所有者把发送者加入 allowed_senders，然后再发一次。",
        ),
    ),
    "lane_full": Advice(
        Words("{agent} had as many wakes queued in this room as it may.", "{agent} 在此房间排队的唤醒当时已达上限。"),
        Words("Let it take its wakes, or cancel some. Then send it again.", "请让它处理或取消一些唤醒，然后再发一次。"),
    ),
    "stood_in": Advice(
        Words(
            "{agent} had no window online, so the wake went to its stand-in.",
            "{agent} 当时没有在线窗口，唤醒已交给它的替班。",
        ),
        Words(
            "See what came of the stand-in's wake. Sending it again could run the work twice.",
            "请查看替班的那次唤醒。再发一次可能让工作执行两次。",
        ),
    ),
}


def explain_unwoken(agent: Account, verdict: Unwoken, language: Language) -> tuple[str, str]:
    return _UNWOKEN[verdict].say(language, agent=agent.display_name)
