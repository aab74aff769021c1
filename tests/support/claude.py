"""Real Claude Code in a project folder of a test's own."""

import json
import re
import shlex
import subprocess
import threading
from contextlib import ExitStack

from tests.support.anthropic import ScriptedModel, claude_program, use
from tests.support.forked import run_attention
from tests.support.isolation import agent_environment
from tests.support.process import ATTENTION, eventually
from tests.support.tmux import Terminal

QUESTION = {
    "question": "Which colour?",
    "header": "Colour",
    "multiSelect": False,
    "options": [{"label": "Red", "description": "warm"}, {"label": "蓝色", "description": "cool"}],
}
UNTIL_RELEASED = "touch begun; until test -e released; do sleep 0.1; done; touch made"


def write_plan(request):
    """The model's reply in plan mode. Claude Code asks about a plan only once its file is written."""
    return use(
        "Write", file_path=re.search(r"/[^ \"]*/plans/[\w-]+\.md", json.dumps(request))[0], content="Paint the shed."
    )


def hook(*arguments, **settings):
    return [{"hooks": [{"type": "command", "command": shlex.join([ATTENTION, "hook", *arguments]), **settings}]}]


class Conversation:
    """One that stays open between turns, as a window does, and is typed into through standard input."""

    def __init__(self, process):
        self.process, self.messages = process, []
        threading.Thread(target=lambda: self.messages.extend(map(json.loads, process.stdout)), daemon=True).start()

    def send(self, **message):
        self.process.stdin.write(json.dumps(message) + "\n")
        self.process.stdin.flush()

    def type(self, text):
        self.send(type="user", message={"role": "user", "content": text})

    def wait_for(self, type, count=1):
        return eventually(lambda: [each for each in self.messages if each["type"] == type][count - 1 :], 60)[0]

    def allow_at_the_window(self):
        id = self.wait_for("control_request")["request_id"]
        answer = {"subtype": "success", "request_id": id, "response": {"behavior": "allow"}}
        self.send(type="control_response", response=answer)


class Project(ExitStack):
    def __init__(self, home):
        super().__init__()
        self.home, self.folder = home, home / "my project"
        self.folder.mkdir()
        self.model = self.enter_context(ScriptedModel())
        self.env = agent_environment(home, **self.model.variables)

    def install(self, **hooks):
        (self.folder / ".claude").mkdir()
        (self.folder / ".claude/settings.local.json").write_text(json.dumps({"hooks": hooks}))

    def start(self, *arguments, stdin=subprocess.DEVNULL, **variables):
        command, env = [claude_program(), *arguments], self.env | variables
        process = subprocess.Popen(command, cwd=self.folder, env=env, stdin=stdin, stdout=subprocess.PIPE, text=True)
        self.enter_context(process)
        self.callback(process.kill)
        return process

    def ask_once(self, *arguments, **variables):
        """`claude -p`. Pass it to `result_of`."""
        return self.start("-p", "go", "--output-format", "json", *arguments, **variables)

    def open_window(self, *arguments, **variables):
        streams = ["--input-format", "stream-json", "--output-format", "stream-json", "--verbose"]
        # The bell keeps out of `claude -p` and SDK programs, which it knows by this variable.
        variables = {"CLAUDE_CODE_ENTRYPOINT": "test-window", **variables}
        prompts = ["--permission-prompt-tool", "stdio"]
        return Conversation(self.start(*streams, *prompts, *arguments, stdin=subprocess.PIPE, **variables))

    def open_terminal(self, *arguments):
        """The terminal interface, for someone who has trusted the folder and accepted the key before."""
        known = {
            "hasCompletedOnboarding": True,
            "projects": {str(self.folder): {"hasTrustDialogAccepted": True}},
            "customApiKeyResponses": {"approved": [self.env["ANTHROPIC_API_KEY"]]},
        }
        (self.home / ".claude.json").write_text(json.dumps(known))
        terminal = Terminal(["env", claude_program(), *arguments], self.home, self.folder, self.env)
        self.callback(terminal.close)
        terminal.wait_for("for shortcuts")
        return terminal

    def attention(self, *arguments, **variables):
        """As its user would run it here: with no URL and no token."""
        return run_attention(arguments, self.env | variables, cwd=self.folder)

    def has(self, name):
        return (self.folder / name).exists()


def result_of(process):
    return json.loads(process.communicate(timeout=90)[0])
