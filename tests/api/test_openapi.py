"""The OpenAPI document is what a platform generates its client from."""

import json
import re

import pytest

from ledger.domain.rules.registry import RULES
from tests.support.in_process import shared_app


@pytest.fixture(scope="module")
def document():
    return shared_app().openapi()


@pytest.fixture(scope="module")
def operations(document):
    return {
        path: each for path, methods in document["paths"].items() for each in methods.values() if path[:4] == "/v1/"
    }


def named(document, content):
    (media,) = content["content"].values()
    return document["components"]["schemas"][media["schema"]["$ref"].rpartition("/")[2]]


def test_each_command_has_a_route_with_its_typed_body_and_result(document, operations):
    for name, rule in RULES.items():
        operation = operations[f"/v1/commands/{name}"]
        body, result = named(document, operation["requestBody"]), named(document, operation["responses"]["200"])

        assert operation["operationId"] == name
        assert (body["properties"].keys(), body["additionalProperties"]) == (rule.command.model_fields.keys(), False)
        assert result["properties"].keys() == rule.command.RESULT.model_fields.keys()


def test_a_batch_takes_any_command_told_apart_by_its_name(document, operations):
    entries = named(document, operations["/v1/batch"]["requestBody"])["properties"]["commands"]["items"]

    assert entries["discriminator"]["mapping"].keys() == RULES.keys()


def test_each_operation_has_a_name_a_description_a_typed_answer_problems_and_bearer_security(document, operations):
    assert document["components"]["securitySchemes"]["bearer"]["scheme"] == "bearer"
    assert len({each["operationId"] for each in operations.values()}) == len(operations)
    for path, operation in operations.items():
        responses = operation["responses"]

        assert re.fullmatch(r"[a-z_]+", operation["operationId"]), path
        assert operation.get("description"), path
        assert operation["security"] == [{"bearer": []}], path
        assert any("$ref" in media["schema"] for media in responses["200"]["content"].values()), path
        assert named(document, responses["4XX"]) == document["components"]["schemas"]["Problem"]


def test_schemas_have_names_that_serve_as_type_names_and_every_reference_resolves(document):
    names = document["components"]["schemas"].keys()

    assert [name for name in names if not re.fullmatch(r"([A-Z][a-z]+)+", name)] == []
    assert set(re.findall(r'"\$ref": "([^"]+)"', json.dumps(document))) <= {f"#/components/schemas/{n}" for n in names}


def test_every_field_has_a_type(document):
    for name, schema in document["components"]["schemas"].items():
        for field, shape in schema.get("properties", {}).items():
            assert shape.keys() & {"type", "$ref", "anyOf"}, f"{name}.{field}"


def test_a_set_command_states_no_default_that_a_generated_client_would_send(document):
    for name in ("SetAccount", "SetRoom", "SetMember", "SetAgentPolicy", "BatchedSetMember"):
        assert all("default" not in field for field in document["components"]["schemas"][name]["properties"].values())


def test_every_number_is_64_bits_wide(document):
    numbers = re.findall(r'\{[^{}]*"type": "(?:integer|number)"[^{}]*\}', json.dumps(document))

    assert len(numbers) > 100
    assert [each for each in numbers if not re.search('"format": "(int64|double)"', each)] == []
