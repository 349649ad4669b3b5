"""Findings have their page as a field, and are no longer copied to every page range."""

import json
import re
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

_CHECKPOINTS_BEFORE_REVIEW = """
    SELECT job, number, checkpoints FROM history JOIN jobs ON jobs.id = history.job
    WHERE state <> 'succeeded' AND checkpoints LIKE '%"message":"Page %' AND job NOT IN (SELECT job FROM reviews)
"""


def upgrade() -> None:
    connection = op.get_bind()
    for key, definition in connection.execute(sa.text("SELECT id, definition FROM flows")).all():
        flow = json.loads(definition) | {"copies_findings": True}
        update = sa.text("UPDATE flows SET definition = :flow WHERE id = :key")
        connection.execute(update, {"flow": json.dumps(flow), "key": key})
    # A job that has failed or was cancelled is included, since a retry goes on from its checkpoints.
    # A job that has reached a verifier is past the stages that read the page, and its checkpoints must keep their keys.
    for job, number, text in connection.execute(sa.text(_CHECKPOINTS_BEFORE_REVIEW)).all():
        checkpoints = json.dumps(json.loads(text, object_hook=_with_page))
        update = sa.text("UPDATE history SET checkpoints = :checkpoints WHERE job = :job AND number = :number")
        connection.execute(update, {"checkpoints": checkpoints, "job": job, "number": number})


def _with_page(item: dict[str, Any]) -> dict[str, Any]:
    """Every finding about a single page began with these words."""
    about = item.keys() == {"code", "message"} and re.match(r"Page (\d+) of ", str(item["message"]))
    return item | {"page": int(about[1])} if about else item
