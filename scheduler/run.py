"""The flow interpreter: one task from above, taken through the stages of a flow.

A stage cuts the batch into shares. Each share is tried until it has a result, in which a document that failed keeps
its place. When all shares have theirs, they are joined into the batch of the next stage. A stage with side
effects waits until that batch is committed, and `recorded.py` says how a later run gets back to it.

A batch may have many thousands of documents or pages, and the node has other work too. So the run is a generator that
takes one small step at a time, and `advance` takes only so many steps in one call.
"""

from collections import defaultdict, deque
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass
from itertools import compress, islice
from typing import Literal

from msgspec.structs import replace

from ..model.document import NO_FILE, Document, Value
from ..model.failure import Failure, Fault
from ..model.flow import HOOK, Flow, Per, Stage
from ..model.keys import first_value, key_of
from ..model.messages import Checkpoint, Finish, Report, Step, Task
from . import shares
from .carry_over import carry_over, numbered, unnumbered
from .recorded import Recorded, input_checkpoint
from .rules import Evaluator

BACK_OFF = (0.5, 1, 2, 4, 8, 16, 32, 60)
"""Seconds before each further attempt. The last is repeated."""
_STEPS_AT_ONCE = 200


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


_Step = Share | Checkpoint | Finish | Literal["waiting"] | None
"""What one step of a run gives: a share to send, a batch to commit, its end, word that it waits, or nothing yet."""


class Run:
    def __init__(self, task: Task, flow: Flow, now: float) -> None:
        self.task = task
        self.began = now
        self.has_failed = False
        self.stage = flow.stages[0]
        self.done = self.total = self._failed = 0
        self.busy = False
        """It stopped in the middle of its own work, and `advance` must be called again."""
        self._now = now
        self._copies_findings = flow.copies_findings
        self._steps = self._run()
        self._recorded = recorded = Recorded(task.checkpoints)
        self._stages = flow.stages
        self._position = recorded.start  # Of the present stage.
        self._merged = bool(recorded.start) and any(map(_merges, flow.stages[: recorded.start]))
        self._params = flow.params | task.params
        self._batch = recorded.inputs.get(recorded.start, task.documents)
        self._failure: Failure | None = None  # Only for a batch with no document to carry it.
        self._batch_has_failures = False
        self._shares: list[Share] = []
        self._unsent = deque[Share]()
        self._stage_params: dict[str, Value] = {}
        self._key_params: dict[str, Value] = {}
        self._results, self._nested = recorded.results, recorded.nested
        self._delivered: dict[int, Document] = {}  # By an earlier run of the present stage, by their numbers.

    def advance(self, now: float) -> list[Share] | Checkpoint | Finish:
        """Move on as far as one call may, and return the shares to send next or the run's end.

        A checkpoint is the input of a stage with side effects. It must be committed before the next call.
        """
        self._now, self.busy = now, False
        work: list[Share] = []
        for step in islice(self._steps, _STEPS_AT_ONCE):
            if isinstance(step, Share):
                work.append(step)
            elif isinstance(step, str):
                return work
            elif step:
                if isinstance(step, Finish):
                    self._steps.close()  # It refers to this run, which only the garbage collector could free otherwise.
                return step
        self.busy = True
        return work

    def documents(self) -> list[Document]:
        """The present stage's input, and its results so far."""
        return [*self._batch, *(document for share in self._shares for document in share.results())]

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
            assets=task.assets,
        )

    def relay(self, share: Share, report: Report) -> Report:
        """A sub-flow's report on a share, as this run tells it."""
        step = replace(report.step, stage=f"{self.stage.name}/{report.step.stage}")
        return Report(self.task.attempt, step, self.nest(share, report.checkpoints))

    def nest(self, share: Share, checkpoints: list[Checkpoint]) -> list[Checkpoint]:
        """A sub-flow's checkpoints as those of this run. If the share is sent again, it takes them along."""
        self._nested[share.key] += checkpoints
        return [Checkpoint((share.key, *each.trail), each.documents) for each in checkpoints]

    def settle(self, share: Share, finish: Finish, now: float) -> Report:
        """Take the outcome of an attempt. What is to be tried in the share's place comes with the next `advance`."""
        waited = max(0.0, now - share.ready - finish.ran)
        attempt = share.failures + 1
        result = finish.documents or []
        if self.stage.keeps:
            result = shares.with_kept_facts(share.documents, result, self.stage)
        failure = finish.failure or next((document.failure for document in result if document.failure), None)
        again = self._again(share, finish.failure, now) if failure else None
        checkpoints: list[Checkpoint] = []
        if again is not None:
            self._unsent += again
        else:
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
        return Report(self.task.attempt, step, checkpoints)

    def _run(self) -> Generator[_Step]:
        for position in range(self._position, len(self._stages)):
            self._position, self.stage = position, self._stages[position]
            yield from self._run_stage(self.stage)
            if self._failure:
                break
        documents = None if self._failure else self._outcome()
        yield Finish(self.task.attempt, documents, self._failure, ran=self._now - self.began)

    def _run_stage(self, stage: Stage) -> Iterator[_Step]:
        self._stage_params = {
            name: self._params[value[1:]] if isinstance(value, str) and value.startswith("$") else value
            for name, value in stage.params.items()
        }
        self._key_params = (
            self._params_for_keys() if self.task.secrets or stage.effects != "none" else self._stage_params
        )
        self.done = self.total = self._failed = 0
        if stage.effects == "delivery":
            self._number_for_delivery()
        elif earlier := self._recorded.inputs.get(self._position):  # What a side effect was given once stays the same.
            self._batch = unnumbered(carry_over(earlier, self._batch, self._merged))
        rule = Evaluator(stage.when, self._params) if stage.when else None
        chosen: list[bool] = []  # For each document of the batch, whether the stage takes it.
        yield from self._choose(rule, chosen)
        if not (any(chosen) if self._batch else self._runs_without_documents(rule)):
            return
        self._merged |= _merges(stage)
        for documents in shares.split(self._documents_to_send(chosen), stage.per, self._copies_findings):
            self._shares.append(share := self._share(stage.run, documents, self._now))
            self._unsent += self._open([share])
            yield None
        # The input of a first stage is the task's own, which was committed before the task was sent.
        if self._unsent and stage.effects != "none" and self._position:
            yield input_checkpoint(self._position, self._batch)
        while self.done < self.total:
            yield self._unsent.popleft() if self._unsent else "waiting"
        yield from self._join(chosen)

    def _params_for_keys(self) -> dict[str, Value]:
        """A retry with another password finds the same checkpoints. A side effect that a flow has twice does not."""
        stage, secrets = self.stage, self.task.secrets
        params = {
            name: first_value(str(each)) if each in secrets else each for name, each in self._stage_params.items()
        }
        repeats = sum((each.run, each.params) == (stage.run, stage.params) for each in self._stages[: self._position])
        return params | {f"{HOOK}repeat": repeats} if repeats and stage.effects != "none" else params

    def _number_for_delivery(self) -> None:
        """Number the batch as earlier runs did, and note what they have delivered."""
        outcome = numbered(self._recorded.outcome) if self._ends_with_delivery() else []
        self._batch = carry_over(self._recorded.inputs.get(self._position, outcome), self._batch, self._merged)
        files = {each.number: each.file for each in self._batch}
        self._delivered = {
            each.number: each for each in outcome if not each.failure and each.file == files.get(each.number)
        }

    def _documents_to_send(self, chosen: list[bool]) -> list[Document]:
        """A document that an earlier run has delivered goes along without its file."""
        documents = compress(self._batch, chosen)
        return [replace(each, file=NO_FILE) if each.number in self._delivered else each for each in documents]

    def _ends_with_delivery(self) -> bool:
        return self.stage.effects == "delivery" and self._position == len(self._stages) - 1

    def _outcome(self) -> list[Document]:
        if self._recorded.outcome and not self._ends_with_delivery():
            return carry_over(self._recorded.outcome, self._batch, self._merged)
        return self._batch

    def _choose(self, rule: Evaluator | None, chosen: list[bool]) -> Iterator[None]:
        """Note which documents the stage's rule holds for. One on which it cannot be evaluated fails."""
        self._batch, self._batch_has_failures = list(self._batch), False
        for place, document in enumerate(self._batch):
            try:
                chosen.append(not document.failure and (not rule or rule.holds(document.facts)))
            except Fault as fault:
                chosen.append(False)
                document = self._batch[place] = document.failed(fault.failure)
            self._batch_has_failures |= document.failure is not None
            yield None

    def _runs_without_documents(self, rule: Evaluator | None) -> bool:
        """A command without files still runs its stages, except those that count documents."""
        try:
            return not self.stage.per and (not rule or rule.holds({}))
        except Fault as fault:
            self._failure = fault.failure
            return False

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
        parts = shares.singles(share.documents, self.stage, self._copies_findings)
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
            share.ready = now + BACK_OFF[min(share.failures, len(BACK_OFF)) - 1]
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
        spoiled = failure or (len(share.documents) > 1 and self._batch_has_failures)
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

    def _join(self, chosen: list[bool]) -> Iterator[None]:
        results: list[Document] = []
        for document in shares.join((each for share in self._shares for each in share.results()), self.stage):
            results.append(document)
            yield None
        self._batch = results if all(chosen) else shares.weave(self._batch, chosen, results)
        self._shares = []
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
