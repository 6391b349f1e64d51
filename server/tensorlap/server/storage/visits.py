"""The reports from visitors of shipped packages, and the keys that may add them."""

import json
import secrets
from collections.abc import Iterable, Iterator, Sequence
from datetime import timedelta
from typing import Any

from sqlalchemy import Connection, Select, delete, func, select

from tensorlap.server.limits import VISIT_DAYS, VISITS_PER_VERSION
from tensorlap.server.records.visits import ReceivedVisit, ReportKey
from tensorlap.server.storage.database import Database, to_column
from tensorlap.server.storage.tables import bundles, report_keys, visits

VISITS_PER_READ = 1000


class Visits:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, connection: Connection, added: Iterable[ReceivedVisit]) -> int:
        """Returns how many were new, or replaced an earlier revision."""
        count = 0
        for visit in added:
            newer = {"revision": visit.revision, "document": visit.model_dump_json()}
            row = {"id": visit.id, "bundle": visit.bundle, "received_at": to_column(visit.received_at), **newer}
            is_older = (visits.c.revision < visit.revision) & (visits.c.bundle == visit.bundle)
            statement = self._database.insert(visits).values(row)
            statement = statement.on_conflict_do_update(index_elements=["id"], set_=newer, where=is_older)
            count += connection.scalar(statement.returning(visits.c.position)) is not None
        return count

    def all(self, model: str | None = None, bundle: str | None = None) -> Iterator[ReceivedVisit]:
        """In order of arrival, read a few at a time."""
        query = select(visits.c.position, visits.c.document).order_by(visits.c.position).limit(VISITS_PER_READ)
        query = query.where(visits.c.bundle == bundle) if bundle else query
        query = query.join(bundles).where(bundles.c.name == model) if model else query
        last = 0
        while rows := self._database.rows(query.where(visits.c.position > last)):
            yield from (ReceivedVisit.model_validate_json(row.document) for row in rows)
            last = rows[-1].position

    def latest(self, bundle: str, count: int) -> list[ReceivedVisit]:
        rows = self._database.rows(_newest_first(bundle, visits.c.document).limit(count))
        return [ReceivedVisit.model_validate_json(row.document) for row in rows]

    def expire(self) -> None:
        """Deletes those that are too old, and the oldest of a version that has too many."""
        crowded = select(visits.c.bundle).group_by(visits.c.bundle).having(func.count() > VISITS_PER_VERSION)
        with self._database.writing() as connection:
            connection.execute(delete(visits).where(visits.c.received_at < to_column() - timedelta(VISIT_DAYS)))
            for bundle in connection.scalars(crowded).all():
                last = connection.scalar(_newest_first(bundle, visits.c.position).offset(VISITS_PER_VERSION).limit(1))
                connection.execute(delete(visits).where(visits.c.bundle == bundle, visits.c.position <= last))

    def issue_key(self, connection: Connection, model: str, origins: Sequence[str]) -> ReportKey:
        """A model keeps its key, so that packages which are out there go on reporting. Its origins are replaced."""
        row = {"key": secrets.token_hex(16), "model": model, "origins": json.dumps(origins)}
        statement = self._database.insert(report_keys).values(row)
        statement = statement.on_conflict_do_update(index_elements=["model"], set_={"origins": row["origins"]})
        return ReportKey(key=connection.scalar(statement.returning(report_keys.c.key)), model=model, origins=origins)

    def add_keys(self, connection: Connection, added: Iterable[ReportKey]) -> None:
        for each in added:
            row = each.model_dump() | {"origins": json.dumps(each.origins)}
            connection.execute(self._database.insert(report_keys).values(row).on_conflict_do_nothing())

    def find_keys(self, **wanted: str) -> list[ReportKey]:
        rows = self._database.rows(select(report_keys).filter_by(**wanted).order_by(report_keys.c.model))
        return [ReportKey(key=row.key, model=row.model, origins=json.loads(row.origins)) for row in rows]

    def revoke_key(self, key: str) -> bool:
        """False if there was no such key."""
        with self._database.writing() as connection:
            return connection.execute(delete(report_keys).filter_by(key=key)).rowcount > 0


def _newest_first(bundle: str, column: Any) -> Select[Any]:
    return select(column).where(visits.c.bundle == bundle).order_by(visits.c.position.desc())
