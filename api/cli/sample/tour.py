"""Serving the demo: tell its story, print the inbox, and say what to try."""

import os
import signal
import socket
import threading
from pathlib import Path

from api.cli import serving
from api.cli.inbox_view import print_inbox
from api.cli.link import print_link
from api.cli.sample import agents, story
from api.cli.shared import console, language, safe
from api.locale import Words
from ledger.client import Client, Refusal, local, reads

_INTRODUCTION = Words("A scratch ledger with made-up people and agents. You are Ana.")
_TRY = Words("Try these in another terminal:")
_FIRST = Words("first, or the commands go to your own ledger")
_STEPS = {
    "inbox --follow": Words("watch it change"),
    f"send post_reply turn={story.UNANSWERED_TURN}": Words("post the answer that Orbit never posted"),
    "approve deploy": Words("let a command run"),
    "approve theme": Words("answer a question"),
    "why --agent nova --around {time}": Words("why Nova never answered"),
    f"resolve {story.STUCK_DELIVERY} resend": Words("Nova takes it this time"),
    "status": Words("what each session is doing"),
    "stop": Words("end Orbit's running turn"),
    "report": Words("this week's tokens, by card"),
}
_SERVING = Words("Serving at {url}. Ctrl-C stops it and deletes its data.")
_KEPT = ("ATTENTION_HOME", "ATTENTION_SERVICE_TOKEN")


def serve_demo(listener: socket.socket, folder: Path) -> None:
    # Settings meant for a real ledger, such as where it pushes to, must not apply to samples.
    settings = [name for name in os.environ if name.startswith("ATTENTION_") and name not in _KEPT]
    in_the_way = [name for name in ("ATTENTION_URL", "ATTENTION_TOKEN", "ATTENTION_ACTOR") if os.environ.get(name)]
    for name in settings:
        del os.environ[name]
    token = serving.service_token(folder / "service-token")
    faults: list[Exception] = []

    def host(url: str) -> None:
        try:
            # With no patience, so that it never turns to whatever has the port once the server has stopped.
            with Client(url, token.secret, patience=0) as service:
                story.tell(service)
                _welcome(service, in_the_way)
                threading.Thread(target=agents.obey_a_stop, args=(service,), daemon=True).start()
                agents.play(service)
        except Exception as fault:
            if isinstance(fault, Refusal) and fault.code == "unavailable":
                return
            faults.append(fault)
            signal.raise_signal(signal.SIGTERM)

    def on_ready(server: local.LocalServer) -> None:
        threading.Thread(target=host, args=(server.url,), name="demo", daemon=True).start()

    serving.run(listener, str(folder / "demo.db"), token, on_ready, demo_person=story.PERSON)
    if faults:
        raise faults[0]


def _welcome(service: Client, in_the_way: list[str]) -> None:
    speech = language()
    console().print(_INTRODUCTION.say(speech), end="\n\n")
    print_inbox(service.acting_as(story.PERSON).read(reads.inbox()), story.PERSON)
    stuck_at = service.read(reads.delivery(story.STUCK_DELIVERY)).at.astimezone()
    steps = {f"attention {command}".format(time=f"{stuck_at:%H:%M}"): purpose for command, purpose in _STEPS.items()}
    if in_the_way or [server.url for server in local.running_servers()] != [service.url]:
        unset = f"unset {' '.join(in_the_way)}; " if in_the_way else ""
        steps = {f"{unset}export ATTENTION_URL={service.url}": _FIRST} | steps
    console().print(safe(f"\n{_TRY.say(speech)}", "bold"))
    for command, purpose in steps.items():
        console().print(
            safe("") + safe(f"  {command:<44}", "cyan") + safe(f"  # {purpose.say(speech)}", "dim"), soft_wrap=True
        )
    console().print()
    print_link(service, story.PERSON, expires_in=3600)
    console().print(f"\n{_SERVING.say(speech, url=service.url)}", soft_wrap=True)
