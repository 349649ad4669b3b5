"""Stored flows that run the operations `recall` and `keep` get the stages that look up and store renditions instead.

Each keeps its parameters' defaults and its delivery. Its jobs start again at the first stage, which finds whatever they
have stored. Pages that a job has recognised but not yet stored exist only in its checkpoints, so those get new keys.
"""

import json
from contextlib import suppress
from hashlib import sha256
from typing import Any

import msgspec
import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

Json = dict[str, Any]

_PARAMS = {"make": "", "part": "", "page": 1, "width": 256, "text": "keep", "language": "eng"}
_REQUEST = {name: f"${name}" for name in ("make", "part", "page", "width", "text")}
_LOOKUP_FACTS = {"stored_pdf": False, "lacks_thumbnail": False, "stored_words": False, "text_sources": ""}
_FACTS = _LOOKUP_FACTS | {"has_file": True, "route": "", "media_type": "", "pages_without_text": 0}
_NEEDS_PARTS = "not stored_pdf and (part or make == 'parts')"


def _stage(name: str, when: str = "", per: str = "document", **keys: object) -> Json:
    rule = {"expression": when, "defaults": {fact: value for fact, value in _FACTS.items() if fact in when}}
    return {"name": name, "run": name, "when": rule if when else None, "per": {"size": 1, "unit": per}, **keys}


def _store(name: str, when: str = "", per: str = "document", **keys: object) -> Json:
    return _stage(name, when, per, params=_REQUEST, alone="", **keys)


_STAGES = [
    _stage("identify", attempts=5),
    _stage("look-up", params=_REQUEST),
    _stage("fetch", "not stored_pdf", params={"no-file": "keep"}, attempts=5),
    _stage("look-up-content", "not stored_pdf", run="look-up", params=_REQUEST),
    _stage("inspect", _NEEDS_PARTS),
    _stage("unpack", "not stored_pdf and route == 'unpack'"),
    _store("store-parts", _NEEDS_PARTS, "input"),
    _stage("convert", "not stored_pdf", "input", alone="input"),
    _store("store-pdf", "not stored_pdf"),
    _stage("render", "lacks_thumbnail", params={"width": "$width"}),
    _store("store-thumbnail", "media_type == 'image/jpeg'"),
    _stage("transcribe", "pages_without_text == 0"),
    _store("store-text", "media_type == 'text/plain'"),
    _stage("find-text", "text_sources != '' and not has_file", attempts=5),
    _store("store-found-text", "text_sources != ''", "input"),
    _stage(
        "recognize",
        "not stored_words",
        "page",
        params={"language": "$language"},
        timeouts=[[600, 0, "*"]],
        language_parameter="language",
    ),
    _store("store-words", "not stored_words"),
    _stage("add-text", params={"sidecar": "text"}),
    _store("store-searchable", per="input", run="store-text"),
]

_DAMAGE = ValueError, LookupError, TypeError, AttributeError
"""What damaged JSON raises. Such a row is left as it is, and the controller fails only the jobs that need it."""

# Failed and cancelled jobs are included, because a retry continues from their checkpoints.
_HISTORY = sa.text("""
    SELECT job, number, command, checkpoints FROM history JOIN jobs ON jobs.id = history.job
    WHERE state <> 'succeeded' AND checkpoints <> '[]' AND command LIKE :pinned
""")
_UPDATE_FLOW = sa.text("UPDATE flows SET definition = :definition WHERE id = :id")
_UPDATE_HISTORY = sa.text("UPDATE history SET checkpoints = :checkpoints WHERE job = :job AND number = :number")


def upgrade() -> None:
    connection = op.get_bind()
    for stored in connection.execute(sa.text("SELECT id, definition FROM flows")).all():
        with suppress(*_DAMAGE):
            _upgrade_flow(connection, stored.id, json.loads(stored.definition))


def _upgrade_flow(connection: sa.Connection, id: str, flow: Json) -> None:
    if not any(stage["run"] in ("recall", "keep") for stage in flow["stages"]):
        return
    deliveries = [stage for stage in flow["stages"] if stage["run"] == "deliver"]
    flow |= {"stages": _STAGES + deliveries, "params": _PARAMS | flow["params"]}
    connection.execute(_UPDATE_FLOW, {"id": id, "definition": json.dumps(flow)})
    for row in connection.execute(_HISTORY, {"pinned": f'%"{id}"%'}).all():
        with suppress(*_DAMAGE):
            language = (flow["params"] | json.loads(row.command).get("params", {}))["language"]
            results = (documents[0] for _, documents in json.loads(row.checkpoints) if len(documents) == 1)
            pages = [_page_checkpoint(result, language) for result in results if _is_recognized_page(result)]
            connection.execute(
                _UPDATE_HISTORY, {"job": row.job, "number": row.number, "checkpoints": json.dumps(pages)}
            )


def _is_recognized_page(document: Json) -> bool:
    facts = document.get("facts", {})
    return facts.get("step") == "recognize" and "confidence" in facts and "failure" not in document


def _page_checkpoint(result: Json, language: str) -> list[object]:
    """Returns a checkpoint with this result of `recognize`, under the key of the page as `look-up` describes it."""
    facts = {name: value for name, value in result["facts"].items() if name != "step"} | {"stored_pdf": True}
    page = {name: value for name, value in result.items() if name not in ("annexes", "findings")}
    page["facts"] = {name: value for name, value in facts.items() if name != "confidence"}
    encoded = msgspec.msgpack.encode(("recognize", [page], {"language": language}), order="sorted")
    return [[sha256(encoded).hexdigest()[:32]], [result | {"facts": facts}]]
