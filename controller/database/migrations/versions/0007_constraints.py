"""Adds foreign keys and checks, and renames the columns that order the review queue.

SQLite can only add a constraint by copying the table, so this takes time and disk space in proportion to the jobs.
"""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"

_REFERRING_TO = {
    ("project", "projects", "name"): [
        "jobs",
        "templates",
        "timetables",
        "windows",
        "queue_claims",
        "file_uses",
        "cache",
        "objects",
    ],
    ("job", "jobs", "id"): ["history", "outcome_pages", "secrets", "callbacks", "reviews"],
    ("token", "tokens", "sha256"): ["sessions"],
}
_FINAL = "'succeeded', 'failed', 'cancelled'"
_CHECKS = {
    "jobs": {
        "jobs_state_check": f"state IN ('queued', 'running', 'paused', 'review', {_FINAL})",
        "jobs_ended_check": f"(state IN ({_FINAL})) = (ended IS NOT NULL)",
    },
    "objects": {"objects_state_check": "state IN ('pending', 'in-ocr', 'done', 'failed', 'none', 'deleted')"},
    "reviews": {"reviews_verdict_check": "verdict IN ('approved', 'rejected')"},
}


def upgrade() -> None:
    _restore_projects_that_still_have_work()
    op.drop_index("reviews_queue", "reviews")
    op.alter_column("reviews", "lateness", new_column_name="rank")
    op.alter_column("reviews", "place", new_column_name="position")
    op.execute("UPDATE reviews SET rank = -rank")

    for (column, parent, key), tables in _REFERRING_TO.items():
        for table in tables:
            # A write that raced with the removal of its job, project or token may have left a row behind.
            op.execute(f"DELETE FROM {table} WHERE NOT EXISTS (SELECT 1 FROM {parent} WHERE {key} = {table}.{column})")
            with op.batch_alter_table(table) as batch:
                batch.create_foreign_key(f"{table}_{column}_fkey", parent, [column], [key], ondelete="CASCADE")
                for name, condition in _CHECKS.get(table, {}).items():
                    batch.create_check_constraint(name, condition)
                if table in ("history", "secrets"):
                    batch.drop_column("project")

    with op.batch_alter_table("roles") as batch:
        batch.create_check_constraint(
            "roles_role_check", "role IN ('administrator', 'submitter', 'verifier', 'viewer')"
        )
    order, undecided = ["project", sa.text("rank DESC"), "job", "position"], sa.text("verdict IS NULL")
    op.create_index("reviews_queue", "reviews", order, sqlite_where=undecided, postgresql_where=undecided)


def _restore_projects_that_still_have_work() -> None:
    """A job, template or timetable could be accepted while its project was being removed. It must not be lost."""
    op.execute(
        "INSERT INTO projects (name) SELECT project FROM jobs"
        " UNION SELECT project FROM templates UNION SELECT project FROM timetables EXCEPT SELECT name FROM projects"
    )
