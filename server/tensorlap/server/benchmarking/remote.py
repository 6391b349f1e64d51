"""Another tensorlap server, from which `bench --server` fetches models, and to which runs and visits go."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, urlsplit

import requests

from tensorlap.bundle.own_graph import graph_files
from tensorlap.bundle.reading import MODEL_FILE, Bundle, read_bundle
from tensorlap.bundle.tfjs_model import read_tfjs_model
from tensorlap.common.errors import UserError, first_few
from tensorlap.common.terminal import stdout
from tensorlap.common.text import printable
from tensorlap.converter.sources.archive import unpack
from tensorlap.server.analysis.results import Result
from tensorlap.server.conversions.sources import Source, identify, needs_converting
from tensorlap.server.exports.output import write_output
from tensorlap.server.exports.results_file import results_file_chunks
from tensorlap.server.exports.zipping import CHUNK_BYTES, zip_chunks
from tensorlap.server.records.conversions import UNFINISHED, Conversion, ConversionRequest
from tensorlap.server.records.models import Model
from tensorlap.server.records.runs import Run
from tensorlap.server.storage.store import Store

TIMEOUT_SECONDS, POLL_SECONDS = 60, 0.5
RETRY_PAUSES, LONGEST_PAUSE = (1, 2, 4, 8), 60
WORTH_RETRYING = (429, 502, 503, 504)
MODEL_PARTS = ("saved_model.pb*", "variables/*", "assets/**/*", "config.json", "metadata.json", "model.weights.h5")


class Remote:
    def __init__(self, url: str, token: str | None, option: str = "--server") -> None:
        """`url` may be a link with its token in it. `option` is the one that gave it."""
        self._option = option
        try:
            parts = urlsplit(url.strip())
        except ValueError:
            parts = urlsplit("")
        if parts.scheme not in ("http", "https") or not parts.netloc:
            raise UserError(f"{option} must look like https://models.example.com or http://127.0.0.1:8642.")
        self.url = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"
        self._session = requests.Session()
        token = parse_qs(f"{parts.query}&{parts.fragment}").get("token", [token or ""])[0].strip()
        if not (token.isascii() and token.isprintable()):
            raise UserError("The token has characters that no token has. Copy it again.")
        if token:
            self._session.headers["Authorization"] = f"Bearer {token}"
        self._models = [Model.model_validate(each) for each in self._json("GET", "/api/models")["models"]]

    def identify(self, path: Path) -> Source | Model:
        """What is no path here may be the name or id of one of the server's models."""
        known = [model for model in self._models if model.runnable]
        source = None if path.expanduser().exists() else next((m for m in known if str(path) in (m.id, m.name)), None)
        if not (source or path.expanduser().exists()):
            raise UserError(f"{path} does not exist here, and is none of the server's models ({self._names()}).")
        found = source or identify(path)
        return next((model for model in known if isinstance(found, Bundle) and model.id == found.id), found)

    def fetch(
        self, source: Source | Model, request: ConversionRequest, store: Store, show: Callable[[str], None]
    ) -> Model:
        """Has the server convert it if need be, and puts its bundle in `store`."""
        with store.scratch() as scratch:
            model_id = source.id if isinstance(source, Model) else self._converted(source, request, scratch, show)
            show("Downloading the bundle")
            with (
                self._ask("GET", f"/api/models/{model_id}/bundle", stream=True) as answer,
                (scratch / "zip").open("wb") as file,
            ):
                try:
                    file.writelines(answer.iter_content(CHUNK_BYTES))
                except requests.RequestException as error:
                    raise self._unreachable(error) from error
            unpack(scratch / "zip", scratch / "bundle")
            return store.add_bundle(read_bundle(scratch / "bundle"))

    def deliver(self, results: Sequence[Result], store: Store) -> None:
        """Sending a run twice is harmless, so it tries again through a restart. Failing that, the runs go to a file."""
        try:
            for result in results:
                body = result.model_dump_json(include=set(Run.model_fields)).encode()
                self._ask("POST", "/api/runs", RETRY_PAUSES, data=body, headers={"Content-Type": "application/json"})
        except UserError as error:
            kept = Path(f"tensorlap-unsent-{results[0].benchmark.hex[:8]}.json")
            write_output(kept, results_file_chunks(results, store.model))
            raise UserError(f"{error} The runs are kept in {kept}, for `tensorlap import` on the server.", 1) from error
        stdout.print(printable(f"\nStored at {self.url}/benchmarks/{results[0].benchmark}"))

    def registrar(self, origins: Sequence[str]) -> Callable[[Model], str]:
        """Gives a way to get a model's address for reports. A token that does not manage is refused at once."""
        self._ask("GET", "/api/report-keys")

        def register(model: Model) -> str:
            request = {"model": model.model_dump(mode="json"), "origins": origins}
            return f"{self.url}/api/visits/{self._json('POST', '/api/report-keys', RETRY_PAUSES, json=request)['key']}"

        return register

    def _converted(self, source: Source, request: ConversionRequest, scratch: Path, show: Callable[[str], None]) -> str:
        job = self._upload(source, request, scratch, show)
        shown = None
        try:
            while job.state in UNFINISHED:
                if (step := job.message or "Waiting for the server's worker") != shown:
                    show(f"{job.request.filename}: {(shown := step)}")
                time.sleep(POLL_SECONDS)
                job = Conversion.model_validate(self._json("GET", f"/api/conversions/{job.id}", RETRY_PAUSES))
        except KeyboardInterrupt:
            with suppress(UserError):
                self._ask("POST", f"/api/conversions/{job.id}/cancel")
            raise
        if job.bundle is None:
            raise UserError(job.message or "The conversion was cancelled on the server.")
        return job.bundle

    def _upload(
        self, source: Source, request: ConversionRequest, scratch: Path, show: Callable[[str], None]
    ) -> Conversion:
        status = self._json("GET", "/api/page/status")
        if not status["manages"]:
            raise UserError(
                "Uploading needs a token that manages. Set TENSORLAP_TOKEN to one, or give the name of one of the "
                f"server's models ({self._names()})."
            )
        name, file = (source.manifest.name, source.folder) if isinstance(source, Bundle) else (source.name, source.path)
        if members := _members(source):
            with (file := scratch / "upload.zip").open("wb") as zipped:
                zipped.writelines(zip_chunks(members))
        if file.stat().st_size > status["upload_bytes"]:
            raise UserError(f"{name} is over the server's limit of {status['upload_bytes'] >> 20:,} MiB. Quantise it.")
        show(f"Uploading {name}")
        own = {"filename": f"{name}{file.suffix}"[:200]} | ({} if isinstance(source, Bundle) else {"name": name})
        options = request.model_dump(exclude_defaults=True) if needs_converting(source) else {}
        with file.open("rb") as content:
            return Conversion.model_validate(self._json("POST", "/api/conversions", params=options | own, data=content))

    def _names(self) -> str:
        return first_few([model.name for model in self._models if model.runnable]) or "it has none"

    def _json(self, method: str, path: str, pauses: Sequence[int] = (), **options: Any) -> Any:
        try:
            return self._ask(method, path, pauses, **options).json()
        except ValueError as error:
            raise UserError(f"{self.url} does not answer as tensorlap does. Check {self._option}.") from error

    def _ask(self, method: str, path: str, pauses: Sequence[int] = (), **options: Any) -> requests.Response:
        try:
            answer = self._session.request(
                method, self.url + path, timeout=TIMEOUT_SECONDS, allow_redirects=False, **options
            )
        except requests.RequestException as error:
            if not pauses:
                raise self._unreachable(error) from error
            time.sleep(pauses[0])
        else:
            if answer.status_code < 300:
                return answer
            if not (pauses and answer.status_code in WORTH_RETRYING):
                raise self._refusal(answer)
            asked = answer.headers.get("Retry-After", "")
            time.sleep(min(int(asked), LONGEST_PAUSE) if asked.isdecimal() else pauses[0])
        return self._ask(method, path, pauses[1:], **options)

    def _unreachable(self, error: requests.RequestException) -> UserError:
        if isinstance(error, requests.exceptions.SSLError):
            return UserError(f"The certificate of {self.url} is not trusted. Set REQUESTS_CA_BUNDLE to a file of it.")
        return UserError(f"{self.url} cannot be reached. Check {self._option}, and that the server is running.")

    def _refusal(self, answer: requests.Response) -> UserError:
        try:
            message = answer.json()["error"]["message"]
        except (ValueError, KeyError, TypeError):
            message = f"{answer.reason}. Check {self._option}."
        advice = " Give a token in TENSORLAP_TOKEN." if answer.status_code == 401 else ""
        return UserError(f"{self.url} answered {answer.status_code}: {message}{advice}")


def _members(source: Source) -> list[tuple[str, Path]]:
    """The files of a model that is more than one. Whatever else lies beside them stays here."""
    if isinstance(source, Bundle):
        return [(name, source.folder / name) for name in source.files]
    if source.format == "tfjs":
        model = read_tfjs_model(source.path)
        others = [*(name for group in model.groups for name in group["paths"]), *graph_files(model)]
        return [(MODEL_FILE, source.path), *((name, source.path.parent / name) for name in others)]
    patterns = MODEL_PARTS if source.path.is_dir() else ()
    files = [file for pattern in patterns for file in sorted(source.path.glob(pattern)) if file.is_file()]
    return [(f"model/{file.relative_to(source.path).as_posix()}", file) for file in files]
