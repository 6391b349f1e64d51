"""Bundles, the conversions that made them, and runs."""

from alembic import op
from sqlalchemy import BigInteger, Column, DateTime, ForeignKey, Integer, String, Text

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "bundles",
        Column("id", String(20), primary_key=True),
        Column("name", Text, nullable=False, index=True),
        Column("added_at", DateTime, nullable=False),
        Column("demo", Text),
        Column("download_bytes", BigInteger, nullable=False),
        Column("gzip_bytes", BigInteger, nullable=False),
        Column("manifest", Text, nullable=False),
    )
    op.create_table(
        "conversions",
        Column("fingerprint", String(64), primary_key=True),
        Column("bundle", String(20), ForeignKey("bundles.id"), nullable=False),
    )
    op.create_table(
        "runs",
        Column("position", Integer, primary_key=True),
        Column("id", String(36), nullable=False, unique=True),
        Column("received_at", DateTime, nullable=False),
        Column("started_at", DateTime, nullable=False),
        Column("benchmark", String(36), nullable=False, index=True),
        Column("bundle", String(20), ForeignKey("bundles.id"), nullable=False),
        Column("environment", String(16), nullable=False),
        Column("backend", String(16), nullable=False),
        Column("verdict", String(16), nullable=False),
        Column("document", Text, nullable=False),
    )
    op.create_index("ix_runs_cell", "runs", ["bundle", "environment", "backend", "started_at"])
