"""Usage arrives with no import, and an import afterwards counts nothing twice."""

from tests.support.anthropic import INPUT_TOKENS, OUTPUT_TOKENS, use
from tests.support.claude import hook, result_of
from tests.support.isolation import isolated
from tests.support.process import eventually


def report(scene):
    return scene.server.get("/v1/reports/weekly")


def counts(total):
    return total["calls"], total["input"], total["output"], total["partial_calls"]


def of_calls(calls):
    return calls, calls * INPUT_TOKENS, calls * OUTPUT_TOKENS, 0


def import_all(scene, project):
    ran = scene.server.attention(
        "import", str(project.home / ".claude/projects"), token=scene.token, ATTENTION_HOME=str(project.home / "fresh")
    )
    assert ran.returncode == 0, ran.stderr


@isolated
def test_the_stop_hook_records_each_call_once(scene, project):
    project.install(Stop=hook())
    project.env |= scene.server.env(scene.token)
    project.model.will(use("Bash", command="true"))
    session = result_of(project.ask_once())["session_id"]
    eventually(lambda: counts(report(scene)["total"]) == of_calls(2))
    result_of(project.ask_once("--resume", session))
    eventually(lambda: counts(report(scene)["total"]) == of_calls(3))

    import_all(scene, project)
    assert counts(report(scene)["total"]) == of_calls(len(project.model.requests))


@isolated
def test_the_sentinel_records_each_call_once_on_the_card_that_woke_it(scene, project):
    scene.watch("--claude", env=project.env).ready()
    scene.turn_ended(scene.mention())
    project.model.will(use("mcp__attention__post_message", room="ops", text="on it"))
    scene.server.do("create_card", "ana", id="c1", room="ops", title="Paint", assignee="nova")
    eventually(lambda: counts(report(scene)["total"]) == of_calls(3))

    import_all(scene, project)
    weekly = report(scene)
    assert (counts(weekly["no_card"]), counts(weekly["cards"][0]["own"])) == (of_calls(1), of_calls(2))
    assert scene.server.get("/v1/rooms/ops/messages")["items"][0]["text"] == "on it"
