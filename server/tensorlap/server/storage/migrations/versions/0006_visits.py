"""The reports from visitors of shipped packages, and their keys."""

from alembic import op
from sqlalchemy import Column, DateTime, ForeignKey, Integer, String, Text

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.create_table(
        "visits",
        Column("position", Integer, primary_key=True),
        Column("id", String(32), nullable=False, unique=True),
        Column("bundle", String(20), ForeignKey("bundles.id"), nullable=False),
        Column("received_at", DateTime, nullable=False, index=True),
        Column("revision", Integer, nullable=False),
        Column("document", Text, nullable=False),
    )
    op.create_index("ix_visits_by_bundle", "visits", ["bundle", "position"])
    op.create_table(
        "report_keys",
        Column("key", String(32), primary_key=True),
        Column("model", Text, nullable=False, unique=True),
        Column("origins", Text, nullable=False),
    )
