"""The platform guide, followed by a Go program whose client is generated with the guide's own command."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from tests.support.driver import SERVICE_TOKEN
from tests.support.needs import need
from tests.support.npm import CACHE, from_conda_forge
from tests.support.process import ServerProcess

GUIDE = Path(__file__).parents[2] / "docs/platform.md"


def test_a_generated_go_client_lives_through_the_guide(sqlite_database, tmp_path):
    need(shutil.which("java"), "Java, for openapi-generator")
    go = from_conda_forge("go-nocgo", "go")
    generator, *arguments = shlex.split(
        re.search(r"^openapi-generator-cli .*?[^\\]$", GUIDE.read_text("utf-8"), re.M | re.S)[0].replace("\\\n", "")
    )
    shutil.copy(Path(__file__).with_name("go") / "guide.go", tmp_path)
    (tmp_path / "go.mod").write_text("module guide\ngo 1.21\n")

    with ServerProcess(sqlite_database, tmp_path) as server:
        (tmp_path / "openapi.json").write_bytes(server.http.get("/openapi.json").content)
        subprocess.run(
            [Path(sys.executable).with_name(generator), *arguments], cwd=tmp_path, check=True, capture_output=True
        )
        offline = {
            "GOPROXY": "off",
            "GOTOOLCHAIN": "local",
            "GOCACHE": str(CACHE / "go-build"),
            "GOPATH": str(tmp_path / "path"),
        }
        env = os.environ | offline | {"ATTENTION_URL": server.url, "ATTENTION_TOKEN": SERVICE_TOKEN}
        ran = subprocess.run([go, "run", "."], cwd=tmp_path, env=env, capture_output=True, text=True)

    assert ran.stdout.splitlines() == [
        "history: 1 1 https://hoop.example/31?m=901 [mark_read mute_room snooze_item]",
        "delivery: Drop the staging table | Call hoop_send.",
        "answer: 903",
        "request: true true",
        "card: true cancelled",
        "badge: 7 1",
        'leaver: 404 902 ""',
        "gap: 409",
    ], ran.stderr
