"""The tunings that have finished on the page."""

from collections.abc import Iterable, Iterator
from uuid import UUID

from sqlalchemy import Connection, select

from tensorlap.server.records.tunings import Tuning
from tensorlap.server.storage.database import Database
from tensorlap.server.storage.tables import tunings


class Tunings:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, connection: Connection, added: Iterable[Tuning]) -> None:
        for tuning in added:
            row = {"id": str(tuning.id), "bundle": tuning.bundle, "document": tuning.model_dump_json()}
            connection.execute(self._database.insert(tunings).values(row).on_conflict_do_nothing())

    def get(self, tuning_id: UUID) -> Tuning | None:
        rows = self._database.rows(select(tunings.c.document).filter_by(id=str(tuning_id)))
        return Tuning.model_validate_json(rows[0].document) if rows else None

    def all(self, bundle: str | None = None) -> Iterator[Tuning]:
        """Read one at a time."""
        ids = select(tunings.c.id).filter_by(bundle=bundle) if bundle else select(tunings.c.id)
        return filter(None, (self.get(UUID(row.id)) for row in self._database.rows(ids)))
