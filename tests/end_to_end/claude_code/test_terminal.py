"""Claude Code's real terminal interface under tmux, in a project that `attention init` has set up."""

import json
import re

from playwright.sync_api import sync_playwright

from tests.api.web.browser import find_chromium, launch, open_row, press
from tests.support.anthropic import use
from tests.support.claude import UNTIL_RELEASED
from tests.support.isolation import isolated
from tests.support.needs import need
from tests.support.postgres import free_port
from tests.support.process import eventually
from tests.support.terminal import background, failure

PROMPT = "Do you want to proceed?"
SUBAGENTS_PROMPT = "from the general-purpose agent"


def replies(terminal):
    """The subagent and its parent share one model. The parent asks only once the subagent's prompt is on screen."""

    def reply(request):
        if "the subtask" in json.dumps(request["messages"][0]):
            return use("Bash", command="touch by-subagent")
        terminal.wait_for(SUBAGENTS_PROMPT)
        return use("Bash", command="touch approved")

    return use("Agent", description="Help", prompt="the subtask", subagent_type="general-purpose"), reply, reply


def printed(project, *arguments):
    ran = project.attention(*arguments)
    assert ran.returncode == 0, ran.stderr
    return ran.stdout


@isolated
def test_from_init_to_an_approval_in_the_panel_with_a_subagents_prompt_on_screen(project):
    need(find_chromium(), "Chromium")
    project.env["ATTENTION_PORT"] = port = str(free_port())
    link = re.search(r"http://\S+", printed(project, "init", "--person=ana"))[0]
    project.enter_context(background(project.home, "serve", until="Serving", ATTENTION_PORT=port))
    page = launch(project.enter_context(sync_playwright())).new_page(locale="en-US")
    page.set_default_timeout(90_000)
    page.goto(link)
    page.click("#enter")
    terminal = project.open_terminal()

    project.model.will(*replies(terminal))
    terminal.type("delegate it")
    row = open_row(page, "touch approved")
    row.locator("textarea[name=message]").fill("but skip step 2")
    assert not project.has("approved")
    press(row, "Approve")
    eventually(lambda: "Approved by ana: but skip step 2" in project.model.heard(), 90)
    assert (project.has("approved"), project.has("by-subagent")) == (True, False)
    assert SUBAGENTS_PROMPT in terminal.screen()

    page.locator("#list .row", has_text="touch by-subagent").wait_for()
    (waiting,) = json.loads(printed(project, "inbox", "--json", "--kind=pending_permission"))["items"]
    assert "only at its own terminal" in failure(project.attention("approve", waiting["ref"]))
    terminal.press("Enter")
    eventually(lambda: "allowed at the terminal, and ran" in printed(project, "why", waiting["ref"]), 90)
    assert project.has("by-subagent")


@isolated
def test_the_record_follows_an_answer_at_the_terminal_while_the_command_still_runs(scene, project):
    ran = project.attention("init", "--room=ops", "--agent=nova", "--person=ana", **scene.server.variables)
    assert ran.returncode == 0, ran.stderr
    terminal = project.open_terminal()

    def answer_at_the_terminal(key, recorded):
        request = scene.asked()["id"]
        terminal.wait_for(PROMPT)
        terminal.press(key)
        eventually(lambda: scene.server.get(f"/v1/permissions/{request}")["terminal_answer"] == recorded)
        return request

    project.model.will(use("Bash", command=UNTIL_RELEASED), use("Bash", command="touch refused"))
    wake = scene.mention()
    request = answer_at_the_terminal("Enter", "allowed")
    assert not project.has("made")
    assert "allowed at the terminal, and ran" in failure(scene.server.attention("deny", request, "--as=ana"))
    assert f"{request} was allowed at the terminal, and ran" in json.dumps(scene.server.get(f"/v1/wakes/{wake}/why"))

    (project.folder / "released").touch()
    answer_at_the_terminal("Escape", "answered")
    assert (project.has("made"), project.has("refused")) == (True, False)
