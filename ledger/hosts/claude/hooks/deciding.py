"""The two events that ask for a decision: PermissionRequest, and PreToolUse as a gate."""

import json
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from ledger.hosts.claude.decisions import approved_input, gate_output, kind_of, permission_decision
from ledger.hosts.claude.hooks.calls import Call
from ledger.hosts.claude.hooks.event import Event, digest
from ledger.hosts.claude.hooks.host import Host
from ledger.hosts.claude.hooks.newsbox import Newsbox
from ledger.hosts.claude.hooks.options import BadHook, Options
from ledger.hosts.codex.decisions import codex_decision
from ledger.hosts.grants import covering_keys, granted_key

if TYPE_CHECKING:
    from ledger.hosts.asking import Answer


class _Grants:
    """Approvals for the session, kept as notes, since each hook is a process of its own."""

    def __init__(self, options: Options, event: Event, host: Host) -> None:
        self._event, self._topic = event, f"granted-{digest(options.room, host.run)}"
        self._call = (*event.tool_call(), event.text("cwd") or None)

    def cover(self, *, only_exact: bool = False) -> bool:
        keys = covering_keys(*self._call, only_exact=only_exact)
        return any((self._event.folder / f"{self._topic}.{key}").exists() for key in keys)

    def remember(self, answer: "Answer") -> None:
        if self._event.session and kind_of(self._call[0]) == "tool" and (key := granted_key(*self._call, answer)):
            self._event.note(self._topic, key)


def _answer(options: Options, event: Event, host: Host, leave: Callable[[], None] | None = None) -> "Answer | None":
    # Imported late, so that a call which is granted already does not wait for the client to load.
    from ledger.hosts.claude.hooks.permission import wait_for_answer

    answer = wait_for_answer(options, event, host, leave)
    if answer and answer.outcome == "unanswered":
        raise BadHook(answer.message)
    return answer


def permission_request(options: Options, event: Event) -> dict[str, Any] | None:
    host = Host()
    grants = _Grants(options, event, host)
    # Claude Code suggests no way to stop asking when one of the owner's `ask` rules is the reason.
    if grants.cover(only_exact=not event.fields.get("permission_suggestions")):
        decision = {"behavior": "allow"}
    elif answer := (_by_rules_alone if event.text("agent_id") and host.is_terminal else _answer)(options, event, host):
        grants.remember(answer)
        decision = (codex_decision if event.is_from_codex else permission_decision)(*event.tool_call(), answer)
        if event.is_from_codex and answer.outcome == "abort":
            box = Newsbox.of(options, event)
            box.put(box.stop, answer.message)
    else:
        return None
    return {"hookSpecificOutput": {"hookEventName": event.name, "decision": decision}}


def _by_rules_alone(options: Options, event: Event, host: Host) -> "Answer | None":
    """The terminal holds back a subagent's prompt for as long as a hook may still decide.

    So unless a rule answers at once, the hook goes to the background, where it cannot decide, and only keeps the inbox
    told that the prompt is waiting.
    """

    has_left = False

    def leave() -> None:
        nonlocal has_left
        if not has_left:
            print(json.dumps({"async": True, "asyncTimeout": options.timeout * 1000}), flush=True)
        has_left = True

    with suppress(BadHook):
        answer = _answer(options, event, host, leave)
        return None if has_left else answer
    return None


def gate(options: Options, event: Event) -> dict[str, Any]:
    host, (tool, input) = Host(), event.tool_call()
    grants = _Grants(options, event, host)
    if grants.cover():
        return gate_output("allow", "Approved earlier for this session.")
    if not (answer := _answer(options, event, host)):
        raise BadHook("The hook was ended before anyone answered.")
    if not answer.allows:
        stop = {"continue": False, "stopReason": answer.message} if answer.outcome == "abort" else {}
        return gate_output("deny", answer.message) | stop
    grants.remember(answer)
    Call(event).note_approval_at_gate(answer)
    approved = approved_input(tool, input, answer)
    return gate_output("allow", answer.message, **({} if approved == input else {"updatedInput": approved}))
