"""A private HTTPS address for a local port, from Tailscale."""

import json
import shutil
import subprocess
from urllib.parse import urlsplit

from api.cli.failures import Failure

_ON_A_MAC = "/Applications/Tailscale.app/Contents/MacOS/Tailscale"
_TIME_TO_ANSWER = 30


def program() -> str | None:
    return shutil.which("tailscale") or shutil.which(_ON_A_MAC)


def _ask(*command: str) -> str:
    try:
        ran = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=_TIME_TO_ANSWER)
    except subprocess.TimeoutExpired:
        raise Failure("Tailscale does not answer. Check it, or give an address with --address.") from None
    if ran.returncode:
        raise Failure("Tailscale said: {said}", said=" ".join((ran.stderr or ran.stdout).split())[:500])
    return ran.stdout


def serve(tailscale: str, ledger_url: str) -> str:
    """Only the devices of the user's own network reach it. It takes the ledger's port, and leaves 443 to others."""
    status, port = json.loads(_ask(tailscale, "status", "--json")), urlsplit(ledger_url).port
    if status.get("BackendState") != "Running":
        raise Failure("Tailscale is not connected. Run `tailscale up`, or give an address with --address.")
    if not status.get("CertDomains"):
        raise Failure("Turn on HTTPS certificates on the DNS page of Tailscale's admin console, and run this again.")
    _ask(tailscale, "serve", "--bg", f"--https={port}", ledger_url)
    return f"https://{status['CertDomains'][0]}:{port}"
