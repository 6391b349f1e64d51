"""Get a source into the store, converting it in a child process: the server never imports TensorFlow."""

import hashlib
import json
import subprocess
import sys
from collections.abc import Callable, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Literal

import tensorlap.converter
from tensorlap.converter.adoption import adopt
from tensorlap.converter.bundle import Bundle, bundle_folder, read_bundle
from tensorlap.converter.errors import UserError, gist
from tensorlap.converter.job import Job
from tensorlap.converter.load.detect import ModelFile, detect
from tensorlap.converter.manifest import Engine
from tensorlap.converter.tfjs_model import read_tfjs_model
from tensorlap.server.models import Model
from tensorlap.server.storage.store import Store

Announce = Callable[[str], None]
Source = Bundle | ModelFile


def identify(path: Path) -> Source:
    """Quick, so that every source can be checked before any is converted."""
    folder = bundle_folder(path.expanduser())
    if folder:
        return read_bundle(folder)
    source = detect(path)
    if source.format == "tfjs":
        read_tfjs_model(source.path)
    return source


def needs_converting(source: Source) -> bool:
    return isinstance(source, ModelFile) and source.format != "tfjs"


def add_source(
    store: Store,
    source: Source,
    announce: Announce,
    verbose: bool = False,
    engine: Engine = "tensorlap",
    intermediates: bool = False,
) -> Model:
    if isinstance(source, Bundle):
        return store.add_bundle(source)
    if not needs_converting(source):
        with store.scratch() as scratch:
            return store.add_bundle(read_bundle(adopt(source, Job(scratch)).path))
    options = {"engine": engine, "intermediates": intermediates and engine == "tensorlap"}
    fingerprint = _fingerprint(source, options)
    if unchanged := store.converted(fingerprint):
        return unchanged
    with store.scratch() as scratch:
        child = Child("model", str(source.path), scratch / "bundle", verbose, options)
        return store.add_bundle(child.finish(lambda step: announce(f"{source.name}: {step}")), fingerprint=fingerprint)


class Child:
    def __init__(
        self, kind: Literal["model", "demo"], source: str, out: Path, verbose: bool, options: Mapping[str, object]
    ) -> None:
        self._out = out
        self._log = out.with_name("log")
        # -P keeps a keras.py in the user's folder from being imported in place of Keras.
        command = [sys.executable, "-P", "-m", "tensorlap.converter.child", kind, source, str(out)]
        with self._log.open("wb") as log:
            self._process = subprocess.Popen(
                [*command, json.dumps({**options, "verbose": verbose})],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=None if verbose else log,
            )

    def finish(self, announce: Announce) -> Bundle:
        with self._process as process:
            try:
                for message in map(json.loads, process.stdout or ()):
                    if "error" in message:
                        raise UserError(message["error"], message["status"])
                    announce(message["step"])
                status = process.wait()
            finally:
                self.stop()
        if status:
            last_words = self._log.read_text(errors="replace").strip().rpartition("\n")[2][:300]
            cause = "was killed, perhaps for lack of memory" if status < 0 else f"stopped: {last_words or status}"
            raise UserError(f"The converter {cause}. Run the command again with --verbose to see more.", 1)
        return read_bundle(self._out)

    def stop(self) -> None:
        self._process.kill()


def _fingerprint(source: ModelFile, options: Mapping[str, object]) -> str:
    """Changes with the model's bytes or name, and with anything that could convert it differently."""
    digest = hashlib.sha256(ascii((source.name, options, version("tensorflow"), version("keras"))).encode())
    converter = Path(tensorlap.converter.__file__).parent
    files = sorted(source.path.rglob("*")) if source.path.is_dir() else [source.path]
    try:
        for path in [*sorted(converter.rglob("*.py")), *files]:
            if path.is_file():
                with path.open("rb") as file:
                    digest.update(hashlib.file_digest(file, "sha256").digest())
    except OSError as error:
        raise UserError(f"{error.filename} cannot be read: {gist(error)}. Check its permissions.") from error
    return digest.hexdigest()
