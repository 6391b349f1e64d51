"""The archive: all that a server holds, as a zip that is written and read a line at a time. A stored format."""

import json
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from tensorlap.bundle.reading import read_bundle
from tensorlap.common.errors import UserError, summary_of
from tensorlap.server.exports.results_file import ReceivedRun
from tensorlap.server.exports.zipping import Content, zip_chunks
from tensorlap.server.records.conversions import UNFINISHED, Conversion
from tensorlap.server.records.lab import is_listed_experiment
from tensorlap.server.records.models import Model
from tensorlap.server.records.tunings import Tuning
from tensorlap.server.records.visits import ReceivedVisit, ReportKey
from tensorlap.server.storage.store import RunFilter, Store
from tensorlap.server.storage.tokens import Token

KIND, FORMAT = "tensorlap-archive", 1
INDEX = "archive.json"
LONGEST_LINE = 2**26
WRITE_AGAIN = "Give a file written by `tensorlap export --format archive`."

Item = TypeVar("Item", bound=BaseModel)


def archive_chunks(store: Store) -> Iterator[bytes]:
    return zip_chunks(_members(store))


def holdings(store: Store) -> str:
    """So that an archive of the wrong place, or into it, is noticed."""
    counts = {"model": len(store.models()), "run": store.run_count(), "token": len(store.tokens.all())}
    return f"{store.title}: {', '.join(f'{n:,} {word}' + 's' * (n != 1) for word, n in counts.items())}"


def without_files(store: Store) -> list[str]:
    return [each.name for each in store.models() if not each.runnable]


def is_archive(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as file:
        return path.is_file() and file.read(2) == b"PK"
    return False


def import_archive(store: Store, path: Path) -> tuple[int, int]:
    """Its records go in together or not at all. Returns how many runs were new, and how many it holds."""
    try:
        with zipfile.ZipFile(path) as archive:
            _check_index(archive, path)
            listed = map(json.loads, _lines_of(archive, "models"))
            models = [Model.model_validate(each) for each in listed if not is_listed_experiment(each)]
            for model in models:
                _add_files(store, archive, model)
            with store.database.writing() as connection:
                for model in models:
                    store.insert_model(connection, model)
                store.tokens.add(connection, _records(archive, "tokens", Token))
                store.jobs.add(connection, _records(archive, "conversions", Conversion))
                if "tunings.jsonl" in archive.namelist():  # earlier releases kept none
                    store.tunings.add(connection, _records(archive, "tunings", Tuning))
                if "visits.jsonl" in archive.namelist():
                    store.visits.add(connection, _records(archive, "visits", ReceivedVisit))
                    store.visits.add_keys(connection, _records(archive, "report-keys", ReportKey))
                added = total = 0
                for run in _records(archive, "runs", ReceivedRun):
                    added += store.insert_run(connection, run, run.received_at)[2]
                    total += 1
                return added, total
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError, RuntimeError) as error:
        cause = error.errors()[0]["msg"] if isinstance(error, ValidationError) else summary_of(error, 100)
        raise UserError(f"{path} is cut short or damaged ({cause}). {WRITE_AGAIN}") from error
    except OSError as error:
        raise UserError(
            f"{path} could not be imported: {summary_of(error)}. Check the path, and the free space."
        ) from error


def _members(store: Store) -> Iterator[tuple[str, Content]]:
    yield INDEX, [json.dumps({"kind": KIND, "format": FORMAT}).encode()]
    # Runs, tunings and visits before models, so that one that arrives meanwhile is never without its model.
    yield "runs.jsonl", _lines(store.results(RunFilter()), set(ReceivedRun.model_fields))
    yield "tunings.jsonl", _lines(store.tunings.all())
    yield "visits.jsonl", _lines(store.visits.all())
    yield "report-keys.jsonl", _lines(store.visits.find_keys())
    models = store.models()[::-1]
    yield "models.jsonl", _lines(models)
    yield "tokens.jsonl", _lines(store.tokens.all())
    yield "conversions.jsonl", _lines(job for job in store.jobs.newest() if job.state not in UNFINISHED)
    for model in models:
        yield from ((f"bundles/{model.id}/{name}", file) for name, file in store.files.listing(model.id))


def _lines(records: Iterable[BaseModel], fields: set[str] | None = None) -> Iterator[bytes]:
    return (f"{record.model_dump_json(include=fields)}\n".encode() for record in records)


def _check_index(archive: zipfile.ZipFile, path: Path) -> None:
    index = json.loads(archive.open(INDEX).read(1024)) if INDEX in archive.namelist() else None
    if not isinstance(index, dict) or index.get("kind") != KIND:
        raise UserError(f"{path} is not an archive of tensorlap's. {WRITE_AGAIN}")
    if index.get("format") != FORMAT:
        raise UserError(f"{path} has format {index.get('format')}; this release reads {FORMAT}. Upgrade tensorlap.")


def _records(archive: zipfile.ZipFile, name: str, kind: type[Item]) -> Iterator[Item]:
    return map(kind.model_validate_json, _lines_of(archive, name))


def _lines_of(archive: zipfile.ZipFile, name: str) -> Iterator[bytes]:
    with archive.open(f"{name}.jsonl") as file:
        while line := file.readline(LONGEST_LINE):
            yield line


def _add_files(store: Store, archive: zipfile.ZipFile, model: Model) -> None:
    names = [name for name in archive.namelist() if name.startswith(f"bundles/{model.id}/")]
    if names and not store.files.has(model.id):
        with store.scratch() as scratch:
            archive.extractall(scratch, names)  # which keeps every name inside the folder
            bundle = read_bundle(scratch / "bundles" / model.id)
            if bundle.id != model.id:
                raise ValueError(f"the files of {model.id} have been changed")
            store.files.add(bundle)
