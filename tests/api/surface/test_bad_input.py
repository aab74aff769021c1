"""Schemathesis against the OpenAPI document. Set FUZZ_EXAMPLES and FUZZ_SEED for a longer or another run.

Made-up ids find nothing, so each request is also sent with a scene's ids and a rightful caller, to reach the rules.
"""

import os
from functools import cache

import pytest
import requests
import schemathesis
from hypothesis import HealthCheck, Phase, given, seed, settings
from schemathesis import GenerationMode
from schemathesis.specs.openapi.checks import content_type_conformance, response_schema_conformance

from tests.api.surface.scene import Scene
from tests.api.surface.table import COMMANDS, READS, SERVICE, Row
from tests.support.in_process import shared_app

EXAMPLES, SEED = int(os.environ.get("FUZZ_EXAMPLES", 8)), int(os.environ.get("FUZZ_SEED", 1))
# Reads first: the badge stream reads every person's badge, and the commands leave thousands of people behind.
ROWS = {
    **READS,
    **{f"/v1/commands/{name}": row for name, row in COMMANDS.items()},
    "/v1/batch": Row({"commands": []}, SERVICE),
    "/healthz": Row({}, SERVICE),
}
# Made-up values of these would only be refused as not found, or make the test wait.
LEFT_OUT = {
    "actor",
    "room",
    "agent",
    "card",
    "parent",
    "delivery",
    "turn",
    "window",
    "epoch",
    "assignee",
    "cursor",
    "wait",
}


@cache
def operations():
    document = schemathesis.openapi.from_dict(shared_app().openapi())
    return {path: next(iter(document[path].values())) for path in ROWS}


@cache
def cases(path):
    """Valid requests and invalid ones. Making them is the slow part, so both databases get the same."""
    operation, made = operations()[path], []
    for mode in GenerationMode if operation.body or operation.query else [GenerationMode.POSITIVE]:

        @seed(SEED)
        @settings(
            max_examples=EXAMPLES,
            deadline=None,
            database=None,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        )
        @given(operation.as_strategy(generation_mode=mode))
        def collect(case):
            made.append(case)

        collect()
    return made


def aimed(fields, row):
    """The generated fields, but with a scene's things in place of made-up ones."""
    real = {name: value for name, value in row.given.items() if "@" in str(value) or name in ("epoch", "revision")}
    return {name: value for name, value in fields.items() if name not in LEFT_OUT}, real


@pytest.mark.parametrize("path", ROWS)
def test_no_request_gets_a_server_error_or_an_undescribed_answer(served, path):
    row, scene = ROWS[path], Scene(served)
    reads = operations()[path].method.lower() == "get"

    def send(case, caller, **changes):
        request = case.as_transport_kwargs(base_url=served.url) | changes
        request["headers"] = {**request["headers"], "Authorization": f"Bearer {scene.tokens[caller]}"}
        with http.request(**request, stream=True, timeout=90) as answer:
            assert answer.status_code < 500, (request, served.log.read_text()[-3000:])
            if not answer.headers["content-type"].startswith("text/event-stream"):
                case.validate_response(answer, checks=[content_type_conformance, response_schema_conformance])
            return answer.status_code

    def send_rightfully(case, generated, real):
        nonlocal scene
        fields, url = generated | scene.fill(real), served.url + scene.fill(path.format(id=row.id))
        status = send(case, min(row.allowed), url=url, **{"params" if reads else "json": fields})
        if status == 200 and not reads:
            scene = Scene(served)
        return status

    with requests.Session() as http:
        http.trust_env = False
        assert send_rightfully(operations()[path].Case(path_parameters={"id": "-"}), {}, row.given) == 200
        for case in cases(path):
            send(case, "service")
            if isinstance(fields := dict(case.query or {}) if reads else case.body, dict):
                send_rightfully(case, *aimed(fields, row))
