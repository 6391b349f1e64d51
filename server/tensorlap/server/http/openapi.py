"""The OpenAPI document, made from the routes' type annotations."""

import inspect
import re
from collections.abc import Iterable
from importlib.metadata import version
from typing import Any

from pydantic import BaseModel, TypeAdapter
from pydantic.json_schema import JsonSchemaMode, models_json_schema

from tensorlap.server.http.errors import ErrorBody
from tensorlap.server.http.routing import JSON, Api, Route

Json = dict[str, Any]

SECURITY = {
    "token": {"type": "http", "scheme": "bearer", "description": "Either kind. On plain loopback none is needed."},
    "manage": {"type": "http", "scheme": "bearer", "description": "A token that manages."},
}
REQUIREMENTS: dict[str, list[Json]] = {"anyone": [], "run": [{"token": []}, {}], "manage": [{"manage": []}]}
INPUT = "Input"


def document(api: Api) -> Json:
    bodies = [route.hints["body"] for route in api.routes if "body" in route.hints]
    answers = [ErrorBody, *bodies, *filter(None, (route.answer for route in api.routes))]
    paths: dict[str, Json] = {}
    for route in api.routes:
        paths.setdefault(route.path, {})[route.method.lower()] = _operation(route)
    return {
        "openapi": "3.1.0",
        "info": {"title": "tensorlap", "version": version("tensorlap")},
        "paths": paths,
        "components": {
            # An answer has every field, where a request may leave out those with defaults.
            "schemas": _schemas(answers, "serialization", "") | _schemas(bodies, "validation", INPUT),
            "securitySchemes": SECURITY,
        },
    }


def _schemas(models: Iterable[type[BaseModel]], mode: JsonSchemaMode, suffix: str) -> Json:
    template = f"#/components/schemas/{{model}}{suffix}"
    _, found = models_json_schema([(model, mode) for model in dict.fromkeys(models)], ref_template=template)
    return {name + suffix: schema for name, schema in found["$defs"].items()}


def _content(model: type[BaseModel], suffix: str = "") -> Json:
    return {JSON: {"schema": {"$ref": f"#/components/schemas/{model.__name__}{suffix}"}}}


def _operation(route: Route) -> Json:
    content = _content(route.answer) if route.answer else {media_type: {} for media_type in route.gives}
    success = {"description": "Success", **({"content": content} if content else {})}
    operation: Json = {
        "operationId": route.view.__name__,
        "summary": inspect.getdoc(route.view),
        "security": REQUIREMENTS[route.access],
        "parameters": _parameters(route),
        "responses": dict.fromkeys(map(str, route.statuses), success)
        | {"default": {"description": "An error", "content": _content(ErrorBody)}},
    }
    if "body" in route.hints:
        operation["requestBody"] = {"required": True, "content": _content(route.hints["body"], INPUT)}
    elif route.takes:
        file = {"type": "string", "format": "binary", "minLength": 1}
        operation["requestBody"] = {"required": True, "content": {route.takes: {"schema": file}}}
    return operation


def _parameters(route: Route) -> list[Json]:
    in_path = [
        {"name": name, "in": "path", "required": True, "schema": TypeAdapter(route.hints[name]).json_schema()}
        for name in re.findall(r"\{(\w+)\}", route.path)
    ]
    query = route.hints["query"].model_json_schema() if "query" in route.hints else {"properties": {}}
    return in_path + [
        {
            "name": name,
            "in": "query",
            "required": name in query.get("required", ()),
            "allowEmptyValue": True,
            "schema": _without_null(schema),
        }
        for name, schema in query["properties"].items()
    ]


def _without_null(schema: Json) -> Json:
    """A query has no null: a parameter is left out, or left empty."""
    if "anyOf" not in schema:
        return schema
    return {key: value for key, value in schema.items() if key not in ("anyOf", "default")} | dict(schema["anyOf"][0])
