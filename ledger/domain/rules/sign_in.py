"""Signing a person in to the panel, and out again."""

import hmac

from ledger.contract.directory import IssueToken, RevokeToken
from ledger.contract.errors import Refusal, not_found
from ledger.contract.sign_in import SIGN_IN_PATH, IssueSignInLink, PanelSession, RedeemSignInLink, SignInLink, SignOut
from ledger.contract.values import as_time
from ledger.domain.model import Facts, Instant, World
from ledger.domain.rules.rights import active_account, existing
from ledger.domain.rules.rule import Subject, by_service
from ledger.domain.rules.tokens import issue_token, revoke_token
from ledger.domain.state.directory import Account
from ledger.domain.state.sign_in import OPEN_SIGN_INS, SignIn, SignInEnded, SignInOffered, SignInRedeemed
from ledger.domain.state.tokens import digest_of

SESSION_PREFIX = "ses_"
"""Marks a token that serves only as the panel's cookie."""


def issue_sign_in_link(world: World, command: IssueSignInLink) -> SignInLink:
    if active_account(world, command.account).is_agent:
        raise Refusal(
            "invalid", "'{account}' is an agent, and the panel is for people. Name its owner.", account=command.account
        )
    id = world.new_id(SignIn)
    secret, expires_at = f"{id}.{world.new_secret()}", world.now + command.expires_in
    offer = SignInOffered(command.account, digest_of(secret), command.read_only, expires_at, command.session_expires_in)
    world.record(SignIn, id, offer)
    path = f"{SIGN_IN_PATH}#{secret}"
    return SignInLink(position=world.position, session=id, path=path, expires_at=as_time(expires_at))


def usable_link(facts: Facts, secret: str) -> SignIn:
    link = facts.get(SignIn, secret.partition(".")[0][:200])
    genuine = link is not None and hmac.compare_digest(link.offer.digest, digest_of(secret))
    if link and genuine and link.state == "offered" and facts.now < link.ends_at:
        return link
    raise Refusal("not_found", "This link is unknown, used or expired. Ask for a new one.")


def redeem_sign_in_link(world: World, command: RedeemSignInLink) -> PanelSession:
    link = world.record(SignIn, usable_link(world, command.secret).id, SignInRedeemed(command.device))
    account, read_only, lasts = link.offer.account, link.offer.read_only, link.offer.session_expires_in
    issue = IssueToken(id=link.id, account=account, read_only=read_only, expires_in=lasts)
    token = issue_token(world, issue, SESSION_PREFIX).token
    expires_at = as_time(link.ends_at)
    return PanelSession(position=world.position, session=link.id, account=account, token=token, expires_at=expires_at)


def sign_out(world: World, command: SignOut) -> None:
    existing(world, Account, command.account)
    if command.session is not None:
        named = world.get(SignIn, command.session)
        if named is None or named.offer.account != command.account:
            raise not_found("session", command.session)
    for each in world.find(OPEN_SIGN_INS, command.account):
        if command.session in (None, each.id):
            world.record(SignIn, each.id, SignInEnded("signed_out"))
            if each.state == "redeemed":
                revoke_token(world, RevokeToken(id=each.id))


def sign_in_expired(world: World, sign_in: SignIn, due: Instant) -> None:
    world.record(SignIn, sign_in.id, SignInEnded("expired"))


SUBJECT = Subject(
    (SignIn,),
    (
        by_service(IssueSignInLink, issue_sign_in_link),
        by_service(RedeemSignInLink, redeem_sign_in_link),
        by_service(SignOut, sign_out),
    ),
    ((SignIn, sign_in_expired),),
)
