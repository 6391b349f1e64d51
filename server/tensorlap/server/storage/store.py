"""Everything that reads or writes the data folder."""

import shutil
import tempfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from uuid import UUID

from platformdirs import user_data_path
from sqlalchemy import Connection, Row, Select, delete, func, insert, select, update

from tensorlap.converter.bundle import INTERMEDIATES_FILE, INTERMEDIATES_INDEX, MODEL_FILE, Bundle
from tensorlap.converter.errors import UserError, gist
from tensorlap.converter.manifest import Manifest, Record
from tensorlap.converter.tfjs_model import needs_async, read_json
from tensorlap.server.analysis.results import Result, analyse
from tensorlap.server.backends import Backend
from tensorlap.server.fields import BundleId, Line
from tensorlap.server.lab import lab_model
from tensorlap.server.models import Model
from tensorlap.server.runs import Run, Verdict
from tensorlap.server.storage.database import open_database
from tensorlap.server.storage.tables import bundles, conversions, runs

GZIP_CONTAINER, CHUNK_BYTES, RUNS_PER_READ = 31, 2**20, 200


class UnknownBundle(UserError):
    pass


class RunConflict(UserError):
    pass


class RunFilter(Record):
    model: Line | None = None
    bundle: BundleId | None = None
    backend: Backend | None = None
    verdict: Verdict | None = None
    environment: Line | None = None
    benchmark: UUID | None = None
    id: UUID | None = None


class Store:
    def __init__(self, folder: Path | None = None) -> None:
        self.folder = (folder.expanduser() if folder else user_data_path("tensorlap", appauthor=False)).absolute()
        try:
            (self.folder / "bundles").mkdir(parents=True, exist_ok=True)
            self._engine = open_database(self.folder / "tensorlap.db")
        except OSError as error:
            raise UserError(
                f"The data folder {self.folder} cannot be used: {gist(error)}. Give another with --data."
            ) from error
        self._writer = self._engine.execution_options(writes=True)

    def close(self) -> None:
        self._engine.dispose()

    def bundle_folder(self, bundle_id: str) -> Path:
        return self.folder / "bundles" / bundle_id

    def needs_async(self, model: Model) -> bool:
        return needs_async(read_json(self.bundle_folder(model.id) / MODEL_FILE))

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """A temporary folder on the same disk as the bundles."""
        with tempfile.TemporaryDirectory(prefix="scratch-", dir=self.folder) as folder:
            yield Path(folder)

    def add_bundle(self, bundle: Bundle, demo: str | None = None, fingerprint: str | None = None) -> Model:
        if not (self.bundle_folder(bundle.id) / MODEL_FILE).is_file():
            self._copy_in(bundle)
        self._add_intermediates(bundle)
        model = self.model(bundle.id) or Model(
            id=bundle.id,
            added_at=datetime.now(UTC),
            demo=demo,
            download_bytes=bundle.download_bytes,
            gzip_bytes=sum(_gzip_size(bundle.folder / name) for name in [MODEL_FILE, *bundle.shards]),
            manifest=bundle.manifest,
            runnable=True,
        )
        with self._writer.begin() as connection:
            _insert_model(connection, model)
            if demo:
                connection.execute(update(bundles).where(bundles.c.id == bundle.id).values(demo=demo))
            if fingerprint:
                connection.execute(delete(conversions).where(conversions.c.fingerprint == fingerprint))
                connection.execute(insert(conversions).values(fingerprint=fingerprint, bundle=bundle.id))
        return model

    def models(self, name: str | None = None) -> list[Model]:
        """Newest first."""
        query = select(bundles).order_by(bundles.c.added_at.desc())
        return self._models(query if name is None else query.where(bundles.c.name == name))

    def model(self, bundle_id: str) -> Model | None:
        return next(iter(self._models(select(bundles).where(bundles.c.id == bundle_id))), None)

    def converted(self, fingerprint: str) -> Model | None:
        found = self._models(select(bundles).join(conversions).where(conversions.c.fingerprint == fingerprint))
        return found[0] if found and found[0].runnable else None

    def add_run(self, run: Run) -> bool:
        """False if this very run was already stored."""
        with self._writer.begin() as connection:
            return _insert_run(connection, run, datetime.now(UTC))

    def add_all(self, models: Sequence[Model], results: Sequence[Result]) -> int:
        """All or nothing. Returns how many of the runs were new."""
        with self._writer.begin() as connection:
            for model in models:
                _insert_model(connection, model)
            return sum(_insert_run(connection, result, result.received_at) for result in results)

    def result(self, run_id: UUID) -> Result | None:
        return next(self.results(RunFilter(id=run_id)), None)

    def page(self, wanted: RunFilter, limit: int, before: int | None = None) -> tuple[list[Result], int | None]:
        """The latest arrivals first, and the `before` that gives the next page."""
        query = _runs_matching(wanted).order_by(runs.c.position.desc()).limit(limit + 1)
        rows = self._rows(query if before is None else query.where(runs.c.position < before))
        return [_result(row) for row in rows[:limit]], rows[limit - 1].position if len(rows) > limit else None

    def results(self, wanted: RunFilter) -> Iterator[Result]:
        """In order of arrival, read a few at a time."""
        query = _runs_matching(wanted).order_by(runs.c.position).limit(RUNS_PER_READ)
        position = 0
        while rows := self._rows(query.where(runs.c.position > position)):
            yield from map(_result, rows)
            position = rows[-1].position

    def latest_results(self, model: str) -> list[Result]:
        """For each version of a model, environment and backend, the run that started last."""
        age = func.row_number().over(
            partition_by=[runs.c.bundle, runs.c.environment, runs.c.backend],
            order_by=[runs.c.started_at.desc(), runs.c.position.desc()],
        )
        ranked = select(runs.c.position, age.label("age")).join(bundles).where(bundles.c.name == model).subquery()
        latest = runs.c.position.in_(select(ranked.c.position).where(ranked.c.age == 1))
        return [_result(row) for row in self._rows(_runs_matching(RunFilter()).where(latest).order_by(runs.c.position))]

    def _rows(self, query: Select[Any]) -> Sequence[Row[Any]]:
        with self._engine.connect() as connection:
            return connection.execute(query).all()

    def _models(self, query: Select[Any]) -> list[Model]:
        return [
            Model(
                id=row.id,
                added_at=row.added_at.replace(tzinfo=UTC),
                demo=row.demo,
                download_bytes=row.download_bytes,
                gzip_bytes=row.gzip_bytes,
                manifest=Manifest.model_validate_json(row.manifest),
                runnable=(self.bundle_folder(row.id) / MODEL_FILE).is_file(),
            )
            for row in self._rows(query)
        ]

    def _add_intermediates(self, bundle: Bundle) -> None:
        """They are no part of a bundle's id, so they may arrive after it. Their index comes last."""
        for name in (INTERMEDIATES_FILE, INTERMEDIATES_INDEX):
            if name in bundle.files and not (target := self.bundle_folder(bundle.id) / name).is_file():
                with self.scratch() as scratch:
                    shutil.copyfile(bundle.folder / name, scratch / "copy").replace(target)

    def _copy_in(self, bundle: Bundle) -> None:
        target = self.bundle_folder(bundle.id)
        try:
            with self.scratch() as scratch:
                for name in bundle.files:
                    (scratch / "copy" / name).parent.mkdir(parents=True, exist_ok=True)
                    shutil.copyfile(bundle.folder / name, scratch / "copy" / name)
                if not (target / MODEL_FILE).is_file():
                    shutil.rmtree(target, ignore_errors=True)
                    (scratch / "copy").rename(target)
        except OSError as error:
            if not (target / MODEL_FILE).is_file():  # another process may have been quicker
                raise UserError(
                    f"Could not copy the bundle into {self.folder}: {gist(error)}. Free some space, or use --data."
                ) from error


def _insert_model(connection: Connection, model: Model) -> None:
    if connection.scalar(select(bundles.c.id).where(bundles.c.id == model.id)) is None:
        connection.execute(
            insert(bundles).values(
                id=model.id,
                name=model.name,
                added_at=_utc(model.added_at),
                demo=model.demo,
                download_bytes=model.download_bytes,
                gzip_bytes=model.gzip_bytes,
                manifest=model.manifest.model_dump_json(),
            )
        )


def _insert_run(connection: Connection, run: Run, received_at: datetime) -> bool:
    document = run.model_dump_json(include=set(Run.model_fields))
    if stored := connection.scalar(select(runs.c.document).where(runs.c.id == str(run.id))):
        if Run.model_validate_json(stored) != Run.model_validate_json(document):
            raise RunConflict(f"A different run with the id {run.id} is already stored. Give each run a new id.")
        return False
    if run.lab and (stand_in := lab_model(run.lab.experiment)).id == run.bundle:
        _insert_model(connection, stand_in)
    if connection.scalar(select(bundles.c.id).where(bundles.c.id == run.bundle)) is None:
        raise UnknownBundle(f"The run {run.id} is of the bundle {run.bundle}, which is not known here. Add it first.")
    connection.execute(
        insert(runs).values(
            id=str(run.id),
            received_at=_utc(received_at),
            started_at=_utc(run.started_at),
            benchmark=str(run.benchmark),
            bundle=run.bundle,
            environment=run.environment,
            backend=run.recipe.backend,
            verdict=run.outcome.verdict,
            document=document,
        )
    )
    return True


def _runs_matching(wanted: RunFilter) -> Select[Any]:
    query: Select[Any] = select(runs.c.position, runs.c.received_at, runs.c.document, bundles.c.name).join(bundles)
    for field, value in wanted.model_dump(mode="json", include=set(RunFilter.model_fields), exclude_none=True).items():
        query = query.where((bundles.c.name if field == "model" else runs.c[field]) == value)
    return query


def _result(row: Row[Any]) -> Result:
    return analyse(Run.model_validate_json(row.document), row.name, row.received_at.replace(tzinfo=UTC))


def _utc(moment: datetime) -> datetime:
    return moment.astimezone(UTC).replace(tzinfo=None)


def _gzip_size(path: Path) -> int:
    compressor, size = zlib.compressobj(wbits=GZIP_CONTAINER), 0
    with path.open("rb") as file:
        while chunk := file.read(CHUNK_BYTES):
            size += len(compressor.compress(chunk))
    return size + len(compressor.flush())
