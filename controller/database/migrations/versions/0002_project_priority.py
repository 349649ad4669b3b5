"""Projects get a priority, and each project has its own verification queue."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("projects", sa.Column("priority", sa.Integer(), nullable=False, server_default="0"))
    undecided = sa.text("verdict IS NULL")
    op.drop_index("reviews_queue", "reviews")
    op.create_index(
        "reviews_queue",
        "reviews",
        ["project", "lateness", "job", "place"],
        sqlite_where=undecided,
        postgresql_where=undecided,
    )
