"""Models and runs: a database, and the bundles' files in the data folder."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, get_args
from uuid import UUID

from platformdirs import user_data_path
from sqlalchemy import ColumnElement, Connection, Row, Select, bindparam, delete, func, select, union_all, update
from sqlalchemy.exc import DatabaseError, OperationalError

from tensorlap.bundle.manifest import Manifest
from tensorlap.bundle.names import usable_name
from tensorlap.bundle.reading import MODEL_FILE, Bundle
from tensorlap.bundle.tfjs_model import Json, needs_async, read_json
from tensorlap.common.errors import UserError, summary_of
from tensorlap.common.record import Record
from tensorlap.server.analysis.results import Result, analyse
from tensorlap.server.records.backends import BACKENDS, Backend
from tensorlap.server.records.fields import BundleId, Line
from tensorlap.server.records.lab import LabExperiment
from tensorlap.server.records.models import Model
from tensorlap.server.records.runs import Run, Verdict
from tensorlap.server.records.runtimes import Runtime
from tensorlap.server.records.visits import ReceivedVisit
from tensorlap.server.storage.bundle_files import BundleFiles, model_of
from tensorlap.server.storage.database import IF_DAMAGED, Database, from_column, is_damage, to_column
from tensorlap.server.storage.jobs import Jobs
from tensorlap.server.storage.latest import CELL, Latest, precedence
from tensorlap.server.storage.tables import bundles, conversions, latest, runs, tunings, visits
from tensorlap.server.storage.tokens import Tokens
from tensorlap.server.storage.tunings import Tunings
from tensorlap.server.storage.visits import Visits

RUNS_PER_READ = 100
LAST_POSITION = 2**31 - 1

# A shared lock, so that the model is not deleted halfway through the storing of a run.
NAME_OF_BUNDLE = select(bundles.c.name).where(bundles.c.id == bindparam("id")).with_for_update(read=True)


class UnknownBundle(UserError):
    pass


class RunConflict(UserError):
    pass


class RunFilter(Record):
    model: Line | None = None
    bundle: BundleId | None = None
    backend: Backend | None = None
    runtime: Runtime | None = None
    verdict: Verdict | None = None
    environment: Line | None = None
    benchmark: UUID | None = None
    id: UUID | None = None


class Store:
    def __init__(self, folder: Path | None = None, database_url: str | None = None) -> None:
        self.folder = (folder.expanduser() if folder else user_data_path("tensorlap", appauthor=False)).absolute()
        try:
            self.files = BundleFiles(self.folder)
            self.database = Database(self.folder, database_url)
        except OSError as error:
            raise UserError(
                f"The data folder {self.folder} cannot be used: {summary_of(error)}. Give another with --data."
            ) from error
        self.tokens, self.jobs, self.tunings = Tokens(self.database), Jobs(self.database), Tunings(self.database)
        self.visits = Visits(self.database)
        self.latest = Latest(self.database, self._results_where)
        self._new_run = self.database.insert(runs).on_conflict_do_nothing().returning(runs.c.position)

    @property
    def title(self) -> str:
        return f"{self.folder} and {self.database.title}" if self.database.is_shared else str(self.folder)

    def close(self) -> None:
        self.database.engine.dispose()

    def bundle_folder(self, bundle_id: str) -> Path:
        return self.files.folder_of(bundle_id)

    def scratch(self) -> AbstractContextManager[Path]:
        return self.files.scratch()

    def document_of(self, model: Model) -> Json:
        """Its model.json."""
        return dict(read_json(self.bundle_folder(model.id) / MODEL_FILE))

    def needs_async(self, model: Model) -> bool:
        return needs_async(self.document_of(model))

    def add_bundle(self, bundle: Bundle, demo: str | None = None, fingerprint: str | None = None) -> Model:
        # Results may have brought a manifest without the user's samples, as a shipped demo's do.
        known = self.model(bundle.id)
        self.files.add(bundle)
        model = known or model_of(bundle, demo)
        with self.database.writing() as connection:
            self.insert_model(connection, model)
            if not model.runnable:
                model = model.model_copy(update={"manifest": bundle.manifest, "runnable": True})
                manifest = bundle.manifest.model_dump_json()
                connection.execute(update(bundles).where(bundles.c.id == bundle.id).values(manifest=manifest))
            if demo:
                connection.execute(update(bundles).where(bundles.c.id == bundle.id).values(demo=demo))
            if fingerprint:
                source = self.database.insert(conversions).values(fingerprint=fingerprint, bundle=bundle.id)
                connection.execute(
                    source.on_conflict_do_update(index_elements=["fingerprint"], set_={"bundle": bundle.id})
                )
        return model

    def delete_model(self, bundle_id: str) -> bool:
        """With its runs, tunings, visits and files. False if there was no such model."""
        with self.database.writing() as connection:
            _lock(connection, bundle_id)
            for table in (latest, runs, tunings, visits, conversions):
                connection.execute(delete(table).where(table.c.bundle == bundle_id))
            existed = connection.execute(delete(bundles).where(bundles.c.id == bundle_id)).rowcount > 0
        self.files.remove(bundle_id)
        return existed

    def models(self, name: str | None = None) -> list[Model]:
        """Newest first."""
        query = select(bundles).order_by(bundles.c.added_at.desc())
        return self._models(query if name is None else query.where(bundles.c.name == name))

    def model(self, bundle_id: str) -> Model | None:
        return next(iter(self._models(select(bundles).where(bundles.c.id == bundle_id))), None)

    def built_demos(self) -> set[str]:
        rows = self.database.rows(select(bundles.c.id, bundles.c.demo).where(bundles.c.demo.is_not(None)))
        return {row.demo for row in rows if self.files.has(row.id)}

    def converted(self, fingerprint: str) -> Model | None:
        found = self._models(select(bundles).join(conversions).where(conversions.c.fingerprint == fingerprint))
        return found[0] if found and found[0].runnable else None

    def add_run(self, run: Run) -> tuple[Result, bool]:
        """The run as it is stored, and False if this very run was already there."""
        now = datetime.now(UTC)
        with self.database.writing() as connection:
            name, received_at, is_new = self.insert_run(connection, run, now)
        return analyse(run, name, received_at), is_new

    def add_all(self, models: Iterable[Model], results: Iterable[Result], visited: Iterable[ReceivedVisit] = ()) -> int:
        """All or nothing. Returns how many of the runs were new."""
        with self.database.writing() as connection:
            for model in models:
                self.insert_model(connection, model)
            self.visits.add(connection, visited)
            return sum(self.insert_run(connection, result, result.received_at)[2] for result in results)

    def delete_run(self, run_id: UUID) -> bool:
        """False if there was no such run."""
        with self.database.writing() as connection:
            cell = select(*(runs.c[name] for name in CELL)).where(runs.c.id == str(run_id))
            if row := connection.execute(cell).first():
                _lock(connection, row.bundle)
                connection.execute(delete(runs).where(runs.c.id == str(run_id)))
                self.latest.forget(connection, row._mapping)
        return row is not None

    def result(self, run_id: UUID) -> Result | None:
        return next((result for _, result in self._results_where(runs.c.id == str(run_id))), None)

    def run_count(self) -> int:
        return int(self.database.rows(select(func.count()).select_from(runs))[0][0])

    def newest_run(self) -> Row[Any] | None:
        """Its `id` and `model`."""
        query = select(runs.c.id, runs.c.model).order_by(runs.c.position.desc()).limit(1)
        return next(iter(self.database.rows(query)), None)

    def page(self, wanted: RunFilter, limit: int, before: int | None = None) -> tuple[list[Result], int | None]:
        """The latest arrivals first, and the `before` that gives the next page."""
        position = _positions_matching(wanted)
        query = select(position).order_by(position.desc()).limit(limit + 1)
        if before is not None:
            query = query.where(position < min(before, LAST_POSITION))
        positions = [row.position for row in self.database.rows(query)]
        found = [result for _, result in self._results_where(runs.c.position.in_(positions[:limit]))]
        return found[::-1], positions[limit - 1] if len(positions) > limit else None

    def results(self, wanted: RunFilter) -> Iterator[Result]:
        """In order of arrival, read a few at a time."""
        position = _positions_matching(wanted)
        query = select(position).order_by(position).limit(RUNS_PER_READ)
        positions = [0]
        while positions := [row.position for row in self.database.rows(query.where(position > positions[-1]))]:
            yield from (result for _, result in self._results_where(runs.c.position.in_(positions)))

    def insert_model(self, connection: Connection, model: Model) -> None:
        row = {
            **model.model_dump(include={"id", "demo", "download_bytes", "gzip_bytes"}),
            "name": usable_name(model.name),
            "added_at": to_column(model.added_at),
            "manifest": model.manifest.model_dump_json(),
        }
        connection.execute(self.database.insert(bundles).values(row).on_conflict_do_nothing())

    def name_of(self, connection: Connection, bundle_id: str) -> str | None:
        """The model then stays until the transaction ends."""
        name: str | None = connection.scalar(NAME_OF_BUNDLE, {"id": bundle_id})
        return name

    def insert_run(self, connection: Connection, run: Run, received_at: datetime) -> tuple[str, datetime, bool]:
        """Its model's or experiment's name, when it first arrived, and whether that is now."""
        experiment = LabExperiment.of(run)
        name = experiment.name if experiment else self.name_of(connection, run.bundle)
        if name is None:
            raise UnknownBundle(
                f"The run {run.id} is of the bundle {run.bundle}, which is not known here. Add it first."
            )
        document = run.model_dump_json(include=set(Run.model_fields))
        row = {
            "id": str(run.id),
            "received_at": to_column(received_at),
            "started_at": to_column(precedence(run, received_at)),
            "benchmark": str(run.benchmark),
            "model": name,
            "bundle": None if experiment else run.bundle,
            "environment": run.environment,
            "backend": run.recipe.backend,
            "runtime": run.recipe.runtime,
            "verdict": run.outcome.verdict,
            "document": document,
        }
        if (position := connection.scalar(self._new_run, row)) is not None:
            if not experiment:
                self.latest.offer(connection, position, row)
            return name, received_at, True
        stored = connection.execute(select(runs.c.document, runs.c.received_at).where(runs.c.id == row["id"])).first()
        if stored is None or Run.model_validate_json(stored.document) != Run.model_validate_json(document):
            raise RunConflict(f"A different run with the id {run.id} is already stored. Give each run a new id.")
        return name, from_column(stored.received_at), False

    def _results_where(self, condition: ColumnElement[bool]) -> Iterator[tuple[int, Result]]:
        columns = select(runs.c.position, runs.c.received_at, runs.c.model, runs.c.document)
        for row in self.database.rows(columns.where(condition).order_by(runs.c.position)):
            yield row.position, analyse(Run.model_validate_json(row.document), row.model, from_column(row.received_at))

    def _models(self, query: Select[Any]) -> list[Model]:
        return [
            Model(
                id=row.id,
                added_at=from_column(row.added_at),
                demo=row.demo,
                download_bytes=row.download_bytes,
                gzip_bytes=row.gzip_bytes,
                manifest=Manifest.model_validate_json(row.manifest),
                runnable=self.files.has(row.id),
            )
            for row in self.database.rows(query)
        ]


@contextmanager
def opened(folder: Path | None, database_url: str | None) -> Iterator[Store]:
    """For a command, to which a database that is full or away is something for its user to mend."""
    with closing(Store(folder, database_url)) as store:
        try:
            yield store
        except OperationalError as error:
            raise UserError(
                f"The database {store.database.title} failed ({summary_of(error.orig or error)}). "
                "Check that it is running and has room, and try again."
            ) from error
        except DatabaseError as error:
            if is_damage(error):
                raise UserError(f"The database {store.database.title} is damaged. {IF_DAMAGED}.") from error
            raise


def _lock(connection: Connection, bundle_id: str) -> None:
    connection.execute(select(bundles.c.id).where(bundles.c.id == bundle_id).with_for_update())


def _positions_matching(wanted: RunFilter) -> ColumnElement[int]:
    given = wanted.model_dump(mode="json", include=set(RunFilter.model_fields), exclude_none=True)
    spelled_out: list[dict[str, str]] = [{}]
    # Merging a few ranges of the index of all three finds a rare match without reading the common ones.
    if given.keys() - {"runtime"} == {"model", "backend"}:
        spelled_out = [{"verdict": verdict} for verdict in get_args(Verdict)]
    elif given.keys() - {"runtime"} == {"model", "verdict"}:
        spelled_out = [{"backend": backend} for backend in BACKENDS]
    return (
        union_all(*(select(runs.c.position).filter_by(**given, **rest) for rest in spelled_out)).subquery().c.position
    )
