"""The ledger of backfills, and a retention period for live conversations."""

import time

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    live = sa.text("active_at IS NOT NULL")
    op.add_column("conversations", sa.Column("source", sa.LargeBinary))
    op.add_column("conversations", sa.Column("version", sa.BigInteger))
    op.create_index(
        "conversations_by_activity", "conversations", ["active_at"], sqlite_where=live, postgresql_where=live
    )
    op.create_table(
        "backfills",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("active_at", sa.Double, nullable=False),
        sa.Column("secret", sa.LargeBinary, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "backfill_chunks",
        sa.Column("backfill", sa.Integer, sa.ForeignKey("backfills.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("first", sa.BigInteger, primary_key=True),
        sa.Column("counts", sa.Text, nullable=False),
    )
    # What was stored while nothing expired is not deleted unless the operator sets a period.
    op.execute(
        sa.text(
            "INSERT INTO installation (name, value) SELECT 'retention_since', :now "
            "WHERE EXISTS (SELECT 1 FROM conversations)"
        ).bindparams(now=str(time.time()))
    )
