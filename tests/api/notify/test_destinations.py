"""Which URLs are taken, and what each service is sent. A refusal is decided without contacting anything."""

import socket
from datetime import UTC, datetime

import pytest
from pydantic import ValidationError

from api.notify.destinations import destination
from api.notify.wording import compose
from api.server.push_settings import PushSettings
from ledger.contract.errors import Refusal
from ledger.contract.inbox import Item
from ledger.domain.rules.pushes import SendResult
from tests.support.receivers import HttpReceiver, MailReceiver


@pytest.fixture
def offline(monkeypatch):
    def fail(*_):
        pytest.fail("a check of a URL used the network")

    monkeypatch.setattr(socket, "getaddrinfo", fail)
    monkeypatch.setattr(socket.socket, "connect", fail)


@pytest.fixture(autouse=True)
def loopback_only(monkeypatch):
    """Should a release of Apprise keep a service's address elsewhere, a test fails instead of reaching the service."""
    resolve = socket.getaddrinfo

    def loopback(host, *rest, **options):
        assert host == "127.0.0.1"
        return resolve(host, *rest, **options)

    monkeypatch.setattr(socket, "getaddrinfo", loopback)


def allowing(hosts):
    return PushSettings(push_allow=hosts)


@pytest.mark.parametrize(
    ("url", "service"),
    [
        ("ntfy://topic", "ntfy"),
        ("ntfys://ntfy.sh/topic?priority=high&token=tk_abc", "ntfy"),
        ("NTFYS://NTFY.SH/topic", "ntfy"),
        ("https://ntfy.sh/topic", "ntfy"),
        ("barks://api.day.app/key?level=timeSensitive", "Bark"),
        ("https://api.day.app/key/这里改成你自己的推送内容", "Bark"),
        ("feishu://1b2c-3d4e", "Feishu"),
        ("https://open.feishu.cn/open-apis/bot/v2/hook/1b2c-3d4e", "Feishu"),
        ("https://open.larksuite.com/open-apis/bot/v2/hook/1b2c-3d4e", "Lark"),
        ("https://qyapi.weixin.qq.com/cgi-bin/webhook/send?key=1b2c-3d4e", "WeCom"),
        ("https://hooks.slack.com/services/T000/B000/abcDEF", "Slack"),
    ],
)
def test_the_hosted_services_are_allowed_by_default(offline, url, service):
    assert destination(url, PushSettings()).service.name == service
    with pytest.raises(Refusal, match="does not allow"):
        destination(url, allowing("none"))


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("ntfys://push.example/hush", "does not allow"),
        ("ntfys://ntfy.sh.push.example/hush", "does not allow"),
        ("ntfys://ntfy.sh@push.example/hush", "does not allow"),
        ("ntfys://ntfy.sh:8443/hush", "does not allow"),
        ("ntfy://localhost/hush", "does not allow"),
        ("slack://xoxb-1234-1234-hush/general", "does not allow"),
        ("mailtos://me:hush@gmail.com", "does not allow"),
        ("mailtos://me:hush@ntfy.sh?smtp=mail.example", "does not allow"),
        ("bark://api.day.app/hush", "only with encryption"),
        ("ntfys://ntfy.sh/hush?port=22", "options"),
        ("ntfys://ntfy.sh/hush?redirect=yes", "options"),
        ("ntfys://ntfy.sh/hush?verify=no", "options"),
        ("ntfys://ntfy.sh/hush?attach=https://files.example/a", "options"),
        ("ntfys://ntfy.sh/hush?ATTACH=https://files.example/a", "options"),
        ("ntfys://ntfy.sh/hush?priority=high;email=a@mail.example", "options"),
        ("slack://T0/B0/hush?template=https://files.example/a.json", "options"),
        ("slack://T0/B0/hush?%74emplate=a.json", "options"),
        ("mailtos://me:hush@mail.example?pgpprv=key.asc", "options"),
        ("mailtos://me:hush@mail.example?wkd=yes", "options"),
        ("mailtos://me:hush@mail.example?+Bcc=a@mail.example", "options"),
        ("ntfys://ntfy.sh/hush/another", "one ntfy recipient"),
        ("ntfys://ntfy.sh", "one ntfy recipient"),
        ("barks://api.day.app", "one Bark recipient"),
        ("feishu://", "one Feishu recipient"),
        ("slack://hush", "one Slack recipient"),
        *[
            (f"{scheme}://ntfy.sh/hush", "not a service")
            for scheme in ("json", "form", "apprise", "file", "syslog", "dbus", "macosx", "windows", "cups", "http")
        ],
        ("hush", "not a service"),
        ("", "not a service"),
    ],
)
def test_other_destinations_are_refused_with_the_cause_and_without_the_secret(offline, url, cause):
    with pytest.raises(Refusal, match=cause) as refusal:
        destination(url, PushSettings())
    assert "hush" not in refusal.value.detail


@pytest.mark.parametrize(
    ("hosts", "url", "allowed"),
    [
        ("push.example", "ntfys://push.example/t", True),
        ("push.example", "ntfy://push.example/t", False),
        ("push.example", "ntfys://a.push.example/t", False),
        ("push.example:8080", "ntfy://push.example:8080/t", True),
        ("push.example:8080", "ntfys://push.example/t", False),
        ("*.push.example", "ntfys://a.push.example/t", True),
        ("*.push.example", "ntfys://notpush.example/t", False),
        ("Push.Example, hosted", "ntfy://t", True),
        # These contact another host than the one that they name.
        ("push.example", "ntfys://push.example?mode=cloud", False),
        ("qq.com", "mailtos://me:pw@qq.com", False),
        ("smtp.qq.com", "mailtos://me:pw@qq.com", True),
        ("mail.example", "mailto://me:pw@mail.example:587?mode=insecure", False),
    ],
)
def test_the_list_is_matched_against_the_server_really_contacted(offline, hosts, url, allowed):
    try:
        taken = bool(destination(url, allowing(hosts)))
    except Refusal:
        taken = False
    assert taken == allowed


@pytest.mark.parametrize(
    "values",
    [
        {"push_allow": "https://push.example/"},
        {"push_allow": "*"},
        {"push_retries": "soon"},
        {"webhook_url": "https://platform.example/hush"},
        {"webhook_url": "https://platform.example/hush", "webhook_secret": "whsec_hush"},
        {"webhook_url": "platform.example/hush", "webhook_secret": "A" * 32},
    ],
)
def test_a_bad_setting_is_refused_without_quoting_it(values):
    with pytest.raises(ValidationError) as error:
        PushSettings(**values)
    assert "hush" not in str(error.value)


def send(to, agent="Nova", language="en"):
    fields = dict.fromkeys(Item.model_fields) | {"id": "pending_permission/p", "kind": "pending_permission"}
    fields |= {"reason": "tool", "agent_name": agent, "room_name": "运维", "since": datetime.now(UTC)}
    items = [Item.model_construct(**fields)]
    return to.send(compose(items, language, "https://attention.example", markup=to.service.markup))


LINK = "https://attention.example/panel/inbox?item=pending_permission%2Fp"


def test_bark_gets_the_text_and_opens_the_link(receiver):
    assert (
        send(destination(f"bark://{receiver.address}/key", allowing(receiver.address)), language="zh") == SendResult()
    )
    (push,) = receiver.received
    assert push.path == "/push"
    assert push.json == {"device_key": "key", "title": "Nova 需要你的批准", "body": f"房间：运维\n{LINK}", "url": LINK}


def test_mail_is_plain_text_and_a_name_cannot_add_a_header():
    with MailReceiver() as receiver:
        url = f"mailto://{receiver.address}?from=ledger@mail.example&to=ana@mail.example"
        assert send(destination(url, allowing(receiver.address)), "<b>N</b>\r\nBcc: eve@mail.example") == SendResult()
    (mail,) = receiver.received
    assert (mail["To"], mail["Bcc"], mail.get_content_type()) == ("ana@mail.example", None, "text/plain")
    assert mail["Subject"] == "<b>N</b> Bcc: eve@mail.example needs your approval"
    assert mail.get_content().split() == ["In", "运维", LINK]


@pytest.mark.parametrize(
    ("url", "address", "answer", "name", "text"),
    [
        ("feishu://key", "notify_url", b"{}", '<at user_id="all">[a](b)', '＜at user_id="all"＞［a］(b)'),
        ("lark://key", "webhook_url", b"{}", "<b>N\u202e</b>", "＜b＞N ＜/b＞"),
        ("wecombot://key", "api_url", b"{}", '<a href="b">N</a>', '＜a href="b"＞N＜/a＞'),
        ("slack://T0/B0/key", "webhook_url", b"ok", "<!channel> @here *N*", "&lt;!channel&gt; ＠here ＊N＊"),
    ],
)
def test_a_name_stays_text_in_a_chat_service(receiver, url, address, answer, name, text):
    """No URL can choose these services' hosts, so the built plugin is pointed at the receiver."""
    to = destination(url, PushSettings())
    assert getattr(to.plugin, address).startswith(f"https://{to.service.reaches(to.plugin).host}/")
    setattr(to.plugin, address, f"http://{receiver.address}/hook")
    receiver.answer = answer
    assert send(to, name) == SendResult()
    sent = repr(receiver.received[0].json)
    assert f"{text} needs your approval" in sent
    assert LINK in sent


def test_a_receiver_that_is_away_is_told_from_one_that_refuses():
    with HttpReceiver() as receiver:
        url, settings = f"bark://{receiver.address}/key", allowing(receiver.address)
        receiver.statuses = [400]
        assert send(destination(url, settings)) == SendResult("refused", 400)
    assert send(destination(url, settings)) == SendResult("unreachable")
