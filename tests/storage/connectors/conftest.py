import pytest

from oakgall.model.document import NO_FILE, Document
from tests.s3 import S3


class Carrier:
    """The transfer function, with one source or target that is called `it`."""

    def __init__(self, workbench):
        self.workbench = workbench
        self.read = workbench.read
        workbench.settings = {"sources": {}, "targets": {}}

    def source(self, name="it", **declaration):
        self.workbench.settings["sources"][name] = declaration

    def target(self, **declaration):
        self.workbench.settings["targets"]["it"] = declaration

    def ask(self, operation, key, **params):
        wanted = Document(("1",), key.rpartition("/")[2], NO_FILE, facts={"source": "it", "key": key})
        [document] = self.workbench.run(operation, [wanted], **params)
        return document

    def content(self, key):
        document = self.ask("fetch", key)
        assert not document.failure
        return self.read(document)

    def code(self, key):
        return self.ask("fetch", key).failure.code

    def version(self, key):
        """Which both operations must agree on."""
        version = self.ask("identify", key).facts["version"]
        assert version and version == self.ask("fetch", key).facts["version"]
        return version

    def deliver(self, *files, **params):
        documents = [self.workbench.document(name, content) for name, content in files]
        return self.workbench.run("deliver", documents, deliver="it", **params)


@pytest.fixture
def carrier(workbench):
    return Carrier(workbench)


@pytest.fixture(scope="package")
def s3():
    with S3() as server:
        yield server
