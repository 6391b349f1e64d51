"""Open the database, SQLite or PostgreSQL, and bring it up to date."""

import os
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from filelock import FileLock
from sqlalchemy import URL, Connection, Engine, Row, Select, Table, create_engine, event, inspect, make_url, text
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import ArgumentError, DatabaseError

from tensorlap.common.errors import UserError, summary_of

MIGRATIONS = Path(__file__).with_name("migrations")
BUSY_TIMEOUT_SECONDS, CONNECT_TIMEOUT_SECONDS = 30, 10
MIGRATION_LOCK = int.from_bytes(b"tnsorlap")
DAMAGE_CODES = ("SQLITE_CORRUPT", "SQLITE_NOTADB")
IF_DAMAGED = "Restore it from a copy, or give another folder with --data"


def known_revisions() -> list[str]:
    """A migration's file name starts with its revision, which spares each start the import of Alembic."""
    return sorted(path.name.partition("_")[0] for path in (MIGRATIONS / "versions").glob("[0-9]*.py"))


def is_damage(error: Exception) -> bool:
    return isinstance(error, DatabaseError) and getattr(error.orig, "sqlite_errorname", "").startswith(DAMAGE_CODES)


def to_column(moment: datetime | None = None) -> datetime:
    """By default, now."""
    return (moment or datetime.now(UTC)).astimezone(UTC).replace(tzinfo=None)


def from_column(moment: datetime) -> datetime:
    return moment.replace(tzinfo=UTC)


class DatabaseGone(UserError):
    """SQLite goes on writing to a file that has been deleted, where no one will find it."""


class Database:
    def __init__(self, folder: Path, url: str | None) -> None:
        path = folder / "tensorlap.db"
        self.engine = _postgresql(url) if url else _sqlite(path)
        self.title = self.engine.url.set(drivername="postgresql", query={}).render_as_string() if url else str(path)
        self.is_shared = bool(url)
        self._path = path
        self._opened_file: os.stat_result | None = None
        self._dialect: Any = postgresql if url else sqlite
        self._writer = self.engine.execution_options(writes=True)
        # SQLite's own way of waiting for its one writer is to sleep and try again.
        self._turn: AbstractContextManager[object] = nullcontext() if url else threading.Lock()
        try:
            with nullcontext() if url else FileLock(path.with_suffix(".lock")):
                self._migrate()
        except DatabaseError as error:
            advice = "Check the address, and that it is running" if url else IF_DAMAGED
            raise UserError(
                f"The database {self.title} cannot be opened: {summary_of(error.orig or error)}. {advice}."
            ) from error
        self._opened_file = None if url else path.stat()

    def require_present(self) -> None:
        if self._opened_file and not (self._path.exists() and os.path.samestat(self._path.stat(), self._opened_file)):
            raise DatabaseGone(
                "The database's file has been deleted or replaced, so nothing can be stored. Start tensorlap again."
            )

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """One transaction, which is on disk when the block ends."""
        self.require_present()
        with self._turn, self._writer.begin() as connection:
            yield connection

    def rows(self, query: Select[Any]) -> Sequence[Row[Any]]:
        with self.engine.connect() as connection:
            return connection.execute(query).all()

    def insert(self, table: Table) -> Any:
        """With ON CONFLICT, which both databases spell alike."""
        return self._dialect.insert(table)

    def _migrate(self) -> None:
        with self.engine.connect() as connection:
            if self._is_current(connection):
                return
            if self._dialect is sqlite:
                connection.exec_driver_sql("PRAGMA journal_mode = WAL")
        from alembic import command
        from alembic.config import Config

        config = Config()
        config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
        with self.writing() as connection:
            if self._dialect is postgresql:
                connection.execute(text("SELECT pg_advisory_xact_lock(:key)"), {"key": MIGRATION_LOCK})
            if not self._is_current(connection):  # another process may have been quicker
                config.attributes["connection"] = connection
                command.upgrade(config, "head")

    def _is_current(self, connection: Connection) -> bool:
        versioned = inspect(connection).has_table("alembic_version")
        current = connection.scalar(text("SELECT version_num FROM alembic_version")) if versioned else None
        if current is not None and current not in known_revisions():
            raise UserError(
                f"The database {self.title} comes from a newer tensorlap, and was left as it is. Upgrade tensorlap."
            )
        return bool(current == known_revisions()[-1])


def _postgresql(address: str) -> Engine:
    try:
        url = make_url(address)
    except (ArgumentError, ValueError):
        url = URL.create("")
    if url.drivername.partition("+")[0] not in ("postgresql", "postgres"):
        raise UserError("--database must look like postgresql://USER:PASSWORD@HOST/NAME. For SQLite, leave it out.")
    try:
        return create_engine(
            url.set(drivername="postgresql+psycopg"),
            connect_args={"connect_timeout": CONNECT_TIMEOUT_SECONDS, "client_encoding": "utf8"},
            pool_pre_ping=True,
            hide_parameters=True,
        )
    except ImportError as error:
        raise UserError("PostgreSQL needs an extra. In a clone of tensorlap: pip install '.[postgresql]'") from error


def _sqlite(path: Path) -> Engine:
    url = URL.create("sqlite", database=str(path))
    engine = create_engine(url, connect_args={"timeout": BUSY_TIMEOUT_SECONDS}, hide_parameters=True)
    event.listen(engine, "connect", _configure)
    event.listen(engine, "begin", _begin)
    return engine


def _configure(connection: sqlite3.Connection, _: object) -> None:
    connection.isolation_level = None  # left to itself, the driver would commit a migration piece by piece
    connection.execute("PRAGMA foreign_keys = ON")
    connection.execute("PRAGMA synchronous = FULL")  # some builds default to less, and lose commits with the power


def _begin(connection: Connection) -> None:
    if connection.get_execution_options().get("writes"):
        # A transaction that read first would be refused the lock outright, rather than wait for it.
        connection.exec_driver_sql("BEGIN IMMEDIATE")
