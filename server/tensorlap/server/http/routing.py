"""Routes whose type annotations both validate requests and make the OpenAPI document.

A view's `query` and `body` parameters are pydantic models; any other parameter is part of the path. openapi.py
makes the document.

flask-openapi3 and spectree do much the same, but would change the API's answers. Both read a body that is not JSON as
an empty one, where we answer 415 or name the fault in it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

from flask import Blueprint, request
from pydantic import BaseModel, TypeAdapter, ValidationError
from werkzeug import Response
from werkzeug.exceptions import NotFound

from tensorlap.server.http.access import Access, require
from tensorlap.server.http.errors import ApiError, invalid

View = TypeVar("View", bound=Callable[..., Any])
JSON = "application/json"


@dataclass(frozen=True)
class Route:
    method: str
    path: str
    view: Callable[..., Any]
    access: Access
    statuses: tuple[int, ...]
    takes: str | None  # the media type of a body that the view reads itself
    gives: tuple[str, ...]  # those of an answer that is no model
    hints: dict[str, Any]

    @property
    def answer(self) -> type[BaseModel] | None:
        """The model that the view returns, alone or with a status."""
        returned = self.hints["return"]
        returned = get_args(returned)[0] if get_origin(returned) is tuple else returned
        return returned if issubclass(returned, BaseModel) else None

    def __call__(self, **segments: str) -> Response:
        require(self.access)
        try:
            arguments = {name: TypeAdapter(self.hints[name]).validate_python(text) for name, text in segments.items()}
        except ValidationError as error:
            raise NotFound from error
        if "query" in self.hints:
            try:
                arguments["query"] = self.hints["query"].model_validate(self._query())
            except ValidationError as error:
                raise invalid(400, "query", error) from error
        if "body" in self.hints:
            arguments["body"] = read_body(self.hints["body"])
        result = self.view(**arguments)
        if result is None:
            return Response(status=self.statuses[0])
        if isinstance(result, Response):
            return result
        answer, status = result if isinstance(result, tuple) else (result, self.statuses[0])
        return Response(answer.model_dump_json(), status, mimetype=JSON)

    def _query(self) -> dict[str, str | list[str]]:
        lists = {
            name for name, field in self.hints["query"].model_fields.items() if get_origin(field.annotation) is list
        }
        return {
            name: request.args.getlist(name) if name in lists else text for name, text in request.args.items() if text
        }


def read_body(model: type[BaseModel]) -> Any:
    if request.mimetype != JSON:
        raise ApiError(415, "not_json", f"Send JSON, with the header Content-Type: {JSON}.")
    try:
        # Strictly, so that true or "1" never passes for a number.
        return model.model_validate_json(request.get_data().removeprefix(b"\xef\xbb\xbf"), strict=True)
    except ValidationError as error:
        raise invalid(400, "body", error) from error


class Api:
    def __init__(self) -> None:
        self.blueprint = Blueprint("api", __name__)
        self.routes: list[Route] = []

    def route(
        self,
        method: str,
        path: str,
        access: Access,
        statuses: tuple[int, ...] = (200,),
        takes: str | None = None,
        gives: tuple[str, ...] = (),
    ) -> Callable[[View], View]:
        def register(view: View) -> View:
            route = Route(method, path, view, access, statuses, takes, gives, get_type_hints(view, include_extras=True))
            self.routes.append(route)
            rule = path.replace("{", "<").replace("}", ">")
            self.blueprint.add_url_rule(rule, view.__name__, route.__call__, methods=[method])
            return view

        return register


api = Api()
