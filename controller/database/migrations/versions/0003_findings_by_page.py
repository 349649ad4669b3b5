"""Findings get their page as a field, and stages name the parameter that holds their languages.

Release 0.2.0 copied a document's findings to each of its page ranges, and a checkpoint's key is a hash of such a range.
Since only the first range gets them, the checkpoints of the other ranges need new keys. Without those their work would
be repeated, and a verifier would be asked again about the new results.
"""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from hashlib import sha256
from typing import Any

import msgspec
import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

Json = dict[str, Any]

_DAMAGE = ValueError, LookupError, TypeError, AttributeError
"""What damaged JSON raises. Such a row is left as it is, and the controller fails only the jobs that need it."""

# Failed and cancelled jobs are included, because a retry continues from their checkpoints.
_JOBS = sa.text("""
    SELECT id, command, id IN (SELECT job FROM reviews) AS has_reviews FROM jobs
    WHERE state <> 'succeeded' AND id IN (SELECT job FROM history WHERE checkpoints LIKE '%"findings":%')
""")
_HISTORY = sa.text("SELECT number, checkpoints FROM history WHERE job = :job")
_UPDATE_FLOW = sa.text("UPDATE flows SET definition = :definition WHERE id = :id")
_UPDATE_HISTORY = sa.text("UPDATE history SET checkpoints = :checkpoints WHERE job = :job AND number = :number")


def upgrade() -> None:
    connection = op.get_bind()
    flows: dict[str, Json] = {}
    for row in connection.execute(sa.text("SELECT id, definition FROM flows")).all():
        with suppress(*_DAMAGE):
            flow = json.loads(row.definition)
            for stage in flow["stages"]:
                if "language" in stage.get("params", {}):
                    stage["language_parameter"] = "language"
            connection.execute(_UPDATE_FLOW, {"id": row.id, "definition": json.dumps(flow)})
            flows[row.id] = flow
    for job in connection.execute(_JOBS).all():
        with suppress(*_DAMAGE):
            connection.execute(_UPDATE_HISTORY, _new_history(connection, job, flows))


def _new_history(connection: sa.Connection, job: sa.Row[Any], flows: dict[str, Json]) -> list[Json]:
    """Returns the job's rows of `history`, with their checkpoints migrated."""
    command = json.loads(job.command)
    history = {row.number: json.loads(row.checkpoints) for row in connection.execute(_HISTORY, {"job": job.id})}
    results = {trail[0]: made for row in history.values() for trail, made in row if len(trail) == 1}
    keys = _new_keys(flows[command["definition"]], command, results)
    rows: list[Json] = []
    for number, row in history.items():
        # Two equal documents can have the same old key and different new ones.
        rekeyed = [[[key, *trail[1:]], made] for trail, made in row for key in keys.get(trail[0]) or trail[:1]]
        # A job with reviews is past the stages that read a finding's page, and its documents must stay as they are.
        checkpoints = rekeyed if job.has_reviews else json.loads(json.dumps(rekeyed), object_hook=_with_page)
        rows.append({"job": job.id, "number": number, "checkpoints": json.dumps(checkpoints)})
    return rows


def _new_keys(flow: Json, command: Json, results: dict[str, list[Json]]) -> dict[str, set[str]]:
    """Returns the new keys by the old ones.

    A checkpoint does not record its input. So every document that the job is known to have had is cut as each stage
    would cut it, and a range whose key is among the `results` must have been the input of that checkpoint.
    """
    documents = [document for made in results.values() for document in made]
    values, keys = flow["params"] | command.get("params", {}), dict[str, set[str]]()

    def find_results(stage: Json, document: Json, size: int, is_first: bool) -> Iterator[Json]:
        params = {
            name: values[value[1:]] if str(value).startswith("$") else value
            for name, value in stage.get("params", {}).items()
        }
        for place, pages in enumerate(_ranges(document, size)):
            keeps_findings = is_first and place == 0
            old_keys = {name: _key(name, pages, params) for name in (stage["run"], stage.get("fallback"))}
            if operation := next((name for name, key in old_keys.items() if key in results), None):
                new_input: Json = pages if keeps_findings else pages | {"findings": []}
                keys.setdefault(old_keys[operation], set()).add(_key(operation, new_input, params))
                yield from results[old_keys[operation]]
            elif size > 1:  # A range that failed was retried page by page.
                yield from find_results(stage, pages, 1, keeps_findings)

    for stage in flow["stages"]:
        if (per := stage.get("per")) and per["unit"] == "page":
            found = [list(find_results(stage, document, per["size"], True)) for document in documents]
            documents += [_joined(ranges) for ranges in found if ranges and all("pages" in each for each in ranges)]
    return keys


def _key(operation: str | None, document: Json, params: Json) -> str:
    without_defaults = {name: value for name, value in document.items() if value not in (None, [], {})}
    return sha256(msgspec.msgpack.encode((operation, [without_defaults], params), order="sorted")).hexdigest()[:32]


def _ranges(document: Json, size: int) -> list[Json]:
    """Cuts a document into page ranges as release 0.2.0 did."""
    first, last = document.get("pages") or (1, int(document.get("facts", {}).get("page_count", 0)))
    if last - first < size:
        return [document]
    ranges: list[Json] = [
        {"pages": [start, min(start + size - 1, last)], "annexes": {}} for start in range(first, last + 1, size)
    ]
    for name, file in document.get("annexes", {}).items():
        page = re.match(r"page/(\d+)(/|$)", name)
        owners = (
            ranges if not page else [ranges[(int(page[1]) - first) // size]] if first <= int(page[1]) <= last else []
        )
        for owner in owners:
            owner["annexes"][name] = file
    return [document | each for each in ranges]


def _joined(ranges: list[Json]) -> Json:
    """Joins the page ranges of a document as release 0.2.0 did."""
    facts: Json = {}
    for name, value in (fact for each in ranges for fact in each.get("facts", {}).items()):
        if not isinstance(facts.setdefault(name, value), str) and not isinstance(value, str):
            facts[name] = min(facts[name], value)
    pages = [ranges[0]["pages"][0], ranges[-1]["pages"][1]]
    findings = {tuple(finding.values()): finding for each in ranges for finding in each.get("findings", [])}
    return ranges[0] | {
        "pages": None if pages == [1, facts.get("page_count")] else pages,
        "facts": facts,
        "annexes": {name: file for each in ranges for name, file in each.get("annexes", {}).items()},
        "findings": list(findings.values()),
    }


def _with_page(item: Json) -> Json:
    """Adds the page to a finding. The message of every finding about a single page began with the page's number."""
    about = item.keys() == {"code", "message"} and re.match(r"Page (\d+) of ", str(item["message"]))
    return item | {"page": int(about[1])} if about else item
