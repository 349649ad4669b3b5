"""Runs operations in the test's own process, exactly as an engine does."""

from pathlib import Path

import pytest

from oakgall.devices.engine.worker import Worker
from oakgall.devices.functions import installed
from oakgall.model.document import Document
from oakgall.model.limits import Limits
from oakgall.storage.store import Store

CORPUS = Path(__file__).parents[2] / "shared" / "corpus"
needs_corpus = pytest.mark.skipif(not CORPUS.is_dir(), reason="the corpus of real files is absent")


class Workbench:
    def __init__(self, folder):
        self.store = Store(folder / "files")
        self.limits = Limits()
        self.settings = {}
        self._inputs = 0

    def document(self, name, content, **facts):
        self._inputs += 1
        return Document((str(self._inputs),), name, self.store.put(content), facts=facts)

    def run(self, operation, documents, assets=None, **params):
        declared = {each.name: each for function in installed().values() for each in function.operations}
        params = {name.replace("_", "-"): value for name, value in params.items()}
        return Worker(self.store, self.limits, self.settings).perform(declared[operation], documents, params, assets)

    def read(self, document):
        return self.store.path(document.file.sha256).read_bytes()
