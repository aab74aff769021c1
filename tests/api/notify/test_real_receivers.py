"""Pushes to a real ntfy server, and to a mail server with TLS and a login, on loopback."""

import email
import email.policy
import json
import ssl
from types import SimpleNamespace

import httpx2
import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from tests.support.npm import from_conda_forge
from tests.support.postgres import free_port
from tests.support.process import ServerProcess, environment, eventually
from tests.support.tls import certify, listening


def ledger_that_trusts(folder, port):
    certify(folder)
    trust = dict.fromkeys(("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"), str(folder / "ca.pem"))
    settings = {"ATTENTION_PUSH_ALLOW": f"127.0.0.1:{port} localhost:{port}", "ATTENTION_PUSH_MERGE": "0"}
    return ServerProcess(str(folder / "l.db"), folder, ATTENTION_PUBLIC_URL="https://a.example", **trust, **settings)


def ask_through(server, url):
    """Gives the push's end."""
    server.given_a_team()
    server.do("add_channel", "ana", id="c", url=url, language="zh")
    server.do("request_permission", "nova", id="p1", room="ops", tool="Bash", input={"command": "echo s3cret"})

    def ended():
        push = server.get("/v1/channels", "ana")["items"][0]["last_push"]
        return push and (push["state"] == "sent" or push["cause"]) and push

    return eventually(ended)


def test_ntfy_gets_a_title_and_a_link_over_https(tmp_path):
    ntfy, port, pem = from_conda_forge("ntfy", "ntfy"), free_port(), tmp_path / "server.pem"
    serve = [ntfy, "serve", f"--listen-http=127.0.0.1:{free_port()}", f"--listen-https=127.0.0.1:{port}"]
    serve += ["--key-file", pem, "--cert-file", pem]
    with ledger_that_trusts(tmp_path, port) as server, listening(serve, port, env=environment(tmp_path)):
        assert ask_through(server, f"ntfys://127.0.0.1:{port}/topic")["state"] == "sent"
        trust = ssl.create_default_context(cafile=tmp_path / "ca.pem")
        kept = eventually(lambda: httpx2.get(f"https://127.0.0.1:{port}/topic/json?poll=1", verify=trust).text)

    push = json.loads(kept)
    assert (push["title"].startswith("Nova"), push["title"].isascii(), "s3cret" in kept) == (True, False, False)
    assert push["click"] == "https://a.example/panel/inbox?item=pending_permission%2Fp1"


@pytest.mark.parametrize(("mode", "password"), [("starttls", "right"), ("ssl", "right"), ("starttls", "wrong")])
def test_mail_goes_out_over_tls_with_a_login(tmp_path, mode, password):
    port, mails = free_port(), []

    async def keep(server, session, envelope):
        mails.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 OK"

    with ledger_that_trusts(tmp_path, port) as server:
        tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        tls.load_cert_chain(tmp_path / "server.pem")
        starttls = {"tls_context": tls, "require_starttls": True}
        mail_server = Controller(
            SimpleNamespace(handle_DATA=keep),
            "127.0.0.1",
            port,
            server_hostname="localhost",
            auth_required=True,
            authenticator=lambda *given: AuthResult(success=given[-1].password == b"right", handled=False),
            **starttls if mode == "starttls" else {"ssl_context": tls, "auth_require_tls": False},
        )
        mail_server.start()
        try:
            addresses = "from=ledger@example.com&to=ana@example.com"
            push = ask_through(server, f"mailtos://ana:{password}@127.0.0.1:{port}?mode={mode}&{addresses}")
        finally:
            mail_server.stop()

    if password == "wrong":
        assert (push["cause"], mails) == ("refused", [])
    else:
        assert (push["state"], [each["subject"].startswith("Nova") for each in mails]) == ("sent", [True])
