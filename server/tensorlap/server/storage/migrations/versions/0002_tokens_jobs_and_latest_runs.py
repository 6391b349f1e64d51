"""Tokens, conversion jobs, and what keeps lists quick when there are many runs."""

from alembic import op
from sqlalchemy import Column, DateTime, ForeignKey, Integer, String, Text

revision = "0002"
down_revision = "0001"

# Of two indexes that fit a query alike, SQLite takes the later, so the narrower filters come last.
FILTERS = ("backend", "verdict", "model", "bundle", "environment")


def upgrade() -> None:
    op.add_column("runs", Column("model", Text))
    op.execute("UPDATE runs SET model = (SELECT name FROM bundles WHERE bundles.id = runs.bundle)")
    for name in FILTERS:
        op.create_index(f"ix_runs_by_{name}", "runs", [name, "position", *(x for x in FILTERS if x != name)])
    op.create_index("ix_runs_by_outcome", "runs", ["model", "backend", "verdict", "position"])
    op.create_table(
        "latest",
        Column("bundle", String(20), ForeignKey("bundles.id"), primary_key=True),
        Column("environment", String(16), primary_key=True),
        Column("backend", String(16), primary_key=True),
        Column("position", Integer, nullable=False),
        Column("started_at", DateTime, nullable=False),
        Column("key", Text, nullable=False),
    )
    op.execute(
        """INSERT INTO latest SELECT bundle, environment, backend, position, started_at, id FROM (
            SELECT bundle, environment, backend, position, started_at, id, row_number() OVER (
                PARTITION BY bundle, environment, backend ORDER BY started_at DESC, position DESC
            ) AS age FROM runs
        ) AS ranked WHERE age = 1"""
    )
    op.create_table(
        "tokens",
        Column("digest", String(64), primary_key=True),
        Column("name", Text, nullable=False),
        Column("kind", String(16), nullable=False),
        Column("created_at", DateTime, nullable=False),
    )
    op.create_table(
        "jobs",
        Column("id", String(36), primary_key=True),
        Column("created_at", DateTime, nullable=False),
        Column("state", String(16), nullable=False, index=True),
        Column("demo", Text),
        Column("request", Text, nullable=False),
        Column("attempts", Integer, nullable=False),
        Column("touched_at", DateTime, nullable=False),
        Column("message", Text),
        Column("bundle", String(20)),
    )
