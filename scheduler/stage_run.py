"""One stage of a run: the shards that its documents are cut into, and the attempts at each.

A shard is tried until it has a result, in which a document that failed keeps its place. After a failure it is tried
again, or cut into smaller shards, or given to the stage's fallback. A shard that has a checkpoint is not tried at all.
"""

from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from operator import attrgetter

from msgspec.structs import replace

from ..model.document import Document, Value
from ..model.failure import Failure
from ..model.flow import HOOK_PREFIX, Flow, Per
from ..model.keys import content_key, original_mask
from ..model.messages import Checkpoint, Finish, Report, Step, Task
from . import shards
from .checkpoints import SavedProgress

BACK_OFF = (0.5, 1, 2, 4, 8, 16, 32, 60)
"""Seconds before each further attempt. The last is repeated."""
_failure_of: Callable[[Document], Failure | None] = attrgetter("failure")


@dataclass(slots=True, eq=False)
class Shard:
    """Some documents on their way through one stage."""

    operation: str
    documents: list[Document]
    key: str
    ready: float
    """When it may be dispatched: at once, or after a back-off."""
    failures: int = 0
    result: Sequence[Document] = ()
    parts: "Sequence[Shard]" = ()
    """The shards that took its place: smaller ones, or one for the fallback."""

    def results(self) -> Sequence[Document]:
        return [document for part in self.parts for document in part.results()] if self.parts else self.result


class StageRun:
    def __init__(
        self, task: Task, flow: Flow, position: int, params: dict[str, Value], recorded: SavedProgress
    ) -> None:
        """`params` are the flow's."""
        self.stage = stage = flow.stages[position]
        self.shards: list[Shard] = []
        self.unsent: deque[Shard] = deque()
        self.done = self.total = self.failed = 0
        """How many shards have their result, how many there are, and how many have failed for good."""
        self.failure: Failure | None = None
        """Only for a batch with no document to carry it."""
        self.batch_has_failures = False
        self._task = task
        self._copies_findings = flow.copies_findings
        self._results, self._nested = recorded.results, recorded.nested
        self._params = self._key_params = {
            name: params[value[1:]] if isinstance(value, str) and value.startswith("$") else value
            for name, value in stage.params.items()
        }
        if task.secrets or stage.effects != "none":
            self._key_params = self._params_for_keys(flow, position)

    def add_shard(self, documents: list[Document], now: float) -> None:
        self.shards.append(shard := self._shard(self.stage.run, documents, now))
        self.unsent += self._open([shard])

    def results(self) -> list[Document]:
        return [document for shard in self.shards for document in shard.results()]

    def task_for(self, shard: Shard) -> Task:
        task, params = self._task, self._params
        return Task(
            attempt=0,  # Numbered when it is sent.
            job=task.job,
            project=task.project,
            requester=task.requester,
            rank=task.rank,
            operation=shard.operation,
            documents=shard.documents,
            params=params,
            secrets=task.secrets and {mask: each for mask, each in task.secrets.items() if mask in params.values()},
            timeouts=self.stage.timeouts or task.timeouts,
            labels=self.stage.labels,
            checkpoints=list(self._nested.get(shard.key, ())),
            assets=task.assets,
        )

    def relay(self, shard: Shard, report: Report) -> Report:
        """A sub-flow's report on a shard, as this run tells it."""
        step = replace(report.step, stage=f"{self.stage.name}/{report.step.stage}")
        return Report(self._task.attempt, step, self.nest(shard, report.checkpoints))

    def nest(self, shard: Shard, checkpoints: list[Checkpoint]) -> list[Checkpoint]:
        """A sub-flow's checkpoints as those of this run. If the shard is sent again, it takes them along."""
        self._nested[shard.key] += checkpoints
        return [Checkpoint((shard.key, *each.trail), each.documents) for each in checkpoints]

    def settle(self, shard: Shard, finish: Finish, now: float) -> Report:
        """Take the outcome of an attempt. What is to be tried in the shard's place is added to `unsent`."""
        waited = max(0.0, now - shard.ready - finish.ran)
        attempt = shard.failures + 1
        result = finish.documents or []
        if self.stage.keeps:
            result = shards.with_kept_facts(shard.documents, result, self.stage)
        failure = finish.failure or next(filter(None, map(_failure_of, result)), None)
        again = self._again(shard, finish.failure, failure.code, now) if failure else None
        checkpoints: list[Checkpoint] = []
        if again is not None:
            self.unsent += again
        else:
            self.done += 1
            self.failed += failure is not None
            self._nested.pop(shard.key, None)
            shard.result = self._given_up(shard, finish.failure, result) if failure else result
            checkpoints = [] if finish.failure else self._checkpoints(shard, result, failure)
        step = Step(
            stage=self.stage.name,
            operation=shard.operation,
            state="failed" if failure else "succeeded",
            device=finish.device,
            engine=finish.engine,
            attempt=attempt,
            ended=now,
            waited=waited,
            ran=finish.ran,
            done=self.done,
            total=self.total,
            failed=self.failed,
            media_types=tuple({each.media_type: None for each in result if "media_type" in each.facts}),
            error=failure,
        )
        return Report(self._task.attempt, step, checkpoints)

    def _params_for_keys(self, flow: Flow, position: int) -> dict[str, Value]:
        """A retry with another password finds the same checkpoints. A side effect that a flow has twice does not."""
        stage, secrets = self.stage, self._task.secrets
        params = {name: original_mask(str(each)) if each in secrets else each for name, each in self._params.items()}
        repeats = sum((each.run, each.params) == (stage.run, stage.params) for each in flow.stages[:position])
        return params | {f"{HOOK_PREFIX}repeat": repeats} if repeats and stage.effects != "none" else params

    def _shard(self, operation: str, documents: list[Document], now: float) -> Shard:
        return Shard(operation, documents, content_key(operation, documents, self._key_params), now)

    def _open(self, new: Sequence[Shard]) -> list[Shard]:
        """Count shards in, and return those that no checkpoint answers."""
        work: list[Shard] = []
        for shard in new:
            if saved := self._results.get(shard.key):
                shard.result = saved.pop()
                self.done += 1
            elif self._results and any(self._results.get(part.key) for part in self._alternatives(shard)):
                shard.parts = self._alternatives(shard)
                work += self._open(shard.parts)
                continue
            else:
                work.append(shard)
            self.total += 1
        return work

    def _alternatives(self, shard: Shard) -> list[Shard]:
        """What may be tried in place of a shard: its single units, or else the fallback."""
        parts = shards.split_for_retry(shard.documents, self.stage, self._copies_findings)
        if len(parts) > 1:
            return [self._shard(shard.operation, part, shard.ready) for part in parts]
        if self.stage.fallback not in ("", shard.operation):
            return [self._shard(self.stage.fallback, shard.documents, shard.ready)]
        return []

    def _again(self, shard: Shard, failure: Failure | None, code: str, now: float) -> list[Shard] | None:
        """What to try after a failure of the task, or without one, of some of its documents. None if nothing."""
        shard.failures += 1
        shard.ready = now
        alternatives = self._alternatives(shard)
        if failure and failure.blame == "passing" and len(alternatives) < 2 and shard.failures < self.stage.attempts:
            shard.ready = now + BACK_OFF[min(shard.failures, len(BACK_OFF)) - 1]
            return [shard]
        if len(alternatives) == 1 and self.stage.fallback_on and code not in self.stage.fallback_on:
            return None
        # An engine that fails a range does not say for which page. A sub-flow has had its own second tries.
        by_page = self.stage.per and self.stage.per.unit == "page" and self.stage.alone == "document"
        if not alternatives or not (failure or by_page or self.stage.fallback):
            return None
        shard.parts = alternatives
        self.total -= 1
        return self._open(alternatives)

    def _given_up(self, shard: Shard, failure: Failure | None, result: list[Document]) -> list[Document]:
        if failure:
            result = [document.failed(_naming_page(failure, document)) for document in shard.documents]
            if not result and not self.stage.keep_failed:
                self.failure = failure
        return [_kept(document) for document in result] if self.stage.keep_failed else result

    def _checkpoints(self, shard: Shard, result: list[Document], failure: Failure | None) -> list[Checkpoint]:
        """Once a document has failed, a retry will cut the batch differently, so each input is saved by itself."""
        spoiled = failure or (len(shard.documents) > 1 and self.batch_has_failures)
        if not (spoiled and self.stage.alone):
            return [] if failure else [Checkpoint((shard.key,), result)]
        made: defaultdict[tuple[str, ...], list[Document]] = defaultdict(list)
        for document in result:
            made[document.origin[:1]].append(document)
        return [
            Checkpoint((content_key(shard.operation, part, self._key_params),), made[part[0].origin[:1]])
            for part in shards.split(shard.documents, Per(1, "input"))
            if part and not any(document.failure for document in made[part[0].origin[:1]])
        ]


def _naming_page(failure: Failure, document: Document) -> Failure:
    if not document.pages or len(document.page_numbers) > 1:
        return failure
    return replace(failure, message=f"Page {document.pages[0]}: {failure.message}")


def _kept(document: Document) -> Document:
    if not (failure := document.failure):
        return document
    return replace(document, failure=None).with_facts(error=failure.code, error_message=failure.message)
