"""Limits the expiry time of jobs. Release 0.2.0 accepted a `retention` that reached past the year 9999."""

from datetime import UTC, datetime

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    latest = datetime(9999, 12, 30, tzinfo=UTC).timestamp()
    jobs = sa.table("jobs", sa.column("expires", sa.Double[float]()))
    op.execute(jobs.update().where(jobs.c.expires > latest).values(expires=latest))
