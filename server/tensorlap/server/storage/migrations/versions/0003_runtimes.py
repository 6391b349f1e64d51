"""Each run's runtime, which is also part of its cell. All runs so far were TF.js's."""

from alembic import op
from sqlalchemy import Column, DateTime, ForeignKey, Integer, String, Text

revision = "0003"
down_revision = "0002"

# Of two indexes that fit a query alike, SQLite takes the later, so the narrower filters come last.
FILTERS = ("runtime", "backend", "verdict", "model", "bundle", "environment")


def upgrade() -> None:
    op.add_column("runs", Column("runtime", String(16), nullable=False, server_default="tfjs"))
    for name in ("cell", "by_outcome", *(f"by_{name}" for name in FILTERS[1:])):
        op.drop_index(f"ix_runs_{name}", "runs")
    op.create_index("ix_runs_cell", "runs", ["bundle", "environment", "backend", "runtime", "started_at"])
    for name in FILTERS:
        op.create_index(f"ix_runs_by_{name}", "runs", [name, "position", *(x for x in FILTERS if x != name)])
    op.create_index("ix_runs_by_outcome", "runs", ["model", "backend", "verdict", "position", "runtime"])

    # SQLite cannot change a primary key in place.
    op.execute("CREATE TABLE earlier_latest AS SELECT * FROM latest")
    op.drop_table("latest")
    op.create_table(
        "latest",
        Column("bundle", String(20), ForeignKey("bundles.id"), primary_key=True),
        Column("environment", String(16), primary_key=True),
        Column("backend", String(16), primary_key=True),
        Column("runtime", String(16), primary_key=True),
        Column("position", Integer, nullable=False),
        Column("started_at", DateTime, nullable=False),
        Column("key", Text, nullable=False),
    )
    op.execute(
        """INSERT INTO latest
        SELECT bundle, environment, backend, 'tfjs', position, started_at, "key" FROM earlier_latest"""
    )
    op.drop_table("earlier_latest")
