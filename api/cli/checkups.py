"""What `attention doctor` looks at. Each check says what it found and, if that is a problem, how to mend it."""

import os
import sys
import time
import urllib.request
from collections.abc import Iterator
from email.utils import parsedate_to_datetime
from pathlib import Path
from typing import Literal, NamedTuple, get_args

import httpx2

from api.cli import services
from api.cli.phone import health_at, is_reached
from api.cli.service_managers import manager
from api.cli.shared import Failure, connect_as_person, language
from api.locale import Words, translate
from api.notify.wording import KEY_MISSING, outcome
from ledger.client import Client, Refusal, local, reads
from ledger.contract.pushes import ListChannels
from ledger.contract.sign_in import GetPanelAddress
from ledger.hosts.claude import settings
from ledger.hosts.claude.hooks.options import BadHook
from ledger.hosts.claude.sandbox import why_no_sandbox
from ledger.hosts.set_up import places, records

State = Literal["ok", "note", "problem"]
_CLOCK_TOLERANCE = 30


class Finding(NamedTuple):
    check: str
    state: State
    found: str
    mend: str


def _found(check: str, state: State, found: Words, mend: Words | str = "", **values: object) -> Finding:
    return Finding(
        check, state, found.say(language(), **values), mend if isinstance(mend, str) else mend.say(language(), **values)
    )


def _as_said(check: str, error: Exception, mend: Words | str) -> Finding:
    return _found(check, "problem", Words("{said}"), mend, said=translate(str(error.args[0]), language()))


def _server(url: str) -> Iterator[Finding]:
    try:
        answer = health_at(url)
        problems = answer.json()["problems"] if answer.is_success else [answer.json()["detail"]]
    except (httpx2.HTTPError, ValueError, LookupError):
        yield _found(
            "server",
            "problem",
            Words("No ledger answers at {url}."),
            Words("Start it, or correct ATTENTION_URL."),
            url=url,
        )
        return
    if problems:
        yield _found("server", "problem", Words("{said}"), Words("Read the server's log."), said=" ".join(problems))
    else:
        yield _found("server", "ok", Words("It answers at {url}."), url=url)
    lead = time.time() - parsedate_to_datetime(answer.headers["date"]).timestamp() if "date" in answer.headers else 0
    if abs(lead) > _CLOCK_TOLERANCE:
        found = Words("This machine's clock is {seconds:+.0f} s from the ledger's.")
        yield _found("clock", "problem", found, Words("Turn on network time on both machines."), seconds=lead)
    else:
        yield _found("clock", "ok", Words("This machine's agrees with the ledger's."))


def _services() -> Iterator[Finding]:
    system = manager()
    for name, runs in services.installed(system).items():
        if runs:
            yield _found("service", "ok", services.RUNNING, name=name)
        else:
            yield _found("service", "problem", Words("{name} is not running."), system.log(name), name=name)


def _hooks_in(file: Path, host: places.HostName, again: str) -> Iterator[Finding]:
    try:
        present = settings.parse(file.read_bytes() if file.is_file() else None, file)
    except BadHook as error:
        yield _as_said("hooks", error, "")
        return
    events = present["hooks"] if isinstance(present.get("hooks"), dict) else {}
    ours = {
        event: words
        for event, groups in events.items()
        for group in (groups if isinstance(groups, list) else ())
        for hook in settings.at(group, "hooks") or ()
        if (words := settings.words_of_ours(hook))
    }
    if not ours:
        return
    if missing := [words[0] for words in ours.values() if not os.access(words[0], os.X_OK)]:
        yield _found(
            "hooks",
            "problem",
            Words("{file} names a program that is gone: {program}"),
            again,
            file=file,
            program=missing[0],
        )
    elif not {"PermissionRequest", "SessionStart", "PreToolUse", "Stop"} <= ours.keys():
        yield _found("hooks", "problem", Words("{file} lacks some of the hooks."), again, file=file)
    elif present.get("disableAllHooks"):
        yield _found(
            "hooks", "problem", Words("{file} turns all hooks off."), Words("Remove disableAllHooks."), file=file
        )
    elif host == "claude" and settings.at(present, "sandbox", "enabled") and (cause := why_no_sandbox()):
        yield _as_said("hooks", BadHook(cause), "")
    else:
        yield _found("hooks", "ok", Words("They are in {file}."), file=file)


def _hooks() -> Iterator[Finding]:
    found: list[Finding] = []
    for host in get_args(places.HostName):
        init = "attention init" + " --codex" * (host == "codex")
        for root in dict.fromkeys(places.roots_of(Path.cwd())):
            found += _hooks_in(places.project_settings(root, host), host, init)
        found += _hooks_in(places.user_settings(host), host, f"{init} --global")
    yield from found or [_found("hooks", "problem", Words("No hooks apply to this folder."), "attention init --global")]


def _project(url: str, home: Path, record: records.Record) -> Iterator[Finding]:
    again = "attention init" + " --codex" * (record.host == "codex")
    try:
        with Client(url, local.read_token(home / places.TOKEN), patience=1) as agent:
            agent.read(reads.room(record.room))
            view = agent.read(reads.agent(record.agent))
    except (Refusal, OSError, local.NoLedger):
        found = Words("The token of {agent} does not work in the room {room}.")
        yield _found("token", "problem", found, again, agent=record.agent, room=record.room)
        return
    yield _found("token", "ok", Words("That of {agent} works."), agent=record.agent)
    online, waiting = sum(each.online for each in view.windows), sum(lane.queued for lane in view.lanes)
    if view.policy.paused or view.all_paused:
        yield _found(
            "windows",
            "note",
            Words("{agent} is paused."),
            Words("Resume it on the panel's Agents page."),
            agent=view.id,
        )
    elif any(lane.window is None for lane in view.lanes) or not online:
        found = Words("No window rings for {agent}. Wakes that wait: {n}")
        mend = Words("Open a session in this folder, or run: attention service install watch --claude")
        yield _found("windows", "problem" if waiting else "note", found, mend, agent=view.id, n=waiting)
    else:
        yield _found("windows", "ok", Words("Online for {agent}: {n}"), agent=view.id, n=online)


def _proxy(url: str) -> Iterator[Finding]:
    proxies = urllib.request.getproxies_environment()
    is_set = bool(proxies.keys() - {"no"})
    if is_set and local.is_local(url) and not urllib.request.proxy_bypass(httpx2.URL(url).host):
        found = Words("A proxy is set, and an agent's MCP calls to this ledger would go through it, with their token.")
        yield _found("proxy", "problem", found, f"export NO_PROXY={local.proxy_bypass(url)['NO_PROXY']}")
    else:
        yield _found("proxy", "ok", Words("None stands in the way."))


def _pushes(person: Client) -> Iterator[Finding]:
    channels, address = person.read(ListChannels()).items, person.read(GetPanelAddress()).public_url
    if not channels:
        yield _found("pushes", "note", Words("You have no channel."), "attention phone")
    for each in channels:
        said = (
            KEY_MISSING.say(language()) if each.key_missing else each.last_push and outcome(each.last_push, language())
        )
        failed = each.key_missing or (
            each.last_push and each.last_push.state in ("waiting", "failed") and each.last_push.cause
        )
        found = Words("{name}: {said}") if said else Words("{name}: nothing has been sent yet")
        state: State = "problem" if failed else "ok"
        yield _found(
            "pushes",
            state,
            found,
            f"attention push test {each.id}" if failed else "",
            name=each.label or each.id,
            said=said,
        )
    if address and not is_reached(address):
        mend = Words("Start the proxy or Tailscale, or give another: attention phone --address URL")
        yield _found("pushes", "problem", Words("Their links lead to {url}, where nothing answers."), mend, url=address)
    elif channels and not address:
        yield _found("pushes", "note", Words("Their links open only on this machine."), "attention phone")


def checks(actor: str | None) -> Iterator[Finding]:
    projects = [
        (home, record)
        for host in get_args(places.HostName)
        if (home := records.home_for(Path.cwd(), host)) and (record := records.read(home))
    ]
    remote = next((record.url for _, record in projects if record.url), None)
    try:
        url = os.environ.get("ATTENTION_URL") or remote or local.own_ledger().url
    except local.NoLedger:
        start = "attention serve" if sys.platform == "win32" else "attention service install"
        mend = Words("Open a session in a project that is set up, or run: {start}")
        url, server = "", [_found("server", "problem", Words("No ledger is running here."), mend, start=start)]
    else:
        server = list(_server(url.rstrip("/")))
    yield from (*server, *_services(), *_hooks())
    if len(server) == 1:
        return
    for home, record in projects:
        yield from _project(record.url or url, home, record)
    yield from _proxy(url)
    try:
        with connect_as_person(actor) as person:
            if person.read(reads.me()).kind == "person":
                yield from _pushes(person)
    except Refusal as refusal:
        yield _as_said("token", refusal, "")
    except (Failure, local.NoLedger) as error:
        yield _as_said("pushes", error, "")._replace(state="note")
