"""Every route, tried as every kind of caller."""

import hmac

import pytest

from api.web.site import _panel
from tests.api.surface.scene import ACCOUNTS, Scene
from tests.api.surface.table import COMMANDS, EVERYONE, PAGES, READS, SERVICE
from tests.support.driver import SERVICE_TOKEN
from tests.support.in_process import shared_app

NOBODIES = ("none", "bad", "revoked")


def status_for(row, caller):
    return 200 if caller in row.allowed else 404 if caller in row.hidden else 403


def attempts(row, *, read_only, checks_actor=True):
    """Each kind of caller, as its token, the actor that it names, and the status that it must get."""
    yield from ((token, None, 401) for token in NOBODIES)
    yield "read-only", None, read_only
    yield from ((caller, None, status_for(row, caller)) for caller in sorted(EVERYONE))
    yield from (("service", f"@{account}", status_for(row, account)) for account in ACCOUNTS)
    if checks_actor:
        yield "service", "@nobody", 404
        yield from (("stranger", f"@{account}", 403) for account in ("owner", "agent"))


def bearer(scene, token):
    return {} if token == "none" else {"Authorization": f"Bearer {scene.tokens[token]}"}


def alone(server, scene, name, token, body):
    return server.http.post(f"/v1/commands/{name}", json=body, headers=bearer(scene, token)).status_code


def in_a_batch(server, scene, name, token, body):
    answer = server.http.post("/v1/batch", json={"commands": [{"command": name, **body}]}, headers=bearer(scene, token))
    return answer.json()["results"][0]["status"] if answer.status_code == 200 else answer.status_code


def session(server, scene, token):
    """What the panel's own pages send. A session is an account token in a cookie."""
    cookie = {} if token == "none" else {"Cookie": f"attention-session-{server.port}={scene.tokens[token]}"}
    key = hmac.digest(SERVICE_TOKEN.encode(), scene.tokens.get(token, "").encode(), "sha256").hex()
    return {"X-Attention-Panel": "1", "X-Attention-Key": key, **cookie}


def from_the_panel(server, scene, name, token, body):
    return server.http.post(f"/panel/do/{name}", json=body, headers=session(server, scene, token)).status_code


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_is_run_only_by_those_entitled(served, name):
    row, scene, wrong = COMMANDS[name], Scene(served), []
    # The ways in part before any database is reached, so one database is enough for the other two.
    for send in [alone] if "://" in served.database else [alone, in_a_batch, from_the_panel]:
        for token, actor, usual in attempts(row, read_only=403):
            expected = 401 if send is from_the_panel and token == "service" else usual
            status = send(served, scene, name, token, scene.fill(row.given | ({"actor": actor} if actor else {})))
            if status != expected:
                wrong.append(f"{send.__name__}, {token} as {actor}: {status}, not {expected}")
            if status == 200:
                scene = Scene(served)
    assert wrong == []


@pytest.mark.parametrize("path", READS)
def test_a_read_is_answered_only_to_those_entitled(served, path):
    row, scene, wrong = READS[path], Scene(served), []
    url = scene.fill(path.format(id=row.id))
    for token, actor, expected in attempts(row, read_only=status_for(row, "owner"), checks_actor=path != "/v1/panel"):
        query = scene.fill(row.given | ({"actor": actor} if actor else {}))
        with served.http.stream("GET", url, params=query, headers=bearer(scene, token)) as answer:
            # A route for the service alone refuses any actor, without looking for it.
            if answer.status_code != (403 if actor and row.allowed == SERVICE else expected):
                wrong.append(f"{token} as {actor}: {answer.status_code}, not {expected}")
            elif row.listed and answer.status_code == 200:
                reader = actor[1:] if actor else token.replace("read-only", "owner")
                if (found := f'"{scene.fill(row.listed)}"' in answer.read().decode()) != (reader in row.shown):
                    wrong.append(f"{token} as {actor}: {'shown' if found else 'not shown'} {row.listed}")
    assert wrong == []


@pytest.mark.parametrize("path", PAGES)
def test_a_page_shows_only_what_its_visitor_may_see(served, path):
    row, scene, wrong = PAGES[path], Scene(served), []
    for token in (*NOBODIES, "service", "read-only", *ACCOUNTS):
        visitor = token.replace("read-only", "owner")
        expected = status_for(row, visitor) if visitor in ACCOUNTS else 401
        options = {"params": scene.fill(row.given), "headers": session(served, scene, token)}
        with served.http.stream("GET", f"/panel{path}", **options) as answer:
            if (200 if answer.is_success else answer.status_code) != expected:
                wrong.append(f"{token}: {answer.status_code}, not {expected}")
            elif row.listed and (scene.fill(row.listed) in answer.read().decode()) != (visitor in row.shown):
                wrong.append(f"{token}: wrongly shown or not shown {row.listed}")
    assert wrong == []


def test_only_a_link_signs_in_and_only_a_session_signs_out(served):
    scene = Scene(served)

    def post(path, token, **body):
        return served.http.post(f"/panel{path}", json=body, headers=session(served, scene, token))

    for token in ("none", "service", "owner"):
        assert [post(path, token, secret="made-up").status_code for path in ("/whose-link", "/sign-in")] == [404, 404]
    assert post("/whose-link", "none", secret=scene.fill("LINK")).json() == {"name": scene.fill("@owner")}
    assert [post("/sign-out", token).status_code for token in (*NOBODIES, "service")] == [401] * 4
    assert "attention-session" not in post("/preferences", "none", theme="dark").headers["set-cookie"]
    served.http.cookies.clear()


def test_mcp_takes_only_accounts_tokens(served):
    scene, body = Scene(served), {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
    expected = {**dict.fromkeys(NOBODIES, 401), **dict.fromkeys(["read-only", *ACCOUNTS], 200), "service": 403}
    assert {t: served.http.post("/mcp", json=body, headers=bearer(scene, t)).status_code for t in expected} == expected


@pytest.mark.parametrize("path", ["/healthz", "/openapi.json", "/panel/sign-in"])
def test_a_public_route_needs_no_token_and_names_nobody(served, path):
    scene, answer = Scene(served), served.http.get(path)
    assert (answer.status_code, scene.prefix in answer.text) == (200, False)


@pytest.mark.parametrize("path", ["/", "/panel", "/panel/"])
def test_the_front_door_only_leads_to_the_inbox(served, path):
    assert served.http.get(path).next_request.url.path == "/panel/inbox"


def test_the_table_holds_every_route():
    app = shared_app()
    described = {(method, path) for path, item in app.openapi()["paths"].items() for method in item}
    commands = {("post", f"/v1/commands/{name}") for name in COMMANDS}
    assert described == commands | {("get", path) for path in READS} | {
        ("post", "/v1/batch"),
        ("post", "/v1/rules/try"),
        ("get", "/healthz"),
    }
    others = {route.path for route in app.routes if hasattr(route, "path")} - {path for _, path in described}
    assert others == {"/v1/commands/{name}", "/mcp", "/openapi.json", "/", "/panel", "/panel/"}
    panel = {(method, path) for path, item in _panel(app).openapi()["paths"].items() for method in item}
    posts = {
        ("post", path)
        for path in ("/do/{name}", "/whose-link", "/sign-in", "/sign-out", "/end-session", "/preferences")
    }
    assert panel == posts | {("get", path) for path in (*PAGES, "/sign-in")}
