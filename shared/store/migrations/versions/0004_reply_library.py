"""Supervisors' decisions about replies, and agents' feedback on suggestions."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "reply_decisions",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("origin", sa.Text, nullable=False),
        sa.Column("text", sa.Text, nullable=False),
        sa.Column("foreign_kinds", sa.Text, nullable=False),
        sa.Column("variants", sa.Text, nullable=False),
    )
    op.create_table(
        "feedback",
        sa.Column("key", sa.LargeBinary, primary_key=True),
        sa.Column("suggestion_id", sa.Text),
        sa.Column("outcome", sa.Text, nullable=False),
        sa.Column("requests", sa.LargeBinary, nullable=False),
        sa.Column("received_at", sa.Double, nullable=False),
    )
    op.create_index("feedback_by_age", "feedback", ["received_at"])
