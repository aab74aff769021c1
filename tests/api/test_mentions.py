import pytest

from api.mentions import mentioned_in
from ledger.contract.directory import MemberView
from ledger.contract.errors import Refusal

MEMBERS = [
    MemberView(account=account, name=name, kind="person", role="edit", can_approve=False)
    for account, name in {"nova": "Nova", "nova-2": "Nova Two", "7": "小梅", "a": "Twin", "b": "twin"}.items()
]


@pytest.mark.parametrize(
    ("text", "accounts"),
    [
        ("@nova go", ["nova"]),
        ("go, @NOVA.", ["nova"]),
        ("@Nova Two and @nova-2", ["nova-2"]),
        ("请＠小梅看一下，@nova也看", ["7", "nova"]),
        ("me@nova.example @novas @nova-3 @ nova @", []),
    ],
)
def test_a_member_is_mentioned_by_id_or_by_the_longest_name(text, accounts):
    assert mentioned_in(text, MEMBERS) == (tuple(accounts), False)


def test_everyone_is_no_account():
    assert mentioned_in("@everyone, @a", MEMBERS) == (("a",), True)


def test_a_name_that_two_members_share_is_refused():
    with pytest.raises(Refusal, match="Use an id: a, b"):
        mentioned_in("@Twin", MEMBERS)
