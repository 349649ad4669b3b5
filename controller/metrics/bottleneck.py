"""Finds the operation that limits throughput, and advises what to do about it.

The longest queue is misleading, because waiting work stays high in the tree, under the name of a whole sub-flow. So
while any task waits, the bottleneck is the operation whose slots are busiest.
"""

from ...model.queues import QueueView

_TINY_TASK = 0.005
"""Below this many seconds, dispatching a task costs about as much as running it."""
_HIGH_RATE = 20
"""Below this many tasks a second, a queue of tiny tasks must be blocked by something else, such as a long task."""
_LONG_TASK = 2
"""From this many seconds, a task with several documents is worth splitting."""
_LOW_LOAD = 0.6


def mark_bottleneck(queues: list[QueueView]) -> None:
    working = [each for each in queues if each.slots and (each.depth or each.rate)]
    if stuck := [each for each in queues if each.stuck]:
        found = stuck
    elif any(each.depth for each in queues):
        found = [each for each in working if each.depth or each.busy]
    elif tiny := [each for each in working if _too_fine(each) and each.rate * each.mean_wait >= 1]:
        found = tiny  # Tiny tasks are sent ahead, so their queue shows only in how long they have waited.
    else:
        found = [each for each in working if _too_coarse(each) and each.slots > 1 and each.load < _LOW_LOAD]
    if found:
        worst = max(found, key=lambda each: (each.load, each.rate * each.mean_run, each.depth))
        worst.bottleneck, worst.advice = True, _advice(worst)


def _too_fine(queue: QueueView) -> bool:
    return queue.rate >= _HIGH_RATE and queue.mean_run < _TINY_TASK


def _too_coarse(queue: QueueView) -> bool:
    return queue.batched and queue.mean_run >= _LONG_TASK


def _advice(queue: QueueView) -> str:
    if queue.stuck:
        return f"{queue.stuck} Resume, repair or connect a device that can run them."
    if _too_fine(queue):
        return (
            f"Its tasks take under {_TINY_TASK * 1000:.0f} ms, so overhead dominates and more slots would not help. "
            "Put more documents in a task: raise the stage's 'per', or send more files in a command."
        )
    fewer = f"Its tasks take {queue.mean_run:.0f} s each. Put fewer documents in a task, with the stage's 'per'"
    if _too_coarse(queue) and queue.load < _LOW_LOAD:
        return f"{fewer}, so that its idle slots share the work."
    more = (
        f"It keeps its {queue.slots} slot{'s' * (queue.slots != 1)} {queue.load:.0%} busy. Give "
        f"{' or '.join(queue.devices[:3])} more slots or, if that host has no idle core, add a device on another host."
    )
    return f"{more} {fewer}, so that other jobs get their turn." if _too_coarse(queue) else more
