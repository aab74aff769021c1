"""Why a message made no wake for an agent, in plain words."""

from api.audit.verdicts import NOTHING_TO_DO, Advice
from api.locale import Language, Words
from ledger.contract.audit import Unwoken
from ledger.domain.state.directory import Account

_UNWOKEN: dict[Unwoken, Advice] = {
    "own_message": Advice(Words("{agent} wrote this message itself."), NOTHING_TO_DO),
    "not_a_member": Advice(
        Words("{agent} was mentioned, but was not a member of the room."),
        Words("Add {agent} to the room, then mention it again."),
    ),
    "silent": Advice(
        Words("The message was loaded as history, which wakes nobody."),
        Words("To wake {agent}, mention it in a new message."),
    ),
    "not_mentioned": Advice(
        Words(
            "{agent} was not mentioned. Without a mention, only a person's message wakes an agent, and only when it is "
            "the room's one agent and the room is not set to mentions only."
        ),
        Words("Mention {agent} in a new message."),
    ),
    "sender_not_allowed": Advice(
        Words("The author was not among those allowed to wake {agent}."),
        Words("Ask its owner to add the author to allowed_senders, then send it again."),
    ),
    "lane_full": Advice(
        Words("{agent} had as many wakes queued in this room as it may."),
        Words("Let it take its wakes, or cancel some. Then send it again."),
    ),
    "stood_in": Advice(
        Words("{agent} had no window online or was unavailable, so the wake went to its stand-in."),
        Words("See what came of the stand-in's wake. Sending it again could run the work twice."),
    ),
}


def explain_unwoken(agent: Account, verdict: Unwoken, language: Language) -> tuple[str, str]:
    return _UNWOKEN[verdict].say(language, agent=agent.display_name)
