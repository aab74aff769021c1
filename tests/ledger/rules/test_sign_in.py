def given_a_link(story):
    return story.do("issue_sign_in_link", account="ana")["path"].partition("#")[2]


def test_a_link_works_once(story):
    secret = given_a_link(story)
    assert story.when("redeem_sign_in_link", secret=secret) == ["sign_in.redeemed", "token.issued"]
    assert story.when("redeem_sign_in_link", secret=secret) == "not_found"


def test_a_link_expires(story):
    secret = given_a_link(story)
    assert story.after(601) == ["sign_in.ended"]
    assert story.when("redeem_sign_in_link", secret=secret) == "not_found"


def test_signing_out_ends_sessions_and_unused_links(story):
    story.do("redeem_sign_in_link", secret=given_a_link(story))
    given_a_link(story)
    assert sorted(story.when("sign_out", account="ana")) == ["sign_in.ended", "sign_in.ended", "token.revoked"]


def test_an_agent_does_not_sign_in(story):
    assert story.when("issue_sign_in_link", account="nova") == "invalid"
