"""The schema as the latest migration leaves it. A test holds the two together."""

from sqlalchemy import BigInteger, Column, DateTime, ForeignKey, Index, Integer, MetaData, String, Table, Text

metadata = MetaData()

bundles = Table(
    "bundles",
    metadata,
    Column("id", String(20), primary_key=True),
    Column("name", Text, nullable=False, index=True),
    Column("added_at", DateTime, nullable=False),  # UTC, as are all times here
    Column("demo", Text),
    Column("download_bytes", BigInteger, nullable=False),
    Column("gzip_bytes", BigInteger, nullable=False),
    Column("manifest", Text, nullable=False),
)

conversions = Table(
    "conversions",
    metadata,
    Column("fingerprint", String(64), primary_key=True),
    Column("bundle", String(20), ForeignKey("bundles.id"), nullable=False),
)

# `document` is the run as it was posted. The columns between are copies from it, to filter by.
runs = Table(
    "runs",
    metadata,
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
    Index("ix_runs_cell", "bundle", "environment", "backend", "started_at"),
)
