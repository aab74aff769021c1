"""Signing in to the panel: a single-use link, and the session that it becomes."""

from typing import Annotated

from pydantic import AwareDatetime, Field

from ledger.contract.base import Command, Done, Model, Query
from ledger.contract.values import Flag, Id, Label, Period, Text

SIGN_IN_PATH = "/panel/sign-in"


class SignInLink(Done):
    """`path` goes after the ledger's public address. Its fragment is the secret, which no browser sends in a URL."""

    session: str
    path: str
    expires_at: AwareDatetime


class IssueSignInLink(Command[SignInLink]):
    """Make a link that signs a person in to the panel, once. It is shown once, so a repeat makes another."""

    account: Id
    expires_in: Annotated[Period, Field(le=86400)] = 600.0
    session_expires_in: Period = 30 * 86400.0
    read_only: Flag = False


class PanelSession(Done):
    """`token` is the panel's cookie, which the API refuses. `session` is its id."""

    session: str
    account: str
    token: str
    expires_at: AwareDatetime


class RedeemSignInLink(Command[PanelSession]):
    """Use a link up, in exchange for a session. `secret` is the link's fragment. The panel runs this itself."""

    secret: Text
    device: Label | None = None


class SignOut(Command[Done]):
    """End one of a person's sessions, or without `session` all of them and their unused links."""

    account: Id
    session: Id | None = None


class PanelAddress(Model):
    """Where people reach this ledger, if its operator has said so."""

    public_url: str | None


class GetPanelAddress(Query[PanelAddress], path="/v1/panel"):
    """The address that a sign-in link's `path` goes after."""
