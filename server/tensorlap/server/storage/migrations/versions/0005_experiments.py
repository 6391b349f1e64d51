"""An experiment of the lab had a row among the models. Its runs now have no bundle."""

import hashlib

from alembic import op
from sqlalchemy import String, text

revision = "0005"
down_revision = "0004"

FILTERS = ("runtime", "backend", "verdict", "model", "bundle", "environment")
# Of two indexes that fit a query alike, SQLite takes the later, and it copies a table's in any order.
INDEXES = {
    "cell": ["bundle", "environment", "backend", "runtime", "started_at"],
    **{f"by_{name}": [name, "position", *(x for x in FILTERS if x != name)] for name in FILTERS},
    "by_outcome": ["model", "backend", "verdict", "position", "runtime"],
}


def upgrade() -> None:
    for name in INDEXES:
        op.drop_index(f"ix_runs_{name}", "runs")
    with op.batch_alter_table("runs") as runs:
        runs.alter_column("bundle", existing_type=String(20), nullable=True)

    connection = op.get_bind()
    for row in connection.execute(text("SELECT id, name FROM bundles WHERE name LIKE 'lab/%'")).all():
        if hashlib.sha256(row.name.encode()).hexdigest().startswith(row.id):  # and not a model that has such a name
            connection.execute(text("UPDATE runs SET bundle = NULL WHERE bundle = :id"), {"id": row.id})
            connection.execute(text("DELETE FROM latest WHERE bundle = :id"), {"id": row.id})
            connection.execute(text("DELETE FROM bundles WHERE id = :id"), {"id": row.id})
    for name, columns in INDEXES.items():
        op.create_index(f"ix_runs_{name}", "runs", columns)
