"""Drives one node through a script of events, and records what it does."""

from oakgall.model.document import Blob, Document
from oakgall.model.failure import Failure
from oakgall.model.flow import Flow
from oakgall.model.messages import Finish, Offer, Offers, Report, Task, Withdraw
from oakgall.scheduler.node import Node

CRASH = Failure("engine-crashed", "It crashed.", blame="passing")


def document(name, pages=1, **facts):
    return Document((name,), name, Blob(name, 1), facts={"page_count": pages, **facts})


class Script:
    def __init__(self, *stages, **children):
        self.node, self.now = Node({"flow": Flow(stages)}, children), 0
        self.sent, self.ends = [], {}
        self.reports, self.withdrawals, self.cache_requests = [], [], []
        for name, offer in children.items():
            self.node.child_joined(name, name, remote=True)
            if offer:
                self.node.from_child(name, Offers([offer], True), 0)

    def act(self):
        actions = self.node.actions(self.now)
        self.sent += ((link, task) for link, tasks in actions.down.items() for task in tasks if isinstance(task, Task))
        self.ends |= {message.attempt: message for message in actions.up if isinstance(message, Finish)}
        self.reports += (message for message in actions.up if isinstance(message, Report))
        self.withdrawals += (each for down in actions.down.values() for each in down if isinstance(each, Withdraw))
        self.cache_requests += actions.cache
        return actions

    def task(self, job, *documents, rank=0, project="p", requester="r", **params):
        return Task(job, job, project, requester, rank, "flow", list(documents), params)

    def submit(self, job, *documents, **details):
        self.node.from_parent(self.task(job, *documents, **details), self.now)
        self.act()

    def cancel(self, job):
        self.node.from_parent(Withdraw(job, graceful=False), self.now)
        self.act()

    def answer(self, failure=None, documents=None, ran=1):
        link, task = self.sent.pop(0)
        self.node.from_child(
            link, Finish(task.attempt, None if failure else documents or task.documents, failure, ran=ran), self.now
        )
        self.act()
        return link, task


def slot(*operations, **more):
    return Offer(operations, 1, 1, **more)
