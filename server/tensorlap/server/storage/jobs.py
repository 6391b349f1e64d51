"""The record of each conversion. It alone says what is to be done: the queue only wakes a worker.

Every change is conditional on the state that it leaves, so of two workers, or a worker and a cancellation, one wins.
"""

from collections.abc import Iterable
from datetime import timedelta
from typing import Any
from uuid import UUID

from sqlalchemy import ColumnElement, Connection, Row, select, update

from tensorlap.server.records.conversions import UNFINISHED, Conversion, ConversionRequest
from tensorlap.server.storage.database import Database, from_column, to_column
from tensorlap.server.storage.tables import jobs


class Jobs:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, connection: Connection, added: Iterable[Conversion]) -> None:
        for job in added:
            row = {
                **job.model_dump(mode="json", include={"id", "state", "demo", "attempts", "message", "bundle"}),
                "created_at": to_column(job.created_at),
                "touched_at": to_column(),
                "request": job.request.model_dump_json(),
            }
            connection.execute(self._database.insert(jobs).values(row).on_conflict_do_nothing())

    def get(self, job_id: UUID) -> Conversion | None:
        return next(iter(self._matching(jobs.c.id == str(job_id))), None)

    def newest(self, limit: int | None = None, demos: bool = False) -> list[Conversion]:
        """The uploads, or else the built-in models."""
        return self._matching(jobs.c.demo.is_not(None) if demos else jobs.c.demo.is_(None), limit)

    def unfinished(self, silent_seconds: float = 0) -> list[Conversion]:
        """Those of which nothing has been heard for so long."""
        is_silent = jobs.c.touched_at <= to_column() - timedelta(seconds=silent_seconds)
        return self._matching(jobs.c.state.in_(UNFINISHED) & (is_silent | (not silent_seconds)))

    def change(self, job: Conversion, **changes: Any) -> Conversion | None:
        """None if the job is no longer in the state and attempt that `job` shows."""
        if changes.get("message"):
            changes["message"] = changes["message"].replace("\0", "").encode(errors="replace").decode()
        still = update(jobs).filter_by(id=str(job.id), state=job.state, attempts=job.attempts)
        with self._database.writing() as connection:
            changed = connection.execute(still.values(**changes, touched_at=to_column())).rowcount
        return job.model_copy(update=changes) if changed else None

    def _matching(self, condition: ColumnElement[bool], limit: int | None = None) -> list[Conversion]:
        query = select(jobs).where(condition).order_by(jobs.c.created_at.desc()).limit(limit)
        return list(map(_conversion, self._database.rows(query)))


def _conversion(row: Row[Any]) -> Conversion:
    parsed = {"created_at": from_column(row.created_at), "request": ConversionRequest.model_validate_json(row.request)}
    return Conversion.model_validate(row._asdict() | parsed)
