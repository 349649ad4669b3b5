"""One stage of a run: the shards that its documents are split into, and the attempts at each shard.

After a failure, a shard is tried again, split into smaller shards, or given to the stage's fallback. When nothing is
left to try, its result is its documents, marked as failed. A shard that has a checkpoint is not run at all.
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
from .needs import languages_in

BACK_OFF = (0.5, 1, 2, 4, 8, 16, 32, 60)
"""The seconds to wait before each further attempt. The last value repeats."""
_failure_of: Callable[[Document], Failure | None] = attrgetter("failure")


@dataclass(slots=True, eq=False)
class Shard:
    """The documents that one task of a stage works on."""

    operation: str
    documents: list[Document]
    key: str
    ready: float
    """The time from which it may be dispatched. It is in the future during a back-off."""
    failures: int = 0
    result: Sequence[Document] = ()
    parts: "Sequence[Shard]" = ()
    """The shards that replaced it after a failure: smaller ones, or one for the fallback."""

    def results(self) -> Sequence[Document]:
        return [document for part in self.parts for document in part.results()] if self.parts else self.result


class StageRun:
    def __init__(
        self, task: Task, flow: Flow, position: int, params: dict[str, Value], saved_progress: SavedProgress
    ) -> None:
        """`params` are the flow's parameters, which the stage's own may refer to as `$name`."""
        self.stage = stage = flow.stages[position]
        self.shards: list[Shard] = []
        self.unsent: deque[Shard] = deque()
        self.done = self.total = self.failed = 0
        """How many shards have their result, how many there are, and how many have failed for good."""
        self.failure: Failure | None = None
        """The failure of a stage that has no documents, or that could not start. Other failures are on documents."""
        self.batch_has_failures = False
        self._task = task
        self._saved_results, self._nested = saved_progress.results, saved_progress.nested
        self._params = self._key_params = {
            name: params[value[1:]] if isinstance(value, str) and value.startswith("$") else value
            for name, value in stage.params.items()
        }
        self._languages = languages_in(self._params.get(stage.language_parameter, ""))
        if task.secrets or stage.effects != "none":
            self._key_params = self._params_for_keys(flow, position)

    def add_shard(self, documents: list[Document], now: float) -> None:
        self.shards.append(shard := self._new_shard(self.stage.run, documents, now))
        self.unsent += self._register([shard])

    def results(self) -> list[Document]:
        return [document for shard in self.shards for document in shard.results()]

    def task_for(self, shard: Shard) -> Task:
        task, params = self._task, self._params
        return Task(
            attempt=0,  # The node numbers it when it is sent.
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
            languages=self._languages,
        )

    def relay(self, shard: Shard, report: Report) -> Report:
        """Turns a report from a shard's sub-flow into a report of this run."""
        step = replace(report.step, stage=f"{self.stage.name}/{report.step.stage}")
        return Report(self._task.attempt, step, self.nest(shard, report.checkpoints))

    def nest(self, shard: Shard, checkpoints: list[Checkpoint]) -> list[Checkpoint]:
        """Turns a sub-flow's checkpoints into this run's, and keeps them in case the shard is sent again."""
        self._nested[shard.key] += checkpoints
        return [Checkpoint((shard.key, *each.trail), each.documents) for each in checkpoints]

    def settle(self, shard: Shard, finish: Finish, now: float) -> Report:
        """Records the outcome of an attempt, and returns its report. Any shards to try next are added to `unsent`."""
        waited = max(0.0, now - shard.ready - finish.ran)
        attempt = shard.failures + 1
        result = finish.documents or []
        if self.stage.keeps:
            result = shards.with_kept_facts(shard.documents, result, self.stage)
        failure = finish.failure or next(filter(None, map(_failure_of, result)), None)
        retries = self._retries(shard, finish.failure, failure.code, now) if failure else None
        checkpoints: list[Checkpoint] = []
        if retries is not None:
            self.unsent += retries
        else:
            self.done += 1
            self.failed += failure is not None
            self._nested.pop(shard.key, None)
            shard.result = self._final_result_after_failure(shard, finish.failure, result) if failure else result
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
        """Returns the parameters as they go into the shards' keys.

        A secret stands for the job's first value of it, so that a retry with another password finds its checkpoints.
        A stage with side effects that repeats an earlier stage gets other keys, so that it is not skipped.
        """
        stage, secrets = self.stage, self._task.secrets
        params = {name: original_mask(str(each)) if each in secrets else each for name, each in self._params.items()}
        repeats = sum((each.run, each.params) == (stage.run, stage.params) for each in flow.stages[:position])
        return params | {f"{HOOK_PREFIX}repeat": repeats} if repeats and stage.effects != "none" else params

    def _new_shard(self, operation: str, documents: list[Document], now: float) -> Shard:
        return Shard(operation, documents, content_key(operation, documents, self._key_params), now)

    def _register(self, new: Sequence[Shard]) -> list[Shard]:
        """Adds shards to the counts, and returns those that have no checkpoint and must be run."""
        work: list[Shard] = []
        for shard in new:
            if saved := self._saved_results.get(shard.key):
                shard.result = saved.pop()
                self.done += 1
            elif self._saved_results and any(self._saved_results.get(part.key) for part in self._alternatives(shard)):
                shard.parts = self._alternatives(shard)
                work += self._register(shard.parts)
                continue
            else:
                work.append(shard)
            self.total += 1
        return work

    def _alternatives(self, shard: Shard) -> list[Shard]:
        """Returns what can replace a failed shard: its smaller units if it has several, or else the fallback."""
        parts = shards.split_for_retry(shard.documents, self.stage)
        if len(parts) > 1:
            return [self._new_shard(shard.operation, part, shard.ready) for part in parts]
        if self.stage.fallback not in ("", shard.operation):
            return [self._new_shard(self.stage.fallback, shard.documents, shard.ready)]
        return []

    def _retries(self, shard: Shard, failure: Failure | None, code: str, now: float) -> list[Shard] | None:
        """Returns the shards to try after a failed attempt, or None to give up.

        `failure` is None if only some of the documents failed, and the task as a whole did not.
        """
        shard.failures += 1
        shard.ready = now
        alternatives = self._alternatives(shard)
        if failure and failure.blame == "passing" and len(alternatives) < 2 and shard.failures < self.stage.attempts:
            shard.ready = now + BACK_OFF[min(shard.failures, len(BACK_OFF)) - 1]
            return [shard]
        if len(alternatives) == 1 and self.stage.fallback_on and code not in self.stage.fallback_on:
            return None
        # An engine does not say which page of a range failed, so a range is split. A sub-flow has retried by itself.
        by_page = self.stage.per and self.stage.per.unit == "page" and self.stage.alone == "document"
        if not alternatives or not (failure or by_page or self.stage.fallback):
            return None
        shard.parts = alternatives
        self.total -= 1
        return self._register(alternatives)

    def _final_result_after_failure(
        self, shard: Shard, failure: Failure | None, result: list[Document]
    ) -> list[Document]:
        if failure:
            result = [document.failed(_with_page_number(failure, document)) for document in shard.documents]
            if not result and not self.stage.keep_failed:
                self.failure = failure
        return [_failure_as_facts(document) for document in result] if self.stage.keep_failed else result

    def _checkpoints(self, shard: Shard, result: list[Document], failure: Failure | None) -> list[Checkpoint]:
        """Returns the checkpoints for a shard's result.

        Once a document has failed, a retry will split the batch differently, so each input gets its own checkpoint.
        """
        has_failures = failure or (len(shard.documents) > 1 and self.batch_has_failures)
        if not (has_failures and self.stage.alone):
            return [] if failure else [Checkpoint((shard.key,), result)]
        made: defaultdict[tuple[str, ...], list[Document]] = defaultdict(list)
        for document in result:
            made[document.origin[:1]].append(document)
        return [
            Checkpoint((content_key(shard.operation, part, self._key_params),), made[part[0].origin[:1]])
            for part in shards.split(shard.documents, Per(1, "input"))
            if part and not any(document.failure for document in made[part[0].origin[:1]])
        ]


def _with_page_number(failure: Failure, document: Document) -> Failure:
    if not document.pages or len(document.page_numbers) > 1:
        return failure
    return replace(failure, message=f"Page {document.pages[0]}: {failure.message}")


def _failure_as_facts(document: Document) -> Document:
    """Turns a document's failure into facts, so that later stages can handle it."""
    if not (failure := document.failure):
        return document
    return replace(document, failure=None).with_facts(error=failure.code, error_message=failure.message)
