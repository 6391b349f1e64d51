"""Finished tunings. Also, no run counts as having started after it arrived."""

from alembic import op
from sqlalchemy import Column, ForeignKey, String, Text

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "tunings",
        Column("id", String(36), primary_key=True),
        Column("bundle", String(20), ForeignKey("bundles.id"), nullable=False),
        Column("document", Text, nullable=False),
    )
    op.execute("UPDATE runs SET started_at = received_at WHERE started_at > received_at")
    op.execute("UPDATE latest SET started_at = (SELECT started_at FROM runs WHERE runs.position = latest.position)")
