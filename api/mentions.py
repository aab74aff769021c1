"""Who a typed text mentions: `@` and then a member's id or name."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from ledger.contract.directory import MemberView
from ledger.contract.errors import Refusal

_EVERYONE = "everyone"
# Chinese has no spaces, so only a Latin letter or a digit makes a name part of a longer word, or of a mail address.
_at_signs = re.compile("(?<![a-z0-9])[@＠]").finditer
_goes_on = re.compile("[_-]?[a-z0-9]").match


class Mentioned(NamedTuple):
    accounts: tuple[str, ...]
    everyone: bool


def called(members: Iterable[MemberView]) -> dict[str, set[str]]:
    """The accounts that each name or id can mean, in folded case. An id comes before someone else's name."""
    by_name, by_id = defaultdict(set), defaultdict(set)
    for member in members:
        by_name[member.name.casefold()].add(member.account)
        by_id[member.account.casefold()].add(member.account)
    return {**by_name, **by_id}


def only(name: str, accounts: set[str]) -> str:
    if len(accounts) > 1:
        ids = ", ".join(sorted(accounts)[:10])
        raise Refusal("invalid", "Several members are called '{name}'. Use an id: {ids}", name=name, ids=ids)
    return min(accounts)


def mentioned_in(text: str, members: Iterable[MemberView]) -> Mentioned:
    known, text = {_EVERYONE: set[str]()} | called(members), text.casefold()
    lengths = sorted({len(name) for name in known if name}, reverse=True)
    found: dict[str, set[str]] = {}
    for sign in _at_signs(text):
        names = (text[sign.end() : sign.end() + n] for n in lengths if not _goes_on(text, sign.end() + n))
        if name := next((each for each in names if each in known), None):
            found[name] = known[name]
    accounts = dict.fromkeys(only(name, ids) for name, ids in found.items() if ids)
    return Mentioned(tuple(accounts), not all(found.values()))
