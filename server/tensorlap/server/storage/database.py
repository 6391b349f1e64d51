"""Open the database and bring it up to date."""

import sqlite3
from pathlib import Path

from filelock import FileLock
from sqlalchemy import URL, Connection, Engine, create_engine, event, inspect, text
from sqlalchemy.exc import DatabaseError

from tensorlap.converter.errors import UserError, gist

MIGRATIONS = Path(__file__).with_name("migrations")
BUSY_TIMEOUT_SECONDS = 30


def known_revisions() -> list[str]:
    """A migration's file name starts with its revision, which spares each start the import of Alembic."""
    return sorted(path.name.partition("_")[0] for path in (MIGRATIONS / "versions").glob("[0-9]*.py"))


def open_database(path: Path) -> Engine:
    engine = create_engine(URL.create("sqlite", database=str(path)), connect_args={"timeout": BUSY_TIMEOUT_SECONDS})
    event.listen(engine, "connect", _configure)
    event.listen(engine, "begin", _begin)
    try:
        with FileLock(path.with_suffix(".lock")):
            _migrate(engine, path)
    except DatabaseError as error:
        raise UserError(
            f"The database {path} cannot be opened: {gist(error.orig or error)}. "
            "Restore it from a copy, or give another folder with --data."
        ) from error
    return engine


def _configure(connection: sqlite3.Connection, _: object) -> None:
    connection.isolation_level = None  # left to itself, the driver would commit a migration piece by piece
    connection.execute("PRAGMA foreign_keys = ON")


def _begin(connection: Connection) -> None:
    if connection.get_execution_options().get("writes"):
        # A transaction that read first would be refused the lock outright, rather than wait for it.
        connection.exec_driver_sql("BEGIN IMMEDIATE")


def _migrate(engine: Engine, path: Path) -> None:
    with engine.connect() as connection:
        versioned = inspect(connection).has_table("alembic_version")
        current = connection.scalar(text("SELECT version_num FROM alembic_version")) if versioned else None
        if current == known_revisions()[-1]:
            return
        if current is not None and current not in known_revisions():
            raise UserError(
                f"The database {path} comes from a newer tensorlap, and was left as it is. Upgrade tensorlap."
            )
        connection.exec_driver_sql("PRAGMA journal_mode = WAL")

    from alembic import command
    from alembic.config import Config

    config = Config()
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    with engine.execution_options(writes=True).begin() as connection:
        config.attributes["connection"] = connection
        command.upgrade(config, "head")
