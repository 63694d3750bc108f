"""Purchases, shopping dialogs, and a record of when each item changed."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("items", sa.Column("digest", sa.LargeBinary))
    op.add_column("items", sa.Column("revision", sa.BigInteger, nullable=False, server_default="0"))
    op.create_index("items_by_revision", "items", ["revision"])
    op.create_table(
        "purchases",
        sa.Column("user_key", sa.LargeBinary, primary_key=True),
        sa.Column("item_id", sa.Text, primary_key=True),
        sa.Column("number", sa.BigInteger, nullable=False),
        sa.Column("aspects", sa.Text, nullable=False),
        sa.Index("purchases_by_user", "user_key", "number"),
    )
    op.create_table(
        "dialogs",
        sa.Column("key", sa.LargeBinary, primary_key=True),
        sa.Column("user_key", sa.LargeBinary),
        sa.Column("active_at", sa.Double, nullable=False),
        sa.Column("state", sa.Text),
        sa.Index("dialogs_by_activity", "active_at"),
    )
