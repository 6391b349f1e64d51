"""The results file, which `bench --json` and `export` write and `compare` and `import` read. A stored format."""

import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, ValidationError, field_validator

from tensorlap.common.errors import UserError, summary_of
from tensorlap.common.record import Record
from tensorlap.server.analysis.results import Result, analyse
from tensorlap.server.records.fields import Moment
from tensorlap.server.records.lab import LabExperiment, is_listed_experiment
from tensorlap.server.records.models import Model
from tensorlap.server.records.runs import Run
from tensorlap.server.records.visits import ReceivedVisit

KIND, FORMAT = "tensorlap-results", 1
MAX_FILE_BYTES = 2**30
WRITE_AGAIN = "Give the JSON that `tensorlap bench --json` or `tensorlap export --format json` wrote."


class ReceivedRun(Run):
    """A file also holds each run's figures, for other programs. They are computed afresh from the samples."""

    received_at: Moment


class _Contents(Record):
    format: Literal[1]
    runs: list[ReceivedRun]
    models: list[Model]
    visits: list[ReceivedVisit] = Field(default_factory=list)

    @field_validator("models", mode="before")
    @classmethod
    def _without_experiments(cls, models: Any) -> Any:
        return [each for each in models if not is_listed_experiment(each)] if isinstance(models, list) else models


@dataclass(frozen=True)
class ResultsFile:
    models: list[Model]
    results: list[Result]
    visits: list[ReceivedVisit]


def results_file_chunks(
    results: Iterable[Result],
    find_model: Callable[[str], Model | None],
    also: Iterable[str] = (),
    visits: Iterable[ReceivedVisit] | None = None,
) -> Iterator[str]:
    """With the runs' models, and `also` those of these ids."""
    yield f'{{"kind": "{KIND}", "format": {FORMAT},\n"runs": ['
    bundles: dict[str, None] = {}
    for result in results:
        yield f"{',' if bundles else ''}\n{result.model_dump_json()}"
        bundles[result.bundle] = None
    if visits is not None:
        yield '\n],\n"visits": ['
        for count, visit in enumerate(visits):
            yield f"{',' if count else ''}\n{visit.model_dump_json()}"
            bundles[visit.bundle] = None
    models = ",\n".join(model.model_dump_json() for model in map(find_model, bundles | dict.fromkeys(also)) if model)
    yield f'\n],\n"models": [\n{models}\n]}}\n'


def read_results_file(path: Path) -> ResultsFile:
    document = _read_json(path)
    if not isinstance(document, dict) or document.get("kind") != KIND:
        raise UserError(f"{path} is not a results file. {WRITE_AGAIN}")
    if isinstance(version := document.get("format"), int) and version > FORMAT:
        raise UserError(f"{path} has format {version}; this release reads {FORMAT}. Upgrade tensorlap.")
    try:
        contents = _Contents.model_validate(document)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"]))
        raise UserError(f"{path} is damaged at {where}: {first['msg']}. {WRITE_AGAIN}") from error
    experiments = filter(None, map(LabExperiment.of, contents.runs))
    names = {model.id: model.name for model in contents.models} | {each.id: each.name for each in experiments}
    for run in contents.runs:
        if run.bundle not in names:
            raise UserError(f"{path} is damaged: it lacks the model {run.bundle} of the run {run.id}. {WRITE_AGAIN}")
    if lacking := {visit.bundle for visit in contents.visits} - {model.id for model in contents.models}:
        raise UserError(f"{path} is damaged: it lacks the model {min(lacking)} of some visits. {WRITE_AGAIN}")
    results = [analyse(run, names[run.bundle], run.received_at) for run in contents.runs]
    return ResultsFile(contents.models, results, contents.visits)


def _read_json(path: Path) -> Any:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise UserError(f"{path} is over the limit of 1 GiB. Export one model at a time, or with --format archive.")
        content = path.read_bytes()
    except OSError as error:
        raise UserError(f"{path} cannot be read: {summary_of(error)}. Check the path.") from error
    if not content.strip():
        raise UserError(f"{path} is empty. {WRITE_AGAIN}")
    try:
        return json.loads(content)  # from bytes it finds the encoding: PowerShell's > writes UTF-16
    except UnicodeDecodeError as error:
        raise UserError(f"{path} is not in UTF-8 or UTF-16. Save it as UTF-8. {WRITE_AGAIN}") from error
    except (ValueError, RecursionError) as error:
        raise UserError(f"{path} is cut short or is not JSON ({summary_of(error)}). {WRITE_AGAIN}") from error
