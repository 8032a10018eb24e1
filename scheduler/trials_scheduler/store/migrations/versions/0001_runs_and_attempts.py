"""Runs, their attempts and the deployment's id."""

import secrets

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    deployment = op.create_table("deployment", sa.Column("id", sa.String, primary_key=True))
    op.bulk_insert(deployment, [{"id": secrets.token_hex(6)}])
    op.create_table(
        "runs",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("key", sa.String, unique=True),
        sa.Column("plan", sa.String, nullable=False),
        sa.Column("caps", sa.String, nullable=False),
        sa.Column("local", sa.Boolean, nullable=False),
        sa.Column("state", sa.String, nullable=False, index=True),
        sa.Column("verdict", sa.String),
        sa.Column("revision", sa.Integer, nullable=False),
        sa.Column("created", sa.Double, nullable=False, index=True),
        sa.Column("updated", sa.Double, nullable=False),
        sa.Column("seconds", sa.Double, nullable=False),
        sa.Column("progress", sa.String, nullable=False),
        sa.Column("result", sa.String),
    )
    op.create_table(
        "attempts",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("run", sa.String, sa.ForeignKey("runs.id"), nullable=False),
        sa.Column("case_id", sa.String, nullable=False),
        sa.Column("arm", sa.String, nullable=False),
        sa.Column("number", sa.Integer, nullable=False),
        sa.Column("worker", sa.String, nullable=False),
        sa.Column("allowance", sa.Double),
        sa.Column("started", sa.Double, nullable=False),
        sa.Column("state", sa.String, nullable=False),
        sa.Column("reported", sa.Boolean, nullable=False),
        sa.Column("fault", sa.String),
        sa.Column("spent", sa.Double, nullable=False),
        sa.Column("grader_cost", sa.Double, nullable=False),
        sa.Column("result", sa.String),
    )
    slot = ["run", "case_id", "arm", "number"]
    settles = sa.text("state IN ('counted', 'lost')")
    op.create_index("attempts_by_slot", "attempts", slot)
    op.create_index(
        "each_trial_counts_once",
        "attempts",
        slot,
        unique=True,
        sqlite_where=settles,
        postgresql_where=settles,
    )
