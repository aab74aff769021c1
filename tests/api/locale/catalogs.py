"""Brings the catalogs in line with the source: `make phrases`, or `make phrases NEW=fr` to begin a language."""

import ast
import sys
from pathlib import Path

import jinja2
from babel.messages import Catalog
from babel.messages.pofile import read_po, write_po

from api.locale import CATALOGS

ROOT = Path(__file__).parents[3]
# Which argument holds the phrase.
_MARKERS = {"Words": 0, "Phrase": 0, "Failure": 0, "_invalid": 0, "Refusal": 1, "require": 1, "PydanticCustomError": 1}


def _in_python(path):
    for call in (node for node in ast.walk(ast.parse(path.read_bytes())) if isinstance(node, ast.Call)):
        name, given = ast.unparse(call.func), [getattr(each, "value", None) for each in call.args]
        if name == "Words.within" and isinstance(given[1], str):
            yield given[1], given[0]
        elif name in _MARKERS and isinstance(phrase := given[_MARKERS[name]], str):
            yield phrase, None


def _in_template(path):
    for call in jinja2.Environment().parse(path.read_text("utf-8")).find_all(jinja2.nodes.Call):
        match getattr(call.node, "name", None), [getattr(each, "value", None) for each in call.args]:
            case ("t", [phrase]):
                yield phrase, None
            case ("t_within", [context, phrase]):
                yield phrase, context


def phrases():
    """Each phrase and its context, with the first file that has it."""
    found = {}
    for path in sorted(path for package in ("api", "ledger", "projections") for path in (ROOT / package).rglob("*")):
        # Settings are the operator's, and their errors name variables.
        if path.suffix in (".py", ".html") and path.name != "push_settings.py":
            for key in (_in_python if path.suffix == ".py" else _in_template)(path):
                found.setdefault(key, path.relative_to(ROOT).as_posix())
    return found


def translations(path):
    with path.open("rb") as file:
        return {(each.id, each.context): each.string for each in read_po(file) if each.id}


def save(path, known):
    catalog = Catalog(path.stem)
    for (phrase, context), file in phrases().items():
        catalog.add(phrase, known.get((phrase, context), ""), [(file, None)], context=context).flags.clear()
    with path.open("wb") as file:
        write_po(file, catalog, width=0, omit_header=True, include_lineno=False)


if __name__ == "__main__":
    for each in {*CATALOGS.values(), *(ROOT / "api/locale" / f"{new}.po" for new in sys.argv[1:])}:
        save(each, translations(each) if each.exists() else {})
