"""Reading accounts, and what belongs to one: its tokens, sources and snoozes."""

from collections.abc import Sequence
from functools import partial

from ledger.contract.directory import (
    AccountPage,
    AccountView,
    GetMe,
    ListAccounts,
    ListAgents,
    ListTokens,
    Me,
    TokenPage,
    TokenView,
)
from ledger.contract.errors import Refusal
from ledger.contract.inbox import ListSnoozes, SnoozePage, SnoozeView
from ledger.contract.sources import GetSource, SourceView
from ledger.contract.values import as_time
from ledger.domain.state.directory import Account
from ledger.domain.state.snoozes import Snooze
from ledger.domain.state.sources import Source, source_id
from ledger.domain.state.tokens import Token
from projections.directory import VALID
from projections.lists import page
from projections.pages import fitted_page
from projections.queries import Reading, answers

_ACCOUNTS = "SELECT position, id FROM accounts WHERE position < :before"
_TOKENS = f"SELECT position, id FROM tokens WHERE position < :before AND {VALID}"
_SNOOZES = (
    "SELECT position, account || '/' || item FROM snoozes WHERE account = :me AND until > :now AND position < :before"
)


@answers
def get_me(facts: Reading, query: GetMe) -> Me:
    if (me := facts.actor) is None:
        return Me(id=None, kind="service", name=None, owner=None, read_only=False)
    return Me(id=me.id, kind=me.kind, name=me.display_name, owner=me.owner, read_only=facts.caller.read_only)


def _account_views(found: Sequence[Account]) -> list[AccountView]:
    return [AccountView(id=a.id, kind=a.kind, name=a.display_name, owner=a.owner, active=a.active) for a in found]


@answers
def list_accounts(facts: Reading, query: ListAccounts) -> AccountPage:
    return fitted_page(facts, query, partial(page, facts, Account, _ACCOUNTS), _account_views)


@answers
def list_agents(facts: Reading, query: ListAgents) -> AccountPage:
    sql, me = f"{_ACCOUNTS} AND owner IS NOT NULL AND active", facts.actor
    if me:
        sql += f" AND {'id' if me.is_agent else 'owner'} = :me"
    return fitted_page(facts, query, partial(page, facts, Account, sql, me=me and me.id), _account_views)


def _token_view(token: Token) -> TokenView:
    ends = None if token.expires_at is None else as_time(token.expires_at)
    return TokenView(
        id=token.id, account=token.account, read_only=token.read_only, at=as_time(token.at), expires_at=ends
    )


@answers
def list_tokens(facts: Reading, query: ListTokens) -> TokenPage:
    sql = f"{_TOKENS} AND account = :account" if query.account else _TOKENS
    found, next = page(facts, Token, sql, query, account=query.account, now=facts.now)
    return TokenPage(items=[_token_view(token) for token in found], next=next)


@answers
def list_snoozes(facts: Reading, query: ListSnoozes) -> SnoozePage:
    if facts.actor is None:
        raise Refusal("forbidden", "This belongs to an account. Add actor=ACCOUNT.")
    found, next = page(facts, Snooze, _SNOOZES, query, me=facts.actor.id, now=facts.now)
    return SnoozePage(items=[SnoozeView(item=each.item, until=as_time(each.until)) for each in found], next=next)


@answers
def get_source(facts: Reading, query: GetSource) -> SourceView:
    id = source_id(facts.caller.account, query.name)
    return SourceView(next=(facts.get(Source, id) or Source(id)).next)
