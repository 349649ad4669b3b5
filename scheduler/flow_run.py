"""The flow interpreter, which takes one task through the stages of a flow.

A stage's rule chooses documents from the batch, and a `StageRun` gets their results. Those are joined into the batch of
the next stage. A stage with side effects waits until its batch is committed, and `checkpoints.py` describes how a later
run resumes there.

A batch may have many thousands of documents or pages, and the node has other work too. So the run is a generator that
takes one small step at a time, and `advance` takes only so many steps in one call.
"""

from collections.abc import Container, Generator, Iterator
from itertools import compress, islice
from typing import Literal

from msgspec.structs import replace

from ..model.document import NO_FILE, Document
from ..model.failure import Failure, Fault
from ..model.flow import Flow, Stage
from ..model.messages import Checkpoint, Finish, Task
from . import shards
from .carry_over import carry_over, numbered, unnumbered
from .checkpoints import SavedProgress, input_checkpoint
from .rules import RuleEvaluator
from .stage_run import Shard, StageRun

_STEPS_AT_ONCE = 200
_MAX_PAGES = 1_000_000
"""The limit for all documents together in a stage that is split by page. The limit `pages` is for each document."""

_Step = Shard | Checkpoint | Finish | Literal["waiting"] | None
"""One step of a run yields a shard to send, a batch to commit, the final result, "waiting", or nothing yet."""


class FlowRun:
    def __init__(self, task: Task, flow: Flow, now: float) -> None:
        self.task = task
        self.busy = False
        """True if the run has used up its steps for one call, so that `advance` must be called again."""
        self._flow = flow
        self._params = flow.params | task.params
        self._began = self._now = now
        self._saved = saved = SavedProgress(task.checkpoints)
        self._position = saved.start  # The index of the current stage in the flow.
        self._batch = saved.inputs.get(saved.start, task.documents)
        self._merged = bool(saved.start) and any(map(_may_merge_inputs, flow.stages[: saved.start]))
        self._failed_earlier = False
        self.current = StageRun(task, flow, self._position, self._params, saved)
        self._steps = self._run()

    @property
    def has_failed(self) -> bool:
        """Whether a shard of any stage has failed for good."""
        return self._failed_earlier or self.current.failed > 0

    def advance(self, now: float) -> list[Shard] | Checkpoint | Finish:
        """Takes a bounded number of steps, and returns the shards to send next or the run's `Finish`.

        It may also return a checkpoint, which is the input of a stage with side effects. That must be committed before
        the next call.
        """
        self._now, self.busy = now, False
        work: list[Shard] = []
        for step in islice(self._steps, _STEPS_AT_ONCE):
            if isinstance(step, Shard):
                work.append(step)
            elif isinstance(step, str):
                return work
            elif step:
                if isinstance(step, Finish):
                    self._steps.close()  # This breaks a reference cycle, so the run is freed at once.
                return step
        self.busy = True
        return work

    def documents(self) -> list[Document]:
        """Returns the current stage's input and its results so far."""
        return [*self._batch, *self.current.results()]

    def _run(self) -> Generator[_Step]:
        while True:
            if self.current.stage.effects == "delivery":
                yield from self._run_delivery()
            else:
                # A stage with side effects is given the same documents as in an earlier run.
                if earlier := self._saved.inputs.get(self._position):
                    self._batch = unnumbered(carry_over(earlier, self._batch, self._merged))
                yield from self._run_stage()
            if self.current.failure or self._at_last_stage():
                break
            self._failed_earlier |= self.current.failed > 0
            self._position += 1
            self.current = StageRun(self.task, self._flow, self._position, self._params, self._saved)
        failure = self.current.failure
        yield Finish(self.task.attempt, None if failure else self._final_batch(), failure, ran=self._now - self._began)

    def _run_delivery(self) -> Iterator[_Step]:
        """Numbers the batch as earlier runs did, and delivers only what they have not delivered."""
        is_last = self._at_last_stage()  # Only a last stage numbers its documents as the job's results are numbered.
        outcome = numbered(self._saved.outcome) if is_last else []
        self._batch = carry_over(self._saved.inputs.get(self._position, outcome), self._batch, self._merged)
        files = {each.number: each.file for each in self._batch}
        delivered = {each.number: each for each in outcome if not each.failure and each.file == files.get(each.number)}
        yield from self._run_stage(without_files=delivered)
        self._batch = [delivered.get(each.number, each) for each in self._batch] if is_last else unnumbered(self._batch)

    def _run_stage(self, without_files: Container[int] = ()) -> Iterator[_Step]:
        """Runs the current stage. The documents numbered in `without_files` are sent only to reserve their names."""
        current, stage = self.current, self.current.stage
        rule = RuleEvaluator(stage.when, self._params) if stage.when else None
        chosen: list[bool] = []  # For each document of the batch, whether the stage takes it.
        if self._batch:
            yield from self._choose(rule, chosen)
        if not (any(chosen) if self._batch else self._runs_without_documents(rule)):
            return
        self._merged |= _may_merge_inputs(stage)
        documents = list(compress(self._batch, chosen))
        if stage.per and stage.per.unit == "page" and sum(len(each.page_numbers) for each in documents) > _MAX_PAGES:
            message = f"The job has more than {_MAX_PAGES:,} pages."
            current.failure = Failure("limit-exceeded", message, "Send its inputs in several jobs.")
            return
        if without_files:
            documents = [replace(each, file=NO_FILE) if each.number in without_files else each for each in documents]
        for part in shards.split(documents, stage.per):
            current.add_shard(part, self._now)
            yield None
        # The input of a first stage is the task's own, which was committed before the task was sent.
        if current.unsent and stage.effects != "none" and self._position:
            yield input_checkpoint(self._position, self._batch)
        while current.done < current.total:
            yield current.unsent.popleft() if current.unsent else "waiting"
        results: list[Document] = []
        made = current.results()
        for document in shards.join(made, stage) if made else ():
            results.append(document)
            yield None
        self._batch = results if all(chosen) else shards.replace_selected(self._batch, chosen, results)

    def _choose(self, rule: RuleEvaluator | None, chosen: list[bool]) -> Iterator[None]:
        """Appends to `chosen` whether the stage takes each document. A document fails if the rule raises an error."""
        self._batch = list(self._batch)
        for index, document in enumerate(self._batch):
            try:
                chosen.append(not document.failure and (not rule or rule.holds(document.facts)))
            except Fault as fault:
                chosen.append(False)
                document = self._batch[index] = document.failed(fault.failure)
            self.current.batch_has_failures |= document.failure is not None
            yield None

    def _runs_without_documents(self, rule: RuleEvaluator | None) -> bool:
        """A command without files still runs its stages, except those that are split by input, document or page."""
        try:
            return not self.current.stage.per and (not rule or rule.holds({}))
        except Fault as fault:
            self.current.failure = fault.failure
            return False

    def _at_last_stage(self) -> bool:
        return self._position == len(self._flow.stages) - 1

    def _final_batch(self) -> list[Document]:
        """Returns the final batch with the earlier outcome carried over, unless the last stage has done that."""
        if self._saved.outcome and self.current.stage.effects != "delivery":
            return carry_over(self._saved.outcome, self._batch, self._merged)
        return self._batch


def _may_merge_inputs(stage: Stage) -> bool:
    """Whether a result of the stage may depend on several inputs."""
    return not stage.alone and stage.effects != "delivery" and not (stage.per and stage.per.size == 1)
