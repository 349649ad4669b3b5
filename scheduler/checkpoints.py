"""Reads the progress of a task's earlier runs from the checkpoints that come with the task.

Most checkpoints hold the result of one shard, under that shard's key. Three kinds have a name in place of a key:

- `input/N` holds the whole batch as it entered stage N, which has side effects. A later run starts there, so the stage
  is given the same documents, even if one that had failed would succeed now.
- `retry` marks the point at which a caller retried the job. The documents that had failed by then get another try.
- `outcome` holds the documents with which the job had ended before that retry.
"""

from collections import defaultdict
from collections.abc import Iterable

from ..model.document import Document
from ..model.messages import Checkpoint

_INPUT, _RETRY, _OUTCOME = "input/", "retry", "outcome"


class SavedProgress:
    def __init__(self, checkpoints: Iterable[Checkpoint]) -> None:
        """The checkpoints must be in the order in which they were made."""
        self.results: defaultdict[str, list[list[Document]]] = defaultdict(list)
        """The results of finished shards, by the shard's key. Identical shards have one result each."""
        self.nested: defaultdict[str, list[Checkpoint]] = defaultdict(list)
        """The checkpoints within a shard's sub-flow, by the shard's key."""
        self.inputs: dict[int, list[Document]] = {}
        """The latest input of each stage with side effects, by the stage's position in the flow."""
        self.outcome: list[Document] = []
        self.start = 0
        """The position of the stage at which the run resumes."""
        for checkpoint in checkpoints:
            self._read(checkpoint)

    def _read(self, checkpoint: Checkpoint) -> None:
        key, *rest = checkpoint.trail
        if rest:
            self.nested[key].append(Checkpoint(tuple(rest), checkpoint.documents))
        elif key.startswith(_INPUT):
            self.start = int(key.removeprefix(_INPUT))
            self.inputs[self.start] = checkpoint.documents
        elif key == _RETRY:
            clean = (position for position, batch in self.inputs.items() if not any(each.failure for each in batch))
            self.start = max(clean, default=0)
            for nested in self.nested.values():
                nested.append(checkpoint)
        elif key == _OUTCOME:
            self.outcome = checkpoint.documents
        else:
            self.results[key].append(checkpoint.documents)


def input_checkpoint(position: int, batch: list[Document]) -> Checkpoint:
    return Checkpoint((f"{_INPUT}{position}",), batch)


def retry_checkpoints(outcome: list[Document]) -> list[Checkpoint]:
    """Returns the checkpoints that mark a retry. A cancelled job has no outcome, so its previous one stays valid."""
    return [Checkpoint((_RETRY,), []), *([Checkpoint((_OUTCOME,), outcome)] if outcome else [])]
