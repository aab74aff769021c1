"""A room in a terminal. What it prints is marked read."""

import queue
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice, takewhile

import typer

from api.cli.shared import console, language, safe
from api.locale import Words
from api.visible import visible
from ledger.client import Client, Refusal, reads
from ledger.contract.messages import MarkRead, MessageView

_LOOK_EVERY = 0.5
_READ_ONES_SHOWN = 10

_HOW = Words("{room}: type a line to post it, and @NAME to mention someone. Ctrl-D leaves.")
_UNREAD = Words("Unread")
_NO_TEXT = Words("No text, or it was retracted.")
_NOT_SENT = Words("Not sent: {why}")
_AWAY = Words("The ledger is away, so this may be out of date. Trying again…")


class Conversation:
    def __init__(self, client: Client, room: str) -> None:
        self._client, self._room = client, client.read(reads.room(room))
        self._me = client.read(reads.me())
        self._names = {each.account: each.name for each in self._room.members}
        self._newest: str | None = None
        self._is_away = False

    def _backwards(self) -> Iterator[MessageView]:
        page = self._client.read(reads.messages(self._room.id, limit=20))
        yield from page.items
        while page.next:
            page = self._client.read(reads.messages(self._room.id, limit=200, cursor=page.next))
            yield from page.items

    def _print(self, newest_first: list[MessageView]) -> None:
        for message in reversed(newest_first):
            line = safe(f"{message.at.astimezone():%m-%d %H:%M} ", "dim")
            style = "bold magenta" if self._me.id in message.mentions or message.everyone else "bold"
            line += safe(f"{self._names.get(message.author, message.author)[:60]}: ", style, one_line=True)
            # Indented, so that no text can pass for another member's line.
            text = message.text.replace("\r\n", "\n").replace("\n", "\n    ")
            console().print(line + (safe(text) if text else safe(_NO_TEXT.say(language()), "dim")), soft_wrap=True)
            self._newest = message.id

    def _show(self, newest_first: list[MessageView]) -> None:
        self._print(newest_first)
        if newest_first and not self._me.read_only:
            self._client.send(MarkRead(room=self._room.id, message=self._newest))

    def _show_history(self) -> None:
        items = self._client.read(reads.inbox(room=self._room.id, kind="unread")).items
        left, earlier, unread = sum(item.count for item in items), self._backwards(), []
        while left and (message := next(earlier, None)):
            unread.append(message)
            left -= message.author != self._me.id and not message.retracted
        self._show(list(islice(earlier, _READ_ONES_SHOWN)))
        if unread:
            console().rule(_UNREAD.say(language()))
            self._show(unread)

    def _show_news(self) -> None:
        try:
            self._show(list(takewhile(lambda each: each.id != self._newest, self._backwards())))
            self._is_away = False
        except Refusal as refusal:
            if refusal.code not in ("unavailable", "rate_limited"):
                raise
            if not self._is_away:
                typer.echo(_AWAY.say(language()), err=True)
            self._is_away = True

    def run(self, post: Callable[[str], object]) -> None:
        typed: queue.SimpleQueue[str | None] = queue.SimpleQueue()

        def read_lines() -> None:
            # Not through sys.stdin, whose lock this thread would still hold when the program ends.
            with open(sys.stdin.fileno(), encoding="utf-8-sig", errors="replace", closefd=False) as lines:
                for line in lines:
                    typed.put(line.strip())
            typed.put(None)

        self._show_history()
        console().print(safe(_HOW.say(language(), room=self._room.name[:200]), "dim", one_line=True))
        threading.Thread(target=read_lines, daemon=True).start()
        while True:
            with suppress(queue.Empty):
                if (line := typed.get(timeout=_LOOK_EVERY)) is None:
                    return
                try:
                    if line:
                        post(line)
                except Refusal as refusal:
                    why = refusal.facts.get("message") or refusal.detail
                    typer.echo(visible(_NOT_SENT.say(language(), why=why)), err=True)
            self._show_news()
