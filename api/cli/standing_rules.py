"""`attention rules`, and `attention approve --always`."""

import secrets
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from api.cli.shared import As, Failure, Json, checked_id, connect_as_person, console, language, print_json, safe
from api.cli.times import parse_length
from api.locale import Words

if TYPE_CHECKING:
    from ledger.client import Client
    from ledger.contract.standing_rules import RuleTerms, Trial, TriedRule

app = typer.Typer()
rules = typer.Typer(help="Standing rules, which answer requests for you. With no command, lists them.")
app.add_typer(rules, name="rules")

Agent = Annotated[str | None, typer.Option(metavar="ID", show_default="this project's, or your only one")]
Tool = Annotated[str, typer.Argument(help="Such as Bash, Edit, WebFetch or an MCP tool's name.")]
Pattern = Annotated[str | None, typer.Argument(help="A command's leading words, a folder, or a host.")]
Deny = Annotated[bool, typer.Option("--deny", help="Deny, in place of allowing.")]
Room = Annotated[str | None, typer.Option(metavar="ID", help="Only in this room.")]
Folder = Annotated[str | None, typer.Option(metavar="PATH", help="Only while the agent works in this folder.")]
Anyone = Annotated[bool, typer.Option("--anyone", help="Also in turns that others began.")]
Lasting = Annotated[str, typer.Option("--for", metavar="LENGTH", help="How long it lasts: 90d at most, if it allows.")]

_USES = Words("{agent} · until {until:%Y-%m-%d %H:%M} · uses: {uses:,}")
_LAST_USE = Words(", the last at {at:%Y-%m-%d %H:%M}")
_NONE = Words("There are no rules. `attention rules suggest` finds some in your history.")
_NO_SUGGESTION = Words("Nothing has been approved often enough, with no denial, to suggest a rule.")
_ADDED = Words("Added rule {id}. `attention rules remove {id}` ends it.")
_REMOVED = Words("Removed rule {id}.")
_CONFIRM = Words("Approve, and allow that for a week?")


def _line(text: str, style: str = "") -> None:
    console().print(safe(text, style, one_line=True), soft_wrap=True)


def _print_rule(rule: "RuleTerms", before: str = "") -> None:
    from api.locale import standing_rules as words

    _line(f"{before}{words.EFFECTS[rule.effect].say(language())} {words.what(rule, language())}", "bold")
    if limits := words.when(rule, language()):
        _line(f"  {limits}")


def _print_trial(rule: "RuleTerms", trial: "Trial") -> None:
    from api.locale import standing_rules as words

    _line(f"  {words.outcome(rule, trial, language())}")
    for each in trial.examples:
        if each.verdict == ("denied" if rule.effect == "allow" else "approved"):
            _line(f"    {each.at.astimezone():%m-%d %H:%M}  {each.id}  {each.preview}", "red")
    if trial.runs_project_code:
        _line(f"  {words.PROJECT_CODE.say(language())}", "yellow")


def _agent(client: "Client", given: str | None) -> str:
    from ledger.client import reads
    from ledger.hosts.set_up.records import record_for

    if given:
        return checked_id(given)
    if record := record_for(Path.cwd()):
        return record.agent
    if len(agents := [each.id for each in client.read(reads.agents(limit=12)).items]) != 1:
        raise Failure("Name the agent with --agent. Yours include: {agents}", agents=", ".join(agents) or "-")
    return agents[0]


def _terms(client: "Client", given: dict[str, Any]) -> "TriedRule":
    """A folder of this machine is named as its hosts resolve it."""
    from ledger.contract.scopes import FILE_TOOLS
    from ledger.contract.standing_rules import TriedRule

    def resolved(path: str | None) -> str | None:
        return str(here.resolve()) if path and (here := Path(path).expanduser()).is_dir() else path

    return TriedRule(
        agent=_agent(client, given["agent"]),
        tool=given["tool"],
        pattern=resolved(given["pattern"]) if given["tool"] in FILE_TOOLS else given["pattern"],
        effect="deny" if given["deny"] else "allow",
        room=given["room"],
        folder=resolved(given["folder"]),
        anyone=given["anyone"],
        expires_in=parse_length(given["lasting"], "--for"),
    )


def _add(client: "Client", rule: "RuleTerms") -> str:
    from ledger.contract.standing_rules import AddRule, RuleTerms

    command = AddRule(id=f"rule-{secrets.token_hex(4)}", **rule.model_dump(include=set(RuleTerms.model_fields)))
    client.send(command)
    return command.id


@rules.callback(invoke_without_command=True)
def by_default(context: typer.Context, actor: As = None, as_json: Json = False) -> None:
    if context.invoked_subcommand is None:
        list_rules(None, actor, as_json)


@rules.command("list")
def list_rules(
    agent: Annotated[str | None, typer.Option(metavar="ID")] = None, actor: As = None, as_json: Json = False
) -> None:
    """Show the rules in force, each with its expiry, its uses and its last use."""
    from ledger.client import reads

    with connect_as_person(actor) as client:
        found = (page := client.read(reads.rules(agent, limit=1000))).items
        while page.next:
            found += (page := client.read(reads.rules(agent, limit=1000, cursor=page.next))).items
    if as_json:
        return print_json({"items": [each.model_dump(mode="json") for each in found]})
    for rule in found:
        _print_rule(rule, f"{rule.id}  ")
        last = _LAST_USE.say(language(), at=rule.last_used_at.astimezone()) if rule.last_used_at else ""
        _line(
            f"  {_USES.say(language(), agent=rule.agent, until=rule.expires_at.astimezone(), uses=rule.uses)}{last}",
            "dim",
        )
    return None if found else _line(_NONE.say(language()))


@rules.command("add", help="Make a rule, and show what it would have done so far.")
@rules.command("try", help="Show what a rule would have done so far, and change nothing.")
def try_or_add(
    context: typer.Context,
    tool: Tool,
    pattern: Pattern = None,
    agent: Agent = None,
    deny: Deny = False,
    room: Room = None,
    folder: Folder = None,
    anyone: Anyone = False,
    lasting: Lasting = "7d",
    actor: As = None,
    as_json: Json = False,
) -> None:
    from ledger.client import reads

    with connect_as_person(actor) as client:
        trial = client.read(reads.try_rule(rule := _terms(client, context.params)))
        added = {"id": _add(client, rule)} if context.info_name == "add" else {}
    if as_json:
        return print_json(added | trial.model_dump(mode="json"))
    _print_rule(rule)
    _print_trial(rule, trial)
    return _line(_ADDED.say(language(), **added)) if added else None


@rules.command()
def suggest(agent: Agent = None, actor: As = None, as_json: Json = False) -> None:
    """Show rules that would have matched only approvals, each with the command that adds it."""
    from ledger.client import reads

    with connect_as_person(actor) as client:
        found = client.read(reads.suggested_rules(_agent(client, agent)))
    if as_json:
        return print_json(found)
    for each in found.items:
        _print_rule(each)
        _print_trial(each, each)
        given = {"as": actor, "agent": each.agent, "room": each.room, "folder": each.folder}
        options = [f"--{name}={value}" for name, value in given.items() if value] + ["--anyone"] * each.anyone
        _line(
            f"  {shlex.join(['attention', 'rules', 'add', *options, '--', *filter(None, (each.tool, each.pattern))])}",
            "cyan",
        )
    return None if found.items else _line(_NO_SUGGESTION.say(language()))


@rules.command()
def remove(id: Annotated[str, typer.Argument(metavar="ID")], actor: As = None) -> None:
    """End a rule."""
    from ledger.contract.standing_rules import RemoveRule

    with connect_as_person(actor) as client:
        client.send(RemoveRule(rule=id))
    _line(_REMOVED.say(language(), id=id))


def offer(client: "Client", request: str, *, ask: bool, quiet: bool) -> "list[RuleTerms]":
    """The rules for `approve --always`, once the person has seen them."""
    from api.locale.standing_rules import NONE_POSSIBLE
    from ledger.client import reads

    offered = client.read(reads.offered_rules(request))
    if not offered.rules:
        raise Failure(NONE_POSSIBLE.say(language()))
    if not quiet:
        for rule in offered.rules:
            _print_rule(rule)
        _print_trial(offered.rules[0], offered.trial)
    if ask:
        typer.confirm(_CONFIRM.say(language()), abort=True)
    return list(offered.rules)


def add_offered(client: "Client", offered: "list[RuleTerms]", *, quiet: bool) -> None:
    for id in [_add(client, rule) for rule in offered]:
        if not quiet:
            _line(_ADDED.say(language(), id=id))
