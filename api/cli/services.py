"""`attention service`: the server or a `watch`, kept running with no terminal."""

import json
import os
import re
import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from api.cli.app import program
from api.cli.service_managers import Job, Manager, ManagerName, manager
from api.cli.shared import Failure, Json, language, print_json
from api.locale import Words
from api.visible import visible
from ledger.client import local
from ledger.client.starting import IN_THE_BACKGROUND, variables_file

app = typer.Typer()
service = typer.Typer(no_args_is_help=True, help="Keep the ledger, or a watch, running through a reboot.")
app.add_typer(service, name="service")

Which = Annotated[ManagerName | None, typer.Option("--manager", show_default="this system's")]
_SERVER = "attention"
_KEPT = "ATTENTION_|PG|LANG$|LC_|TZ$|SSL_CERT|REQUESTS_CA|(?i:(https?|all|no)_proxy)$"
_KEPT_FOR_AGENTS = f"{_KEPT}|ANTHROPIC_|CLAUDE_CONFIG|CLAUDE_CODE_(USE|OAUTH)|CODEBUDDY_|CODEX_|OPENAI_|OPENCODE_"

_INSTALLED = Words("Installed {name}. It runs now, and from each login. Its log: {log}")
_LINGER = Words("To have it run before you log in, too: loginctl enable-linger")
_REMOVED = Words("Stopped and removed {name}.")
_STOPPED = Words("No service was installed. Stopped the ledger that a session had started.")
_NONE = Words("No such service is installed.")
RUNNING = Words("{name}: running")
_NOT_RUNNING = Words("{name}: not running. Its log: {log}")


def stop_background_server(database: str | None = None) -> bool:
    """One that a session started gives way to one that a person starts on its database."""
    records = sorted(local.servers_folder().glob("*.json")) if local.own_servers() else []
    if not records or database not in (None, str(local.default_database())):
        return False
    import psutil  # type: ignore[import-untyped, unused-ignore]

    for record in records:
        with suppress(psutil.Error):
            if IN_THE_BACKGROUND in (process := psutil.Process(int(record.stem.partition("-")[2]))).cmdline():
                process.terminate()
                process.wait(30)
                return True
    return False


def _name(words: list[str]) -> str:
    from ledger.hosts.set_up.places import file_name

    if words[:1] not in ([], ["serve"], ["watch"]):
        raise Failure("A service runs `serve` or `watch`, as in: attention service install watch --claude")
    return f"attention-watch-{file_name(str(Path.cwd()), Path.cwd().name)}" if words[:1] == ["watch"] else _SERVER


def _file(system: Manager, name: str) -> Path:
    return system.folder / f"{name}{system.suffix}"


@service.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})
def install(
    context: typer.Context,
    only_print: Annotated[bool, typer.Option("--print", help="Print the service's file, and change nothing.")] = False,
    which: Which = None,
) -> None:
    """Install the server, or with `watch` and its options a watch of this folder. It keeps your present settings."""
    from ledger.hosts.set_up.records import keep

    words, system = context.args or ["serve"], manager(which)
    name = _name(words)
    _check_options(context, words)
    variables = {"PATH": os.environ.get("PATH", ""), "ATTENTION_HOME": str(local.data_folder())}
    variables |= {} if only_print else {"ATTENTION_VARIABLES": str(variables_file(name))}
    text = system.text(
        Job(
            name, [str(Path(sys.argv[0]).absolute()), *words], Path.cwd() if name != _SERVER else Path.home(), variables
        )
    )
    if only_print:
        return typer.echo(text, nl=False)
    if name == _SERVER and not (stop_background_server() or _file(system, name).exists()) and local.own_servers():
        raise Failure("The ledger is running in a terminal. Stop it there, and run this again.")
    is_kept = re.compile(_KEPT if name == _SERVER else _KEPT_FOR_AGENTS).match
    keep(variables_file(name), json.dumps({each: os.environ[each] for each in filter(is_kept, os.environ)}).encode())
    system.folder.mkdir(parents=True, exist_ok=True)
    _file(system, name).write_text(text, "utf-8")
    try:
        system.start(name)
    except Failure:
        _remove(system, name)
        raise
    typer.echo(visible(_INSTALLED.say(language(), name=name, log=system.log(name))))
    return typer.echo(_LINGER.say(language())) if system.suffix == ".service" else None


def _check_options(context: typer.Context, words: list[str]) -> None:
    """A service with a mistake in them would only fail over and over, out of sight."""
    root = typer.main.get_group(program(words[0]))
    given = root.commands[words[0]].make_context(words[0], words[1:], context.find_root()).params
    database = given.get("database", "/")
    if "://" in database and any("://" in word for word in words):
        raise Failure("A service's file is no place for a database's URL. Put it in ATTENTION_DATABASE.")
    if "://" not in database and not Path(database).is_absolute():
        raise Failure("A service does not run in this folder. Give the database's whole path.")
    if words[0] == "watch" and not any(given[each] for each in ("command", "claude", "codebuddy", "acp")):
        raise Failure("Choose one driver: {drivers}.", drivers="--exec, --claude, --codebuddy, --acp")


def _remove(system: Manager, name: str) -> None:
    system.stop(name)
    for file in (_file(system, name), variables_file(name)):
        file.unlink(missing_ok=True)


@service.command()
def uninstall(
    what: Annotated[str, typer.Argument(help="serve, watch for this folder's, or a name from `status`.")] = "serve",
    which: Which = None,
) -> None:
    """Stop a service and remove it. The ledger's data stays."""
    system = manager(which)
    name = what if what in installed(system) else _name([what])
    if _file(system, name).exists():
        _remove(system, name)
        return typer.echo(visible(_REMOVED.say(language(), name=name)))
    return typer.echo((_STOPPED if name == _SERVER and stop_background_server() else _NONE).say(language()))


def installed(system: Manager) -> dict[str, bool]:
    """Each of this user's services, and whether it runs."""
    names = [file.name.removesuffix(system.suffix) for file in sorted(system.folder.glob(f"attention*{system.suffix}"))]
    return {name: system.is_running(name) for name in names if re.fullmatch("attention(-watch-.*)?", name)}


@service.command()
def status(which: Which = None, as_json: Json = False) -> None:
    """Show each service, and whether it runs. The exit status is 1 if one does not, or there is none."""
    found = installed(system := manager(which))
    if as_json:
        print_json({"services": [{"name": name, "running": runs} for name, runs in found.items()]})
    else:
        lines = [
            (RUNNING if runs else _NOT_RUNNING).say(language(), name=name, log=system.log(name))
            for name, runs in found.items()
        ]
        typer.echo(visible("\n".join(lines) or _NONE.say(language())))
    raise typer.Exit(0 if found and all(found.values()) else 1)
