"""Routes whose type annotations both validate requests and make the OpenAPI document.

A view's `query` and `body` parameters are pydantic models; any other parameter is part of the path.
"""

import inspect
import re
from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

from flask import Blueprint, Response, request
from pydantic import BaseModel, TypeAdapter, ValidationError
from pydantic.json_schema import JsonSchemaMode, models_json_schema
from werkzeug.exceptions import NotFound

from tensorlap.server.http.errors import ApiError, ErrorBody, invalid

View = TypeVar("View", bound=Callable[..., Any])
JSON = "application/json"


@dataclass(frozen=True)
class Route:
    method: str
    path: str
    view: Callable[..., Any]
    statuses: tuple[int, ...]
    hints: dict[str, Any]

    @property
    def answer(self) -> type[BaseModel] | None:
        """The model that the view returns, alone or with a status."""
        returned = self.hints["return"]
        returned = get_args(returned)[0] if get_origin(returned) is tuple else returned
        return returned if issubclass(returned, BaseModel) else None

    def __call__(self, **segments: str) -> Response:
        try:
            arguments = {name: TypeAdapter(self.hints[name]).validate_python(text) for name, text in segments.items()}
        except ValidationError as error:
            raise NotFound from error
        if "query" in self.hints:
            try:
                arguments["query"] = self.hints["query"].model_validate({k: v for k, v in request.args.items() if v})
            except ValidationError as error:
                raise invalid(400, "query", error) from error
        if "body" in self.hints:
            arguments["body"] = read_body(self.hints["body"])
        result = self.view(**arguments)
        if isinstance(result, Response):
            return result
        answer, status = result if isinstance(result, tuple) else (result, self.statuses[0])
        return Response(answer.model_dump_json(), status, mimetype=JSON)


def read_body(model: type[BaseModel]) -> Any:
    if request.mimetype != JSON:
        raise ApiError(415, "not_json", f"Send JSON, with the header Content-Type: {JSON}.")
    try:
        return model.model_validate_json(request.get_data().removeprefix(b"\xef\xbb\xbf"))
    except ValidationError as error:
        raise invalid(400, "body", error) from error


class Api:
    def __init__(self) -> None:
        self.blueprint = Blueprint("api", __name__)
        self._routes: list[Route] = []

    def route(self, method: str, path: str, statuses: tuple[int, ...] = (200,)) -> Callable[[View], View]:
        def register(view: View) -> View:
            route = Route(method, path, view, statuses, get_type_hints(view, include_extras=True))
            self._routes.append(route)
            rule = path.replace("{", "<").replace("}", ">")
            self.blueprint.add_url_rule(rule, view.__name__, route.__call__, methods=[method])
            return view

        return register

    def document(self) -> dict[str, Any]:
        # One mode for requests and answers, so that each model appears once.
        mode: JsonSchemaMode = "serialization"
        models = [ErrorBody, *(m for route in self._routes for m in (route.hints.get("body"), route.answer) if m)]
        references, schemas = models_json_schema(
            [(model, mode) for model in dict.fromkeys(models)], ref_template="#/components/schemas/{model}"
        )

        def content(model: type[BaseModel] | None) -> dict[str, Any]:
            return {"content": {JSON: {"schema": references[model, mode]}} if model else {"*/*": {}}}

        paths: dict[str, dict[str, Any]] = {}
        for route in self._routes:
            operation = paths.setdefault(route.path, {})[route.method.lower()] = {
                "operationId": route.view.__name__,
                "summary": inspect.getdoc(route.view),
                "parameters": _parameters(route),
                "responses": {
                    str(status): {"description": "Success", **content(route.answer)} for status in route.statuses
                }
                | {"default": {"description": "An error", **content(ErrorBody)}},
            }
            if "body" in route.hints:
                operation["requestBody"] = {"required": True, **content(route.hints["body"])}
        return {
            "openapi": "3.1.0",
            "info": {"title": "tensorlap", "version": version("tensorlap")},
            "paths": paths,
            "components": {"schemas": schemas["$defs"]},
        }


def _parameters(route: Route) -> list[dict[str, Any]]:
    in_path = [
        {"name": name, "in": "path", "required": True, "schema": TypeAdapter(route.hints[name]).json_schema()}
        for name in re.findall(r"\{(\w+)\}", route.path)
    ]
    query = route.hints["query"].model_json_schema() if "query" in route.hints else {"properties": {}}
    return in_path + [
        {"name": name, "in": "query", "required": name in query.get("required", ()), "schema": schema}
        for name, schema in query["properties"].items()
    ]
