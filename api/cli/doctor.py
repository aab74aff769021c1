"""`attention doctor`."""

import typer

from api.cli.shared import As, Json, console, language, print_json, safe
from api.locale import Words

app = typer.Typer()

_CHECKS = {
    "server": Words("Server"),
    "clock": Words("Clock"),
    "service": Words.within("system", "Service"),
    "hooks": Words("Hooks"),
    "token": Words("Token"),
    "windows": Words("Windows"),
    "proxy": Words("Proxy"),
    "pushes": Words("Pushes"),
}
_SIGNS = {"ok": ("✓", "green"), "note": ("·", "yellow"), "problem": ("✗", "red")}


@app.command()
def doctor(actor: As = None, as_json: Json = False) -> None:
    """Check the ledger and this folder's set-up, and say how to mend each problem. With one, the exit status is 1."""
    from api.cli.checkups import checks

    findings = list(checks(actor))
    if as_json:
        print_json({"checks": [each._asdict() for each in findings]})
    for each in () if as_json else findings:
        sign, colour = _SIGNS[each.state]
        heading = safe(f"{sign} {_CHECKS[each.check].say(language())}  ", f"bold {colour}")
        console().print(heading, safe(each.found, one_line=True), sep="", soft_wrap=True)
        if each.mend:
            console().print(safe(f"    → {each.mend}", one_line=True), soft_wrap=True)
    raise typer.Exit(any(each.state == "problem" for each in findings))
