"""`attention link` and `attention sign-out`, as people run them."""

import json

import segno

from tests.support.process import ServerProcess


def test_the_link_uses_the_servers_public_address_and_its_qr_code_holds_it(tmp_path):
    public = {"ATTENTION_PUBLIC_URL": "https://attention.example/ledger/"}
    with ServerProcess(str(tmp_path / "ledger.db"), tmp_path, **public) as server:
        _, url, *code = server.given_a_team().attention("link", "ana").stdout.splitlines()
        address, _, secret = url.strip().partition("#")
        assert address == "https://attention.example/ledger/panel/sign-in"
        dark = [[int(cell in marks) for cell in line] for line in code for marks in (" ▄", " ▀")]
        assert dark[:-1] == [list(row) for row in segno.make_qr(url.strip(), error="l").matrix_iter(border=2)]
        assert server.do("redeem_sign_in_link", secret=secret)["account"] == "ana"
        assert secret not in server.log.read_text()


def test_signing_out_ends_a_printed_link(team):
    url = json.loads(team.server.attention("link", team.ana, "--json").stdout)["url"]
    assert url.startswith(f"{team.server.url}/panel/sign-in#")
    assert team.server.attention("sign-out", team.ana).returncode == 0
    assert team.server.refused("redeem_sign_in_link", secret=url.partition("#")[2]) == "not_found"


def test_an_agent_gets_no_link(team):
    result = team.server.attention("link", team.nova)
    assert (result.returncode, result.stdout) == (1, "")
    assert "the panel is for people" in result.stderr
