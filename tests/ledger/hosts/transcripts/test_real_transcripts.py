"""Real transcripts against their known totals. Collected only where `real_transcripts` finds some."""

import json
from collections import Counter, defaultdict
from decimal import Decimal

import pytest

from tests.support.usage import COUNTS, REPORT, real_transcripts

FOLDER = real_transcripts()
EXPECTED = json.loads((FOLDER / "totals.json").read_bytes())


def figures(totals):
    return Counter({name: Decimal(totals[name] or 0) for name in (*COUNTS, "cost_usd", "unpriced_calls")})


@pytest.mark.parametrize("name", EXPECTED)
def test_importing_twice_gives_the_known_totals(local_server, name):
    expected = EXPECTED[name]
    for options in ([], [], ["--again"]):
        result = local_server.attention("import", str(FOLDER / name), "--agent", "nova", *options)
        assert (result.returncode, result.stderr) == (0, "Passed over 1 file of other kinds.\n")

    total, by_model = Counter(), defaultdict(Counter)
    for week, totals in expected["by_week_utc"].items():
        report = local_server.get(REPORT, week=week)
        assert figures(report["total"]) == figures(totals), week
        total += figures(report["total"])
        for each in report["models"]:
            by_model[each["model"]] += figures(each["total"])
    assert by_model == {model: figures(totals) for model, totals in expected["by_model"].items()}
    assert total == figures(expected["total"])
