"""Turning a channel's URL into an Apprise plugin, if the operator allows where it leads, and sending with it.

Importing this loads Apprise, which is slow. No message here quotes a URL.
"""

import logging
import re
import sys
import threading
from http import HTTPStatus
from importlib import import_module
from smtplib import SMTPResponseException
from typing import Any, NamedTuple

import apprise
from requests.adapters import HTTPAdapter

from api.notify.retry_after import seconds_in
from api.notify.services import SERVICES, Service, as_apprise_url, service_of
from api.notify.wording import Message
from api.server.push_settings import HOST, Endpoint, PushSettings
from ledger.contract.errors import Refusal
from ledger.domain.rules.pushes import SendResult
from ledger.phrase import Phrase

_ASSET = apprise.AppriseAsset(app_id="Attention", app_desc="Attention ledger", http_redirects=False)
_FIXED = {"format": "text", "redirect": False, "include_image": False, "include_footer": False, "cto": 10, "rto": 10}


class _Attempt(threading.local):
    """Apprise says only that a send failed. This keeps the last HTTP status, and the last error that Apprise caught."""

    status: int | None = None
    retry_after: float | None = None
    error: BaseException | None = None

    def filter(self, record: logging.LogRecord) -> bool:
        """Apprise logs from within its `except` blocks. Its words hold topics and tokens, so they go no further."""
        self.error = sys.exception()
        return False


_ATTEMPT = _Attempt()
_build_response = HTTPAdapter.build_response


def _note_status(adapter: HTTPAdapter, request: Any, answer: Any) -> Any:
    _ATTEMPT.status, _ATTEMPT.retry_after = answer.status, seconds_in(answer.headers.get("retry-after"))
    return _build_response(adapter, request, answer)


# Apprise takes no session or hook, and nothing else here sends with `requests`.
HTTPAdapter.build_response = _note_status  # type: ignore[method-assign, assignment]
logging.getLogger("apprise").addFilter(_ATTEMPT)
logging.getLogger("apprise").setLevel(logging.WARNING)
# Its warning about a malformed answer quotes the request's URL.
logging.getLogger("urllib3").setLevel(logging.ERROR)


class Destination(NamedTuple):
    service: Service
    plugin: Any

    def send(self, message: Message) -> SendResult:
        """Blocks until the service answers."""
        if hasattr(self.plugin, "click"):
            self.plugin.click = message.link
        body = f"{message.body}\n{message.link}" if message.link else message.body
        _ATTEMPT.status = _ATTEMPT.error = _ATTEMPT.retry_after = None
        if self.plugin.notify(title=message.title, body=body, body_format=apprise.NotifyFormat.TEXT):
            return SendResult()
        match _ATTEMPT.error:
            case SMTPResponseException(smtp_code=code):
                return SendResult("refused", code)
            case OSError() if _ATTEMPT.status is None:
                return SendResult("unreachable")
        return SendResult(
            "refused", None if _ATTEMPT.status == HTTPStatus.OK else _ATTEMPT.status, _ATTEMPT.retry_after
        )


def _invalid(problem: str, /, **values: object) -> Refusal:
    return Refusal("invalid", "url: {problem}", problem=Phrase(problem, **values))


def _build(service: Service, url: str) -> Any:
    module, _, name = service.plugin.partition(".")
    kind = getattr(import_module(f"apprise.plugins.{module}"), name)
    malformed = _invalid(
        "not a URL for one {name} recipient. It should look like {example}", name=service.name, example=service.example
    )
    try:
        parsed = kind.parse_url(url)
        options = set(parsed["qsd"])
    except Exception:
        raise malformed from None
    # Before the plugin is built, since building is what opens a template or a key file.
    if not options <= set(service.options):
        taken = f"only the options {', '.join(service.options)}" if service.options else "no options"
        raise _invalid("{name} takes {taken} here. Leave out any other.", name=service.name, taken=taken)
    try:
        plugin = kind(**parsed | _FIXED, asset=_ASSET)
    except Exception:
        raise malformed from None
    if len(service.recipients(plugin)) != 1 or not re.fullmatch(HOST, service.reaches(plugin).host.lower()):
        raise malformed
    return plugin


def destination(url: str, settings: PushSettings) -> Destination:
    """Raises a Refusal that names the cure. It contacts nothing."""
    service = service_of(url)
    if service is None:
        schemes = ", ".join(f"{each.schemes[-1]}:// ({each.name})" for each in SERVICES)
        raise _invalid("not a service that pushes can go to. Use one of {schemes}.", schemes=schemes)
    plugin = _build(service, as_apprise_url(url))
    host, port, tls = service.reaches(plugin)
    if settings.allows(Endpoint(host.lower(), port, tls)):
        return Destination(service, plugin)
    if not tls and settings.allows(Endpoint(host.lower(), 443, True)):
        raise _invalid(
            "this server is allowed only with encryption. Begin the URL with {schemes}://", schemes=service.schemes[-1]
        )
    raise _invalid(
        "the operator does not allow pushes to this {name} server. Ask them to add its host, and its port"
        " unless that is the usual encrypted one, to ATTENTION_PUSH_ALLOW.",
        name=service.name,
    )
