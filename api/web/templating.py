"""Rendering templates. Every value is escaped, and has its hidden characters spelt out, unless it is marked safe."""

import hashlib
import json
import zlib
from datetime import datetime
from decimal import Decimal
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import urlencode
from zoneinfo import ZoneInfo

from babel import Locale, dates, numbers
from jinja2 import Environment, PackageLoader, StrictUndefined, pass_context
from jinja2.runtime import Context
from markupsafe import Markup, escape

from api.audit.spans import span
from api.locale import LANGUAGES, Language, Words, requests, standing_rules, verdicts
from api.locale.kinds import KINDS
from api.locale.refusals import FIELDS
from api.reports import figures, time_spent
from api.visible import visible
from api.web import phrases
from api.web.markup import marked, plan
from ledger.contract.values import as_time

_HUES = 8


def _finalize(value: object) -> object:
    return visible(value) if type(value) is str else value


def _link(page: str, **query: object) -> str:
    given = urlencode({name: value for name, value in query.items() if value not in (None, "")})
    return f"{page}?{given}" if given else page


@cache
def _static(name: str) -> str:
    """Named by its content, so that a browser may keep it for good."""
    content = Path(__file__).with_name("static").joinpath(name).read_bytes()
    return f"static/{name}?v={hashlib.sha256(content).hexdigest()[:10]}"


def _attribute(value: object) -> Markup:
    """A value that the script must send back exactly, whatever characters it has."""
    return escape(json.dumps(value))


class _Formats:
    """Numbers and times as one language writes them. They are marked safe, since some hold a special space."""

    def __init__(self, language: Language) -> None:
        self.locale = Locale.parse(language)
        self._day = Words("MMM d").say(language)

    @pass_context
    def moment(self, context: Context, at: datetime | float, clock: str = "HH:mm") -> Markup:
        local = (at if isinstance(at, datetime) else as_time(at)).astimezone(context["zone"])
        return escape(dates.format_datetime(local, f"{self._day} {clock}".strip(), locale=self.locale))

    def day(self, at: Any, pattern: str = "") -> Markup:
        return escape(dates.format_date(at, pattern or self._day, self.locale))

    def number(self, value: float) -> Markup:
        return escape(numbers.format_decimal(value, locale=self.locale))

    def compact(self, value: float) -> Markup:
        return escape(numbers.format_compact_decimal(value, locale=self.locale, fraction_digits=1))


@cache
def _environment(language: Language) -> Environment:
    environment = Environment(
        loader=PackageLoader("api.web"),
        autoescape=True,
        finalize=_finalize,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    formats = _Formats(language)
    environment.globals |= {
        "language": language,
        "t": lambda english, **values: Words(english).say(language, **values),
        "t_within": lambda context, english: Words.within(context, english).say(language),
        "languages": [(each, Words("English").say(each)) for each in LANGUAGES],
        "kinds": KINDS,
        "labels": FIELDS,
        "phrases": phrases,
        "permission_words": requests,
        "verdict_words": verdicts,
        "rule_words": standing_rules,
        "time_spent": time_spent,
        "figures": figures,
        "link": _link,
        "static": _static,
    }
    environment.filters |= {
        "say": lambda words, **values: words.say(language, **values),
        "money": lambda totals: figures.money(totals, language),
        "dollars": lambda amount: figures.dollars(Decimal(amount)),
        "span": lambda seconds: span(seconds, language),
        "marked": marked,
        "plan": plan,
        "json": _attribute,
        "prose": lambda text: text.replace("\r\n", "\n"),
        "hue": lambda id: zlib.crc32(id.encode()) % _HUES,
        "iso": lambda at: (at if isinstance(at, datetime) else as_time(at)).isoformat(timespec="seconds"),
        **{each.__name__: each for each in (formats.moment, formats.day, formats.number, formats.compact)},
    }
    return environment


def render(template: str, language: Language, zone: ZoneInfo, values: dict[str, Any]) -> str:
    return _environment(language).get_template(template).render(values, zone=zone)
