"""Get a source into the store, converting it in a child process: the server never imports TensorFlow."""

import hashlib
from collections.abc import Mapping, Sequence
from importlib import resources
from importlib.metadata import version
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from tensorlap.bundle.manifest import Engine
from tensorlap.bundle.names import Encoding
from tensorlap.bundle.reading import Bundle, bundle_folder, read_bundle
from tensorlap.bundle.tfjs_model import digest_of, read_tfjs_model
from tensorlap.common.errors import UserError, summary_of
from tensorlap.common.progress import Announce
from tensorlap.converter.options import ConvertOptions, SampleOptions
from tensorlap.converter.sources.detect import detect
from tensorlap.converter.sources.model_file import ModelFile
from tensorlap.converter.sources.table import importer_for, prepare
from tensorlap.server.conversions.child import Child
from tensorlap.server.records.conversions import ConversionRequest
from tensorlap.server.records.models import Model
from tensorlap.server.storage.store import Store

Source = Bundle | ModelFile

MEANT_WHEN_FALSE = ("max_accuracy_loss", "optimize", "state")  # each is given only if the user asked for it


def identify(path: Path) -> Source:
    """Quick, so that every source can be checked before any is converted."""
    folder = bundle_folder(path.expanduser())
    if folder:
        return read_bundle(folder)
    source = detect(path)
    if source.format == "tfjs":
        read_tfjs_model(source.path)
    prepare(source)
    return source


def needs_converting(source: Source | Model) -> bool:
    return isinstance(source, ModelFile) and source.format != "tfjs"


def check_wanted(conversion: Mapping[str, Any], sources: Sequence[Source | Model]) -> None:
    if conversion and not any(map(needs_converting, sources)):
        raise UserError("The options of convert are for a model that is yet to be converted. Give its source.")


def conversion_request(
    signature: str | None,
    shapes: list[str] | None,
    quantize: Encoding | None,
    intermediates: bool,
    samples: SampleOptions,
) -> ConversionRequest:
    try:
        request = ConversionRequest(
            signature=signature,
            shape=shapes or [],
            quantize=quantize,
            intermediates=intermediates,
            task=samples.task,
            task_output=samples.task_output,
            activation=samples.activation,
        )
    except ValidationError as error:
        raise UserError(f"--{error.errors()[0]['loc'][0]} must be one line of at most 200 characters.") from error
    request.options()
    return request


def options_for(request: ConversionRequest, engine: Engine) -> dict[str, Any]:
    """The official package keeps no intermediate values."""
    return request.options() | ({} if engine == "tensorlap" else {"engine": engine, "intermediates": False})


def sample_options(samples: SampleOptions) -> dict[str, Any]:
    """For `convert` in a child, of samples that are all files."""
    given = [[name, str(path)] for name, path in samples.given]
    options = vars(samples) | {"given": None, "samples": given, "labels": samples.labels and str(samples.labels)}
    return {name: value for name, value in options.items() if value}


def add_source(
    store: Store, source: Source, announce: Announce, verbose: bool = False, options: Mapping[str, Any] | None = None
) -> Model:
    """`options` are for `convert`, if the source needs that."""
    if isinstance(source, Bundle):
        return store.add_bundle(source)
    if not needs_converting(source):
        from tensorlap.converter.targets.tfjs.adoption import (
            adopt,  # brings NumPy, which an idle server is smaller without
        )

        with store.scratch() as scratch:
            return store.add_bundle(read_bundle(adopt(source, ConvertOptions(scratch)).path))
    options = {name: value for name, value in (options or {}).items() if value or name in MEANT_WHEN_FALSE}
    # Samples, labels and modules are files too, which may have changed.
    fingerprint = None if options.keys() & {"samples", "labels", "imports"} else _fingerprint(source, options)
    if unchanged := fingerprint and store.converted(fingerprint):
        return unchanged
    with store.scratch() as scratch:
        child = Child("model", str(source.path), scratch / "bundle", verbose, options)
        return store.add_bundle(child.finish(lambda step: announce(f"{source.name}: {step}")), fingerprint=fingerprint)


def _fingerprint(source: ModelFile, options: Mapping[str, object]) -> str:
    """Changes with the model's bytes or name, and with anything that could convert it differently."""
    digest = hashlib.sha256(ascii((source.name, options, version("tensorflow"), version("keras"))).encode())
    packages = [Path(str(resources.files(f"tensorlap.{name}"))) for name in ("bundle", "common", "converter")]
    files = importer_for(source).files(source) if source.format != "archive" else [source.path]
    try:
        for path in [*(path for package in packages for path in sorted(package.rglob("*.py"))), *files]:
            if path.is_file():
                digest.update(digest_of(path))
    except OSError as error:
        raise UserError(f"{error.filename} cannot be read: {summary_of(error)}. Check its permissions.") from error
    return digest.hexdigest()
