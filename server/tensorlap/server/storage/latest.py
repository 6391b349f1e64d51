"""Each cell's latest run. The table and the cache keep a model's matrix as quick with many runs as with few."""

import uuid
from collections.abc import Callable, Iterable
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import ColumnElement, Connection, RowMapping, delete, func, select

from tensorlap.server.analysis.overview import Placed, place
from tensorlap.server.analysis.results import Result
from tensorlap.server.records.runs import Run, Unmeasured
from tensorlap.server.storage.database import Database
from tensorlap.server.storage.tables import bundles, latest, runs

CELL = ("bundle", "environment", "backend", "runtime")
CACHED_CELLS, CELLS_PER_READ = 20_000, 200
RUNS_SEARCHED = 100  # for a cold start


def precedence(run: Run, received_at: datetime) -> datetime:
    """The tables' `started_at`. Of a cell's runs, the matrix shows the one for which this is latest."""
    if isinstance(run.outcome, Unmeasured) and run.outcome.cause == "download":
        return datetime.fromtimestamp(0, UTC)  # it says nothing of the backend, so any other run comes before it
    return min(run.started_at, received_at)  # a device's clock may be ahead


class Latest:
    def __init__(self, database: Database, read: Callable[[ColumnElement[bool]], Iterable[tuple[int, Result]]]) -> None:
        """`read` gives the runs that meet a condition, each with its position."""
        self._database, self._read = database, read
        self._cache: dict[str, Placed] = {}
        upsert = database.insert(latest)
        self._offer = upsert.on_conflict_do_update(
            index_elements=CELL,
            set_={name: upsert.excluded[name] for name in ("position", "started_at", "key")},
            where=upsert.excluded.started_at >= latest.c.started_at,
        )

    def offer(self, connection: Connection, position: int, run: dict[str, Any]) -> None:
        cell = {name: run[name] for name in (*CELL, "started_at")}
        connection.execute(self._offer, {**cell, "position": position, "key": uuid.uuid4().hex})

    def forget(self, connection: Connection, deleted: RowMapping) -> None:
        cell = {name: deleted[name] for name in CELL}
        connection.execute(delete(latest).filter_by(**cell))
        newest = select(runs.c.position, runs.c.started_at).filter_by(**cell)
        if row := connection.execute(
            newest.order_by(runs.c.started_at.desc(), runs.c.position.desc()).limit(1)
        ).first():
            self.offer(connection, row.position, {**cell, "started_at": row.started_at})

    def of_model(self, name: str) -> list[Placed]:
        """In order of arrival."""
        return self._cells(bundles.c.name == name)

    def one_of_each_environment(self, model: str | None) -> list[Placed]:
        newest = select(func.max(latest.c.position)).join(bundles).group_by(latest.c.environment)
        return self._cells(
            latest.c.position.in_((newest.where(bundles.c.name == model) if model else newest).correlate(None))
        )

    def _cells(self, condition: ColumnElement[bool]) -> list[Placed]:
        query = select(latest.c.position, latest.c.key).join(bundles).where(condition)
        keys = {row.position: row.key for row in self._database.rows(query.order_by(latest.c.position))}
        found = {position: self._cache.get(key) for position, key in keys.items()}
        missing = [position for position, cell in found.items() if cell is None]
        if len(self._cache) + len(missing) > CACHED_CELLS:
            self._cache = {keys[position]: cell for position, cell in found.items() if cell}
        for start in range(0, len(missing), CELLS_PER_READ):
            for position, result in list(self._read(runs.c.position.in_(missing[start : start + CELLS_PER_READ]))):
                found[position] = self._cache[keys[position]] = self._with_cold_start(place(result))
        return [cell for cell in found.values() if cell]

    def _with_cold_start(self, placed: Placed) -> Placed:
        """Running a benchmark again must not hide what a new visitor waits for."""
        cell = placed.cell
        if cell.first_cache != "warm":
            return placed
        alike = {
            "bundle": cell.bundle,
            "environment": placed.environment,
            "backend": cell.backend,
            "runtime": cell.runtime,
        }
        earlier = select(runs.c.position).filter_by(**alike, verdict="ok").order_by(runs.c.started_at.desc())
        for row in self._database.rows(earlier.limit(RUNS_SEARCHED)):
            for _, result in self._read(runs.c.position == row.position):
                if result.summary and result.summary.first_cache != "warm":
                    return replace(placed, cell=cell.model_copy(update={"cold_first": result.summary.first}))
        return placed
