"""What a push says. It names the agent and the room, and never holds a tool's input, a title or a message's text."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from api.address import item_url
from api.locale import Language, Words
from api.locale.kinds import KINDS
from api.visible import pieces
from ledger.contract.inbox import Item
from ledger.contract.pushes import PushView

_LONGEST_NAME = 40
_LINES = 5

_SEVERAL = Words("{count} things need you")
_REMINDER = Words("Still waiting: {title}")
_WHERE = Words("In {room}")
_OPEN = Words("It is in your inbox.")
_LINE = Words("{title}, in {room}")
_MORE = Words("and {count} more")
_TRIAL_TITLE = Words("Pushes work")
_TRIAL_BODY = Words("You will be told here when an agent needs you.")

KEY_MISSING = Words(
    "The server lacks the key to this channel. Ask the operator to put it back, or remove the channel and add it again"
)
_OUTCOMES = {
    "waiting": Words("Waiting to be sent"),
    "sending": Words("Being sent"),
    "sent": Words("Sent"),
    "dropped": Words("Not sent, since it was no longer needed"),
    "refused": Words("The service refused it. Check the URL and its token"),
    "unreachable": Words("The service could not be reached"),
    "not_allowed": Words("The operator no longer allows this destination"),
    "key_missing": KEY_MISSING,
    "interrupted": Words("The server stopped while sending it"),
}
_ITS_OWN_FAULT = Words("The service has a fault of its own")
_TOO_MANY = Words("The service takes no more pushes for now")
_STATUS = Words("{outcome} (status {status})")
_AGAIN = Words("{outcome}. It will be tried again")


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
        titles = KINDS[item.kind].pushes
        words = titles.get(item.reason) or titles[None]
        return words.say(language, agent=_name(item.agent_name or item.sender_name or "", markup)), _name(
            item.room_name, markup
        )

    if len(items) == 1:
        title, room = said(items[0])
        body = _WHERE.say(language, room=room) if room else _OPEN.say(language)
    else:
        title = _SEVERAL.say(language, count=len(items))
        alike = list(Counter(map(said, items)).items())
        lines = [
            (_LINE.say(language, title=what, room=room) if room else what) + (f" ×{count}" if count > 1 else "")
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
    status = push.status or 0
    line = (_ITS_OWN_FAULT if status >= 500 else _TOO_MANY if status == 429 else _OUTCOMES[push.cause]).say(language)
    line = _STATUS.say(language, outcome=line, status=push.status) if push.status else line
    return _AGAIN.say(language, outcome=line) if push.state == "waiting" else line
