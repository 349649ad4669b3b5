"""A job lists its assets and its pinned templates once, in a manifest in the store.

Releases 0.1.0 and 0.2.0 attached them to each document as annexes. The annexes stay, because the keys of checkpoints
and the ids of reviews are hashes of whole documents.
"""

import json

import sqlalchemy as sa
from alembic import context, op

revision = "0009"
down_revision = "0008"

_MANIFEST_KEYS = {"assets": "sent", "templates": "templates"}
"""The key in the manifest for each folder of annexes."""

_DAMAGE = ValueError, LookupError, TypeError, AttributeError
"""What damaged JSON raises. Such a row is left as it is, and the controller fails only the jobs that need it."""

# Failed and cancelled jobs are included, because they can be retried.
_JOBS = sa.text("""SELECT id, project FROM jobs WHERE state <> 'succeeded' AND command LIKE '%"annexes":%'""")
_COMMAND = sa.text("SELECT command FROM jobs WHERE id = :id")
_UPDATE_COMMAND = sa.text("UPDATE jobs SET command = :command WHERE id = :id")
_ADD_FILE_USE = sa.text("""
    INSERT INTO file_uses (owner, sha256, project) VALUES (:owner, :sha256, :project) ON CONFLICT DO NOTHING
""")


def upgrade() -> None:
    connection, store = op.get_bind(), context.config.attributes["store"]
    manifests: set[object] = set()
    for job in connection.execute(_JOBS).all():
        try:
            command = json.loads(connection.scalar(_COMMAND, {"id": job.id}))
            annexes = command["documents"][0]["annexes"].items()  # All documents of a command have the same ones.
        except _DAMAGE:
            continue
        manifest: dict[str, dict[str, object]] = {}
        for annex, file in annexes:
            folder, _, name = annex.partition("/")
            if folder in _MANIFEST_KEYS:
                manifest.setdefault(_MANIFEST_KEYS[folder], {})[name] = file
        if not manifest:
            continue
        manifests.add(stored := store.put(json.dumps(manifest).encode()))
        command["assets"] = [stored.sha256, stored.size]
        command["asset_files"] = [file for files in manifest.values() for file in files.values()]
        connection.execute(_UPDATE_COMMAND, {"id": job.id, "command": json.dumps(command)})
        connection.execute(_ADD_FILE_USE, {"owner": f"job/{job.id}", "sha256": stored.sha256, "project": job.project})
    if manifests:
        store.sync(manifests)
