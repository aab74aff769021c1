"""A full export and its increments."""

import json
import re

import pytest

from tests.support.process import ServerProcess
from tests.support.terminal import failure, run


@pytest.fixture
def exports(local_server, tmp_path):
    """`full` holds a secret, which `first` retracts. `second` follows that, and `both` follows `full`."""

    def export(name, after=0):
        done = run(tmp_path, "export", str(tmp_path / name), f"--database={local_server.database}", f"--after={after}")
        return int(re.search(r"--after (\d+)", done.stderr)[1])

    local_server.do("post_message", "ben", id="m1", room="ops", text="the secret")
    full = export("full")
    local_server.do("retract_message", message="m1")
    first = export("first", full)
    local_server.do("post_message", "ben", id="m2", room="ops", text="later")
    export("second", first)
    export("both", full)
    return lambda database, *names: run(
        tmp_path, "restore", *(str(tmp_path / name) for name in names), f"--database={database}"
    )


@pytest.mark.parametrize(
    "names", [("second", "full", "first"), ("full", "first", "both")], ids=["in any order", "overlapping"]
)
def test_they_restore_as_one_with_erasures_honoured(exports, postgres_database, tmp_path, names):
    assert exports(postgres_database, *names).returncode == 0

    assert "the secret" not in run(tmp_path, "export", "-", f"--database={postgres_database}").stdout
    assert run(tmp_path, "verify", f"--database={postgres_database}").returncode == 0
    (tmp_path / "restored").mkdir()
    with ServerProcess(postgres_database, tmp_path / "restored") as restored:
        assert [each["text"] for each in restored.get("/v1/rooms/ops/messages")["items"]] == ["later", ""]


def test_a_gap_or_another_ledger_s_increment_is_refused_and_no_increment_replaces_a_full_export(
    exports, local_server, tmp_path
):
    database = tmp_path / "new.db"
    assert "a full export must come first" in failure(exports(database, "first"))
    assert "the files before it end at" in failure(exports(database, "full", "second"))

    heading, _, rest = (tmp_path / "first").read_text().partition("\n")
    (tmp_path / "foreign").write_text(json.dumps(json.loads(heading) | {"follows": 1}) + "\n" + rest)
    assert "is not an increment of the files before it" in failure(exports(database, "full", "foreign"))

    again = ["export", str(tmp_path / "full"), f"--database={local_server.database}"]
    assert "holds events that this increment would not" in failure(run(tmp_path, *again, "--after=3"))
    assert "The log ends at position" in failure(run(tmp_path, "export", "-", again[2], "--after=9999"))
