"""The services that a channel may name, and what is known of each without loading Apprise.

Apprise knows many more, and among them some that run programs, write files, or fetch what their URL names. Only those
listed here are ever built, and only with the options listed here.
"""

import re
from collections.abc import Callable, Sized
from typing import Any, NamedTuple

from api.server.push_settings import Endpoint


class Service(NamedTuple):
    """`reaches` gives the server that a built plugin will contact, and `markup` the characters that its plain
    messages do not leave as text."""

    name: str
    schemes: tuple[str, ...]
    plugin: str
    example: str
    reaches: Callable[[Any], Endpoint]
    options: tuple[str, ...] = ()
    markup: str = ""
    recipients: Callable[[Any], Sized] = lambda plugin: [plugin]


def _own_server(plugin: Any) -> Endpoint:
    return Endpoint(plugin.host, plugin.port or (443 if plugin.secure else 80), plugin.secure)


def _at(url: str) -> Endpoint:
    return Endpoint(url.split("/")[2], 443, True)


def _fixed_server(plugin: Any) -> Endpoint:
    return _at(plugin.notify_url)


def _ntfy_server(plugin: Any) -> Endpoint:
    return _at(plugin.cloud_notify_url) if plugin.mode == "cloud" else _own_server(plugin)


def _slack_server(plugin: Any) -> Endpoint:
    return _at(plugin.api_url if plugin.mode == "bot" else plugin.webhook_url)


def _mail_server(plugin: Any) -> Endpoint:
    return Endpoint(plugin.smtp_host, plugin.port, plugin.secure_mode != "insecure")


SERVICES = (
    Service(
        "ntfy",
        ("ntfy", "ntfys"),
        "ntfy.NotifyNtfy",
        "ntfys://ntfy.sh/TOPIC",
        _ntfy_server,
        ("priority", "xtags", "token", "auth", "mode"),
        recipients=lambda plugin: plugin.topics,
    ),
    Service(
        "Bark",
        ("bark", "barks"),
        "bark.NotifyBark",
        "barks://api.day.app/KEY",
        _own_server,
        ("sound", "level", "volume", "call", "group", "key"),
        recipients=lambda plugin: plugin.targets,
    ),
    Service("Feishu", ("feishu",), "feishu.NotifyFeishu", "feishu://TOKEN", _fixed_server, markup="<>[]"),
    Service("Lark", ("lark",), "lark.NotifyLark", "lark://TOKEN", _fixed_server, markup="<>[]"),
    Service("WeCom", ("wecombot",), "wecombot.NotifyWeComBot", "wecombot://KEY", _fixed_server, markup="<>"),
    Service(
        "Slack",
        ("slack",),
        "slack.NotifySlack",
        "slack://T…/B…/TOKEN",
        _slack_server,
        markup="*~`@",
        recipients=lambda plugin: plugin.channels,
    ),
    Service(
        "mail",
        ("mailto", "mailtos"),
        "email.NotifyEmail",
        "mailtos://USER:PASSWORD@example.com?to=you@example.com",
        _mail_server,
        ("to", "from", "smtp", "mode", "user", "pass"),
        recipients=lambda plugin: plugin.targets,
    ),
)
_BY_SCHEME = {scheme: service for service in SERVICES for scheme in service.schemes}

# The addresses that the services' own apps offer to copy. Bark's ends in a sample message.
_AS_COPIED = (
    (r"https://ntfy\.sh/([\w-]+)/?(\?.*)?", r"ntfys://ntfy.sh/\1\2"),
    (r"https://api\.day\.app/([\w-]+)(?:/[^?]*)?(\?.*)?", r"barks://api.day.app/\1\2"),
    (r"https://open\.feishu\.cn/open-apis/bot/v2/hook/([\w-]+)/?", r"feishu://\1"),
    (r"https://open\.larksuite\.com/open-apis/bot/v2/hook/([\w-]+)/?", r"lark://\1"),
    (r"https://qyapi\.weixin\.qq\.com/cgi-bin/webhook/send\?key=([\w-]+)", r"wecombot://\1"),
    (r"https://hooks\.slack\.com/services/(\w+/\w+/\w+)/?", r"slack://\1"),
)


def as_apprise_url(url: str) -> str:
    return next((match.expand(form) for copied, form in _AS_COPIED if (match := re.fullmatch(copied, url))), url)


def service_of(url: str) -> Service | None:
    scheme, found, _ = as_apprise_url(url).partition("://")
    return _BY_SCHEME.get(scheme.lower()) if found else None
