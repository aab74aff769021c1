import json
import re
import shlex

import httpx2

from ledger.contract.inbox import ITEM_KINDS
from tests.support.process import eventually
from tests.support.terminal import background, failure, run, url_in


def demo(home, **variables):
    (home / "tmp").mkdir()
    return background(home, "demo", until="Serving at", TMPDIR=str(home / "tmp"), **variables)


def read(home, *arguments, **variables):
    return json.loads(run(home, "get", *arguments, **variables).stdout)


def test_it_shows_each_kind_of_item_and_leaves_nothing_behind(tmp_path):
    with demo(tmp_path) as running:
        items = read(tmp_path, "inbox")["items"]
        assert {item["kind"] for item in items} == set(ITEM_KINDS) - {"weekly_report"}
        assert all(item["ref"] in running.printed() for item in items)
        stuck = read(tmp_path, "deliveries/release-notes")
        assert [stuck[field] for field in ("agent", "report", "reason")] == ["nova", "accepted", "not_consumed"]
        link = re.search(r"^  (http\S+)$", running.printed(), re.MULTILINE).group(1)
        assert httpx2.get(link, trust_env=False).status_code == 200
    assert running.returncode == 0
    assert [path.name for path in tmp_path.rglob("*") if path.is_file() and not path.name.startswith("output")] == []
    assert "No ledger is running" in failure(run(tmp_path, "inbox"))


def test_what_it_says_to_try_works_and_the_sample_agents_react(tmp_path):
    with demo(tmp_path, TZ="Asia/Shanghai") as running:
        steps = [shlex.split(line) for line in re.findall(r"^  attention (.*?) +#", running.printed(), re.MULTILINE)]
        printed = {}
        for step in steps:
            if "--follow" not in step:
                result = run(tmp_path, *step, *(["-a", "深色"] if "theme" in step else []), TZ="Asia/Shanghai")
                assert result.returncode == 0, result.stderr
                printed[step[0]] = result.stdout
        assert "live_reply" in printed["why"]
        assert "started no turn" in printed["why"]
        assert "Write the migration" in printed["report"]
        eventually(lambda: {wake["state"] for wake in read(tmp_path, "wakes", "agent=nova")["items"]} == {"consumed"})
        eventually(lambda: "深色" in read(tmp_path, "rooms/design/messages")["items"][0]["text"])


def test_it_takes_nothing_from_a_real_ledger(tmp_path):
    database = str(tmp_path / "real.db")
    with (
        background(tmp_path, "serve", "--port", "0", until="Serving", ATTENTION_DATABASE=database),
        demo(tmp_path, ATTENTION_DATABASE=database) as running,
    ):
        assert read(tmp_path, "rooms")["items"] == []
        url = url_in(running.printed())
        assert f"export ATTENTION_URL={url}" in running.printed()
        assert len(read(tmp_path, "rooms", ATTENTION_URL=url)["items"]) == 3
