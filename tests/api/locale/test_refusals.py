import copy

import pytest
from pydantic import ValidationError

from api.locale.refusals import in_words
from ledger.contract.agents import SetAgentPolicy
from ledger.contract.errors import Refusal, not_found


def test_a_refusal_keeps_its_english_detail_and_adds_the_readers_language(ledger):
    english = ledger.fetch("/v1/cards/{c}", "ana").json()
    ledger.http.headers["Accept-Language"] = "zh-CN,zh;q=0.9"
    chinese = ledger.fetch("/v1/cards/none", "ana").json()

    assert "message" not in english
    assert chinese["detail"].startswith("There is no card 'none'")
    assert "卡片" in chinese["message"]
    assert "none" in chinese["message"]


@pytest.mark.parametrize(("language", "label"), [("en", "Deliveries a day: "), ("zh", "每")])
def test_a_field_is_named_by_its_label(language, label):
    with pytest.raises(ValidationError) as error:
        SetAgentPolicy(agent="nova", daily_deliveries=-1)
    said = in_words(Refusal.from_validation(error.value.errors()), language)
    assert said.startswith(label)
    assert "daily_deliveries" not in said


def test_braces_in_a_users_text_stay_text():
    refusal = not_found("card", "{id}{0}")
    assert "{id}{0}" in in_words(refusal, "zh")
    assert copy.deepcopy(refusal.detail) == refusal.detail
