"""Every expected failure of a command ends as one line on standard error, and exit status 1."""

import io
import sys
from typing import Any

import typer
from typer.core import TyperGroup

from api.locale import translate
from api.visible import visible
from ledger.client.local import NoLedger
from ledger.phrase import Phrase


class Failure(Exception):
    """Bad input, or anything else that the user can mend. Its message names the cause and the cure."""

    def __init__(self, message: str, /, **values: object) -> None:
        super().__init__(Phrase(message, **values) if values else message)


def _line(error: Exception) -> str | None:
    from api.cli.shared import language

    if isinstance(error, Failure | NoLedger):
        return translate(error.args[0], language())
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    if isinstance(error, UnicodeEncodeError) and error.reason == "surrogates not allowed":
        return "An argument is not valid UTF-8. Check your terminal's encoding."
    from pydantic import ValidationError

    from ledger.contract.errors import Refusal
    from ledger.hosts.claude.hooks.options import BadHook

    if isinstance(error, BadHook):
        return translate(error.args[0], language())

    if isinstance(error, ValidationError) and error.title.endswith("Settings"):
        return "; ".join(
            "".join(f"ATTENTION_{name}: ".upper() for name in fault["loc"][:1])
            + fault["msg"].removeprefix("Value error, ")
            for fault in error.errors()
        )
    if isinstance(error, ValidationError):
        error = Refusal.from_validation(error.errors())
    if isinstance(error, Refusal):
        from api.locale.refusals import in_words

        said = error.detail if language() == "en" else error.facts.get("message") or in_words(error, language(), {})
        return f"{said} ({error.code})"
    from ledger.store.database import CannotOpen

    return str(error) if isinstance(error, CannotOpen) else None


class Commands(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        try:
            return super().invoke(ctx)
        except (typer.Exit, typer.Abort, typer.TyperException, BrokenPipeError):
            raise
        except Exception as error:
            if (line := _line(error)) is None:
                raise
            typer.echo(f"attention: {visible(' '.join(line.splitlines()))}", err=True)
            raise typer.Exit(1) from None
