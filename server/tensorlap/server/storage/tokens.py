"""Tokens. Only their hashes are stored; they are random enough for a quick hash."""

import hashlib
import secrets
from collections.abc import Iterable
from typing import Annotated, Literal

from pydantic import StringConstraints
from sqlalchemy import Connection, delete, select

from tensorlap.common.record import Record
from tensorlap.server.records.fields import Line, Moment
from tensorlap.server.storage.database import Database, from_column, to_column
from tensorlap.server.storage.tables import tokens

TOKEN_BYTES = 24

TokenKind = Literal["manage", "run"]


class Token(Record):
    digest: Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{64}$")]
    name: Line
    kind: TokenKind
    created_at: Moment


def new_secret() -> str:
    """Its start lets a scanner find one that has leaked."""
    return f"tlap_{secrets.token_urlsafe(TOKEN_BYTES)}"


def digest_of(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


class Tokens:
    def __init__(self, database: Database) -> None:
        self._database = database

    def create(self, name: str, kind: TokenKind, secret: str | None = None) -> str:
        secret = secret or new_secret()
        token = Token(digest=digest_of(secret), name=name, kind=kind, created_at=from_column(to_column()))
        with self._database.writing() as connection:
            self.add(connection, [token])
        return secret

    def add(self, connection: Connection, added: Iterable[Token]) -> None:
        for token in added:
            row = token.model_dump() | {"created_at": to_column(token.created_at)}
            connection.execute(self._database.insert(tokens).values(row).on_conflict_do_nothing())

    def all(self) -> list[Token]:
        rows = self._database.rows(select(tokens).order_by(tokens.c.created_at))
        return [Token(**row._asdict() | {"created_at": from_column(row.created_at)}) for row in rows]

    def kind_of(self, digest: str) -> TokenKind | None:
        return next((row.kind for row in self._database.rows(select(tokens.c.kind).filter_by(digest=digest))), None)

    def revoke(self, name: str) -> int:
        """Every token of that name. Returns how many there were."""
        with self._database.writing() as connection:
            return connection.execute(delete(tokens).filter_by(name=name)).rowcount
