"""The schema as the latest migration leaves it. A test holds the two together."""

from sqlalchemy import BigInteger, Column, DateTime, ForeignKey, Index, Integer, MetaData, String, Table, Text

metadata = MetaData()

FILTERS = ("runtime", "backend", "verdict", "model", "bundle", "environment")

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

# `document` is the run as it was posted. The other columns are copies, to filter by, but see `precedence`.
runs = Table(
    "runs",
    metadata,
    Column("position", Integer, primary_key=True),
    Column("id", String(36), nullable=False, unique=True),
    Column("received_at", DateTime, nullable=False),
    Column("started_at", DateTime, nullable=False),
    Column("benchmark", String(36), nullable=False, index=True),
    Column("bundle", String(20), ForeignKey("bundles.id")),  # null for an experiment of the lab
    Column("environment", String(16), nullable=False),
    Column("backend", String(16), nullable=False),
    Column("verdict", String(16), nullable=False),
    Column("document", Text, nullable=False),
    Column("model", Text),
    Column("runtime", String(16), nullable=False, server_default="tfjs"),
    Index("ix_runs_cell", "bundle", "environment", "backend", "runtime", "started_at"),
    # Each holds the other filters too, so that a list never reads the rows that it passes over.
    *(Index(f"ix_runs_by_{name}", name, "position", *(x for x in FILTERS if x != name)) for name in FILTERS),
    Index("ix_runs_by_outcome", "model", "backend", "verdict", "position", "runtime"),
)

# For each version of a model, environment, backend and runtime, the run that started last.
latest = Table(
    "latest",
    metadata,
    Column("bundle", String(20), ForeignKey("bundles.id"), primary_key=True),
    Column("environment", String(16), primary_key=True),
    Column("backend", String(16), primary_key=True),
    Column("runtime", String(16), primary_key=True),
    Column("position", Integer, nullable=False),
    Column("started_at", DateTime, nullable=False),
    Column("key", Text, nullable=False),  # changes whenever the run does, even if a deleted one's position is reused
)

tunings = Table(
    "tunings",
    metadata,
    Column("id", String(36), primary_key=True),
    Column("bundle", String(20), ForeignKey("bundles.id"), nullable=False),
    Column("document", Text, nullable=False),
)

# `document` is the latest revision of a visitor's report.
visits = Table(
    "visits",
    metadata,
    Column("position", Integer, primary_key=True),
    Column("id", String(32), nullable=False, unique=True),
    Column("bundle", String(20), ForeignKey("bundles.id"), nullable=False),
    Column("received_at", DateTime, nullable=False, index=True),
    Column("revision", Integer, nullable=False),
    Column("document", Text, nullable=False),
    Index("ix_visits_by_bundle", "bundle", "position"),
)

report_keys = Table(
    "report_keys",
    metadata,
    Column("key", String(32), primary_key=True),
    Column("model", Text, nullable=False, unique=True),
    Column("origins", Text, nullable=False),
)

tokens = Table(
    "tokens",
    metadata,
    Column("digest", String(64), primary_key=True),
    Column("name", Text, nullable=False),
    Column("kind", String(16), nullable=False),
    Column("created_at", DateTime, nullable=False),
)

jobs = Table(
    "jobs",
    metadata,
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
