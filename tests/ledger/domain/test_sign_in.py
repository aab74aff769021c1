import pytest

from tests.api.web.browser import session_headers


def link_for(ledger, account="ana", **fields):
    link = ledger.do("issue_sign_in_link", account=account, **fields)
    return link["session"], link["path"].partition("#")[2]


def session_for(ledger, account="ana", **fields):
    return ledger.do("redeem_sign_in_link", secret=link_for(ledger, account, **fields)[1])


def is_signed_in(ledger, session):
    return ledger.http.get("/panel/rooms", headers=session_headers(session["token"])).is_success


def test_a_link_becomes_a_session_of_its_person_once(ledger):
    _, secret = link_for(ledger)
    session = ledger.do("redeem_sign_in_link", secret=secret)
    assert session["account"] == "ana"
    assert is_signed_in(ledger, session)
    assert ledger.refused("redeem_sign_in_link", secret=secret) == "not_found"


def test_a_link_lasts_ten_minutes_and_its_session_thirty_days(ledger):
    (_, early), (_, late) = link_for(ledger), link_for(ledger)
    ledger.advance(599)
    session = ledger.do("redeem_sign_in_link", secret=early)
    ledger.advance(1)
    assert ledger.refused("redeem_sign_in_link", secret=late) == "not_found"
    ledger.advance(30 * 86400 - 2)
    assert is_signed_in(ledger, session)
    ledger.advance(1)
    assert not is_signed_in(ledger, session)


def test_a_wrong_secret_does_not_use_a_link_up(ledger):
    id, secret = link_for(ledger)
    for wrong in ("", id, f"{id}.", f"{secret}x", "a/b.c"):
        assert ledger.refused("redeem_sign_in_link", secret=wrong) == "not_found"
    assert is_signed_in(ledger, ledger.do("redeem_sign_in_link", secret=secret))


def test_the_log_holds_neither_secret(ledger):
    _, secret = link_for(ledger)
    token = ledger.do("redeem_sign_in_link", secret=secret)["token"]
    log = repr(ledger.events())
    assert "SignInRedeemed" in log
    assert secret.partition(".")[2] not in log
    assert token not in log


@pytest.mark.parametrize(("account", "code"), [("nova", "invalid"), ("nobody", "not_found")])
def test_only_a_person_signs_in(ledger, account, code):
    assert ledger.refused("issue_sign_in_link", account=account) == code


def test_a_session_cannot_make_more_links(ledger):
    assert ledger.refused("issue_sign_in_link", account="ana", token=ledger.token_for("ana")) == "forbidden"


def test_signing_out_ends_one_session(ledger):
    phone, laptop = session_for(ledger), session_for(ledger)
    assert ledger.refused("sign_out", account="ben", session=phone["session"]) == "not_found"
    ledger.do("sign_out", account="ana", session=phone["session"])
    ledger.repeat("sign_out", account="ana", session=phone["session"])
    assert [is_signed_in(ledger, each) for each in (phone, laptop)] == [False, True]


def test_signing_out_everywhere_also_ends_unused_links_but_no_other_token(ledger):
    mine, bens, (_, unused) = session_for(ledger), session_for(ledger, "ben"), link_for(ledger)
    token = {"token": ledger.token_for("ana")}
    ledger.do("sign_out", account="ana")
    assert [is_signed_in(ledger, each) for each in (mine, bens, token)] == [False, True, True]
    assert ledger.refused("redeem_sign_in_link", secret=unused) == "not_found"


def test_a_session_is_revoked_like_any_token(ledger):
    session = session_for(ledger)
    ledger.do("revoke_token", id=session["session"])
    assert not is_signed_in(ledger, session)
