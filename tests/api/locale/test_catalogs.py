from string import Formatter

import pytest

from api.locale import CATALOGS
from api.locale.kinds import KINDS
from ledger.contract.inbox import ITEM_KINDS, Counts
from tests.api.locale.catalogs import ROOT, phrases, translations


def placeholders(text):
    return {name for _, name, _, _ in Formatter().parse(text) if name}


@pytest.mark.parametrize("language", CATALOGS)
def test_every_phrase_is_translated_and_uses_only_its_own_values(language):
    translated = translations(CATALOGS[language])

    assert translated.keys() == phrases().keys(), "run `make phrases`"
    assert [key for key, text in translated.items() if not text] == []
    assert [key for key, text in translated.items() if not placeholders(text) <= placeholders(key[0])] == []


def test_every_kind_has_its_words_its_count_and_its_template():
    templates = sorted(path.stem for path in (ROOT / "api/web/templates/items").iterdir())

    assert (tuple(KINDS), tuple(Counts.model_fields), templates) == (ITEM_KINDS, ITEM_KINDS, sorted(ITEM_KINDS))
