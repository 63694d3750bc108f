"""Conversations, pairs, the catalogue and model versions."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def _conversation_key() -> sa.Column[bytes]:
    owner = sa.ForeignKey("conversations.key", ondelete="CASCADE")
    return sa.Column("conversation_key", sa.LargeBinary, owner, primary_key=True)


def upgrade() -> None:
    op.create_table(
        "installation",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("value", sa.Text, nullable=False),
    )
    op.create_table(
        "conversations",
        sa.Column("key", sa.LargeBinary, primary_key=True),
        sa.Column("draw", sa.Integer, nullable=False),
        sa.Column("user_key", sa.LargeBinary),
        sa.Column("issue_type", sa.Text),
        sa.Column("sub_issue_type", sa.Text),
        sa.Column("started_at", sa.Double),
        sa.Column("active_at", sa.Double),
        sa.Column("closed", sa.Boolean, nullable=False),
        sa.Column("digest", sa.LargeBinary),
        sa.Column("memory", sa.LargeBinary),
        sa.Column("requests", sa.LargeBinary),
        sa.Index("conversations_by_closed", "closed"),
    )
    op.create_table(
        "messages",
        _conversation_key(),
        sa.Column("seq", sa.BigInteger, primary_key=True),
        sa.Column("step", sa.Integer, primary_key=True),
        sa.Column("role", sa.Text, nullable=False),
        sa.Column("text", sa.Text, nullable=False),
        sa.Column("foreign_kinds", sa.Text, nullable=False),
    )
    op.create_table(
        "pairs",
        _conversation_key(),
        sa.Column("context_length", sa.Integer, primary_key=True),
        sa.Column("response", sa.Text, nullable=False),
    )
    op.create_table(
        "items",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("title", sa.Text, nullable=False),
        sa.Column("description", sa.Text, nullable=False),
        sa.Column("category", sa.JSON, nullable=False),
        sa.Column("attributes", sa.JSON, nullable=False),
        sa.Column("price", sa.Double),
        sa.Column("in_stock", sa.Boolean, nullable=False),
    )
    op.create_table(
        "blobs",
        sa.Column("digest", sa.Text, primary_key=True),
        sa.Column("part", sa.Integer, primary_key=True),
        sa.Column("data", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "model_versions",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("stage", sa.Text, nullable=False),
        sa.Column("method", sa.Text, nullable=False),
        sa.Column("classifier_id", sa.Integer, sa.ForeignKey("model_versions.id")),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("files", sa.JSON, nullable=False),
    )
    op.create_table(
        "active_models",
        sa.Column("stage", sa.Text, primary_key=True),
        sa.Column("version_id", sa.Integer, sa.ForeignKey("model_versions.id"), nullable=False),
    )
