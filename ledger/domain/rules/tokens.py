"""Issuing and revoking account tokens."""

from ledger.contract.directory import IssuedToken, IssueToken, RevokeToken
from ledger.contract.errors import Refusal
from ledger.domain.model import World
from ledger.domain.rules.rights import active_account, existing
from ledger.domain.rules.rule import Subject, by_service
from ledger.domain.state.tokens import Token, TokenIssued, TokenRevoked, digest_of


def unauthenticated() -> Refusal:
    return Refusal("unauthenticated", "The token is missing, unknown, expired or revoked. Send a valid Bearer token.")


def issue_token(world: World, command: IssueToken, prefix: str = "att_") -> IssuedToken:
    active_account(world, command.account)
    if world.get(Token, command.id):
        raise Refusal(
            "id_conflict", "Token '{id}' was issued and cannot be shown again. Choose a new id.", id=command.id
        )
    secret = f"{prefix}{world.new_secret()}"
    expires_at = None if command.expires_in is None else world.now + command.expires_in
    world.record(Token, command.id, TokenIssued(command.account, digest_of(secret), command.read_only, expires_at))
    return IssuedToken(position=world.position, token=secret)


def revoke_token(world: World, command: RevokeToken) -> None:
    if not existing(world, Token, command.id).revoked:
        world.record(Token, command.id, TokenRevoked())


SUBJECT = Subject((Token,), (by_service(IssueToken, issue_token), by_service(RevokeToken, revoke_token)))
