"""The OpenAPI description, generated from the endpoints' parameters and the types of their answers."""

import re
from functools import cache
from importlib.metadata import version
from types import GenericAlias
from typing import Any, get_type_hints

from pydantic import ConfigDict, TypeAdapter

from whenwhere.web.endpoints import ENDPOINTS, Endpoint
from whenwhere.web.errors import Problem

_PROBLEMS = {
    "400": "A parameter is missing, unknown or invalid.",
    "401": "The token is missing or wrong.",
    "403": "The request is from another origin, or the worker needs a token and has none.",
    "404": "Nothing is stored for that person.",
    "503": "Redis cannot be read, or for recent meetings, Kafka.",
}


@cache
def description() -> dict[str, Any]:
    # Described as one tuple, so that the types share their definitions.
    types = Problem, *(get_type_hints(endpoint.answer)["return"] for endpoint in ENDPOINTS)
    shape: Any = GenericAlias(tuple, types)
    adapter = TypeAdapter(shape, config=ConfigDict(use_attribute_docstrings=True))
    together = adapter.json_schema(ref_template="#/components/schemas/{model}")
    problem, *answers = together["prefixItems"]
    return {
        "openapi": "3.1.0",
        "info": {
            "title": "whenwhere",
            "version": version("whenwhere"),
            "description": "Reads the state in Redis. Any worker answers for any person.",
        },
        "security": [{"token": []}, {}],
        "paths": {
            endpoint.path: {"get": _operation(endpoint, answer, problem)}
            for endpoint, answer in zip(ENDPOINTS, answers, strict=True)
        },
        "components": {
            "schemas": together["$defs"],
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer", "description": "WHENWHERE_WEB_TOKEN."}},
        },
    }


def _operation(endpoint: type[Endpoint], answer: Any, problem: Any) -> dict[str, Any]:
    query = endpoint.model_json_schema()
    parameters = [
        {
            "name": name,
            "in": "query",
            "required": name in query.get("required", ()),
            "description": schema.pop("description"),
            "schema": schema,
        }
        for name, schema in query["properties"].items()
    ]
    problems = {
        status: {"description": reason, "content": {"application/json": {"schema": problem}}}
        for status, reason in _PROBLEMS.items()
        if status != "404" or "user_id" in query["properties"]
    }
    success = {"description": "The answer.", "content": {endpoint.media_type(): {"schema": answer}}}
    return {
        "operationId": re.sub(r"\B(?=[A-Z])", "_", endpoint.__name__).lower(),
        "summary": query["description"],
        "parameters": parameters,
        "responses": {"200": success, **problems},
    }
