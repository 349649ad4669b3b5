"""The flow interpreter: one task from above, taken through the stages of a flow.

A stage cuts the batch into shares. Each share is tried until it has a result, in which a document that failed keeps
its place. When all shares have theirs, they are joined into the batch of the next stage. A stage with side
effects waits until that batch is committed, and `recorded.py` says how a later run gets back to it.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import compress

from msgspec.structs import replace

from ..model.document import NO_FILE, Document, Value
from ..model.failure import Failure, Fault
from ..model.flow import HOOK, Flow, Per, Stage
from ..model.keys import first_value, key_of
from ..model.messages import Checkpoint, Finish, Report, Step, Task
from . import shares
from .carry_over import carry_over, numbered, unnumbered
from .recorded import Recorded, input_checkpoint
from .rules import holds

_BACK_OFF = (0.5, 1, 2, 4, 8, 16, 32, 60)
"""Seconds before each further attempt. The last is repeated."""


@dataclass(slots=True, eq=False)
class Share:
    """Some documents on their way through one stage."""

    operation: str
    documents: list[Document]
    key: str
    ready: float
    """When it may be dispatched: at once, or after a back-off."""
    failures: int = 0
    result: Sequence[Document] = ()
    parts: "Sequence[Share]" = ()
    """The shares that took its place: smaller ones, or one for the fallback."""

    def results(self) -> Iterator[Document]:
        yield from self.result
        for part in self.parts:
            yield from part.results()


class Run:
    def __init__(self, task: Task, flow: Flow, now: float) -> None:
        self.task = task
        self.began = now
        self.has_failed = False
        self.stage = flow.stages[0]
        self.done = self.total = self._failed = 0
        self._recorded = recorded = Recorded(task.checkpoints)
        self._stages = flow.stages
        self._position = recorded.start - 1  # Of the present stage.
        self._merged = bool(recorded.start) and any(map(_merges, flow.stages[: recorded.start]))
        self._params = flow.params | task.params
        self._batch = recorded.inputs.get(recorded.start, task.documents)
        self._failure: Failure | None = None  # Only for a batch with no document to carry it.
        self._chosen: list[bool] = []  # For each document of the batch, whether the present stage takes it.
        self._shares: list[Share] = []
        self._stage_params: dict[str, Value] = {}
        self._key_params: dict[str, Value] = {}
        self._results, self._nested = recorded.results, recorded.nested
        self._delivered: dict[int, Document] = {}  # By an earlier run of the present stage, by their numbers.

    def advance(self, now: float) -> list[Share] | Finish:
        """While no share is open, move on. Returns the shares of the next stage with work, or the run's end."""
        while self.done == self.total:
            if self._shares:
                self._join()
            if self._position == len(self._stages) - 1 or self._failure:
                documents = None if self._failure else self._outcome()
                return Finish(self.task.attempt, documents, self._failure, ran=now - self.began)
            self._position += 1
            self.stage = self._stages[self._position]
            if work := self._begin(now):
                return work
        return []

    def to_commit(self) -> Checkpoint | None:
        """What must be committed before the shares that `advance` has returned may start."""
        # The input of a first stage is the task's own, which was committed before the task was sent.
        if self.stage.effects == "none" or not self._position:
            return None
        return input_checkpoint(self._position, self._batch)

    def task_for(self, share: Share) -> Task:
        task, params = self.task, self._stage_params
        return Task(
            attempt=0,  # Numbered when it is sent.
            job=task.job,
            project=task.project,
            requester=task.requester,
            rank=task.rank,
            operation=share.operation,
            documents=share.documents,
            params=params,
            secrets={mask: secret for mask, secret in task.secrets.items() if mask in params.values()},
            timeouts=self.stage.timeouts or task.timeouts,
            labels=self.stage.labels,
            checkpoints=list(self._nested.get(share.key, ())),
        )

    def relay(self, share: Share, report: Report) -> Report:
        """A sub-flow's report on a share, as this run tells it."""
        step = replace(report.step, stage=f"{self.stage.name}/{report.step.stage}")
        return Report(self.task.attempt, step, self.nest(share, report.checkpoints))

    def nest(self, share: Share, checkpoints: list[Checkpoint]) -> list[Checkpoint]:
        """A sub-flow's checkpoints as those of this run. If the share is sent again, it takes them along."""
        self._nested[share.key] += checkpoints
        return [Checkpoint((share.key, *each.trail), each.documents) for each in checkpoints]

    def settle(self, share: Share, finish: Finish, now: float) -> tuple[Report, list[Share]]:
        """Take the outcome of an attempt. Returns the report of it, and the shares to try next in its place."""
        waited = max(0.0, now - share.ready - finish.ran)
        attempt = share.failures + 1
        result = finish.documents or []
        failure = finish.failure or next((document.failure for document in result if document.failure), None)
        again = self._again(share, finish.failure, now) if failure else None
        checkpoints: list[Checkpoint] = []
        if again is None:
            self.done += 1
            self._failed += failure is not None
            self.has_failed |= failure is not None
            self._nested.pop(share.key, None)
            share.result = self._given_up(share, finish.failure, result) if failure else result
            checkpoints = [] if finish.failure else self._checkpoints(share, result, failure)
        step = Step(
            stage=self.stage.name,
            operation=share.operation,
            state="failed" if failure else "succeeded",
            device=finish.device,
            engine=finish.engine,
            attempt=attempt,
            ended=now,
            waited=waited,
            ran=finish.ran,
            done=self.done,
            total=self.total,
            failed=self._failed,
            media_types=tuple(dict.fromkeys(each.media_type for each in result if "media_type" in each.facts)),
            error=failure,
        )
        return Report(self.task.attempt, step, checkpoints), again or []

    def _begin(self, now: float) -> list[Share]:
        stage = self.stage
        self._stage_params = {
            name: self._params[value[1:]] if isinstance(value, str) and value.startswith("$") else value
            for name, value in stage.params.items()
        }
        self._key_params = (
            self._params_for_keys() if self.task.secrets or stage.effects != "none" else self._stage_params
        )
        self.done = self.total = self._failed = 0
        chosen = self._choose_undelivered() if stage.effects == "delivery" else self._choose()
        runs = bool(chosen) if self._batch else self._runs_without_documents()
        self._shares = [self._share(stage.run, part, now) for part in shares.split(chosen, stage.per)] if runs else []
        self._merged |= runs and _merges(stage)
        return self._open(self._shares)

    def _params_for_keys(self) -> dict[str, Value]:
        """A retry with another password finds the same checkpoints. A side effect that a flow has twice does not."""
        stage, secrets = self.stage, self.task.secrets
        params = {
            name: first_value(str(each)) if each in secrets else each for name, each in self._stage_params.items()
        }
        repeats = sum((each.run, each.params) == (stage.run, stage.params) for each in self._stages[: self._position])
        return params | {f"{HOOK}repeat": repeats} if repeats and stage.effects != "none" else params

    def _choose_undelivered(self) -> list[Document]:
        """Number the batch as earlier runs did. What they have delivered goes along without its file."""
        outcome = numbered(self._recorded.outcome) if self._ends_with_delivery() else []
        self._batch = carry_over(self._recorded.inputs.get(self._position, outcome), self._batch, self._merged)
        files = {each.number: each.file for each in self._batch}
        self._delivered = {
            each.number: each for each in outcome if not each.failure and each.file == files.get(each.number)
        }
        return [replace(each, file=NO_FILE) if each.number in self._delivered else each for each in self._choose()]

    def _ends_with_delivery(self) -> bool:
        return self.stage.effects == "delivery" and self._position == len(self._stages) - 1

    def _outcome(self) -> list[Document]:
        if self._recorded.outcome and not self._ends_with_delivery():
            return carry_over(self._recorded.outcome, self._batch, self._merged)
        return self._batch

    def _choose(self) -> list[Document]:
        """The documents that the stage's rule holds for. One on which it cannot be evaluated fails."""
        self._batch, self._chosen = list(self._batch), [False] * len(self._batch)
        for place, document in enumerate(self._batch):
            try:
                self._chosen[place] = not document.failure and self._applies(document.facts)
            except Fault as fault:
                self._batch[place] = document.failed(fault.failure)
        return list(compress(self._batch, self._chosen))

    def _runs_without_documents(self) -> bool:
        """A command without files still runs its stages, except those that count documents."""
        try:
            return not self.stage.per and self._applies({})
        except Fault as fault:
            self._failure = fault.failure
            return False

    def _applies(self, facts: dict[str, Value]) -> bool:
        return not self.stage.when or holds(self.stage.when, self._params, facts)

    def _share(self, operation: str, documents: list[Document], now: float) -> Share:
        return Share(operation, documents, key_of(operation, documents, self._key_params), now)

    def _open(self, new: Sequence[Share]) -> list[Share]:
        """Count shares in, and return those that no checkpoint answers."""
        work: list[Share] = []
        for share in new:
            if saved := self._results.get(share.key):
                share.result = saved.pop()
                self.done += 1
            elif self._results and any(self._results.get(part.key) for part in self._alternatives(share)):
                share.parts = self._alternatives(share)
                work += self._open(share.parts)
                continue
            else:
                work.append(share)
            self.total += 1
        return work

    def _alternatives(self, share: Share) -> list[Share]:
        """What may be tried in place of a share: its single units, or else the fallback."""
        parts = shares.singles(share.documents, self.stage)
        if len(parts) > 1:
            return [self._share(share.operation, part, share.ready) for part in parts]
        if self.stage.fallback not in ("", share.operation):
            return [self._share(self.stage.fallback, share.documents, share.ready)]
        return []

    def _again(self, share: Share, failure: Failure | None, now: float) -> list[Share] | None:
        """What to try after a failure of the task, or without one, of some of its documents. None if nothing."""
        share.failures += 1
        share.ready = now
        alternatives = self._alternatives(share)
        if failure and failure.blame == "passing" and len(alternatives) < 2 and share.failures < self.stage.attempts:
            share.ready = now + _BACK_OFF[min(share.failures, len(_BACK_OFF)) - 1]
            return [share]
        # An engine that fails a range does not say for which page. A sub-flow has had its own second tries.
        by_page = self.stage.per and self.stage.per.unit == "page" and self.stage.alone == "document"
        if not alternatives or not (failure or by_page or self.stage.fallback):
            return None
        share.parts = alternatives
        self.total -= 1
        return self._open(alternatives)

    def _given_up(self, share: Share, failure: Failure | None, result: list[Document]) -> list[Document]:
        if failure:
            result = [document.failed(_naming_page(failure, document)) for document in share.documents]
            if not result and not self.stage.keep_failed:
                self._failure = failure
        return [_kept(document) for document in result] if self.stage.keep_failed else result

    def _checkpoints(self, share: Share, result: list[Document], failure: Failure | None) -> list[Checkpoint]:
        """Once a document has failed, a retry will cut the batch differently, so each input is saved by itself."""
        spoiled = failure or (len(share.documents) > 1 and any(document.failure for document in self._batch))
        if not (spoiled and self.stage.alone):
            return [] if failure else [Checkpoint((share.key,), result)]
        made: defaultdict[tuple[str, ...], list[Document]] = defaultdict(list)
        for document in result:
            made[document.origin[:1]].append(document)
        return [
            Checkpoint((key_of(share.operation, part, self._key_params),), made[part[0].origin[:1]])
            for part in shares.split(share.documents, Per(1, "input"))
            if part and not any(document.failure for document in made[part[0].origin[:1]])
        ]

    def _join(self) -> None:
        results = shares.join(document for share in self._shares for document in share.results())
        self._batch = results if all(self._chosen) else shares.weave(self._batch, self._chosen, results)
        if self._ends_with_delivery():
            self._batch = [self._delivered.get(each.number, each) for each in self._batch]
        elif self.stage.effects != "none":  # Only the numbers of a job's last stage are those of its results.
            self._batch = unnumbered(self._batch)


def _merges(stage: Stage) -> bool:
    """Whether a result of the stage may depend on several inputs."""
    return not stage.alone and stage.effects != "delivery" and not (stage.per and stage.per.size == 1)


def _naming_page(failure: Failure, document: Document) -> Failure:
    if not document.pages or len(document.page_numbers) > 1:
        return failure
    return replace(failure, message=f"Page {document.pages[0]}: {failure.message}")


def _kept(document: Document) -> Document:
    if not (failure := document.failure):
        return document
    return replace(document, failure=None).with_facts(error=failure.code, error_message=failure.message)
