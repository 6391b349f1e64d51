import re
from collections.abc import Iterable
from pathlib import Path

from werkzeug import Response

from tensorlap.common.record import Record
from tensorlap.server.exports.zipping import Content, zip_chunks
from tensorlap.server.http.context import context
from tensorlap.server.http.errors import ApiError
from tensorlap.server.http.routing import api
from tensorlap.server.records.fields import BundleId
from tensorlap.server.records.models import Model
from tensorlap.server.shipping.package import Choices, package_of


class ModelList(Record):
    models: list[Model]


@api.route("GET", "/api/models", "run")
def list_models() -> ModelList:
    """Every version of every model, newest first. A bundle's files are under /bundles/{id}/."""
    return ModelList(models=context().store.models())


@api.route("GET", "/api/models/{model_id}", "run")
def get_model(model_id: BundleId) -> Model:
    """One version of a model, with the converter's report in its manifest."""
    if (model := context().store.model(model_id)) is None:
        raise _unknown(model_id)
    return model


@api.route("GET", "/api/models/{model_id}/bundle", "run", gives=("application/zip",))
def download_bundle(model_id: BundleId) -> Response:
    """Its bundle, as a zip."""
    model = runnable_model(model_id)
    return _zipped(model, "", context().store.files.listing(model.id))


@api.route("GET", "/api/models/{model_id}/package", "run", gives=("application/zip",))
def download_package(model_id: BundleId) -> Response:
    """What `tensorlap ship` would write for it, as a zip. It holds none of the user's samples."""
    model = runnable_model(model_id)
    package = package_of(model, context().store.bundle_folder(model.id), Choices())
    members = [(f"{package.name}/{name}", x if isinstance(x, Path) else [x]) for name, x in package.files.items()]
    return _zipped(model, "-shipped", members)


def _zipped(model: Model, suffix: str, members: Iterable[tuple[str, Content]]) -> Response:
    # Only these letters mean nothing special in a header or a file's name.
    filename = f"{re.sub(r'[^A-Za-z0-9_-]+', '_', model.name)}-{model.id[:8]}{suffix}.zip"
    headers = {"Content-Disposition": f"attachment; filename={filename}"}
    return Response(zip_chunks(members), mimetype="application/zip", headers=headers)


@api.route("DELETE", "/api/models/{model_id}", "manage", statuses=(204,))
def delete_model(model_id: BundleId) -> None:
    """Delete one version of a model, with its files and all its runs."""
    if not context().store.delete_model(model_id):
        raise _unknown(model_id)


def runnable_model(model_id: str) -> Model:
    if not (model := get_model(model_id)).runnable:
        raise ApiError(404, "not_found", f"This server has no files of the model {model_id}. Upload it.")
    return model


def _unknown(model_id: str) -> ApiError:
    return ApiError(404, "not_found", f"This server has no model {model_id}. Check the link.")
