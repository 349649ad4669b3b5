"""Runs an operation and its hooks inside an engine, so that one document's failure does not affect the others."""

import shutil
import tempfile
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from functools import cache, lru_cache
from itertools import chain
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import msgspec
from msgspec.structs import replace

from ...model.assets import JobAssets, read_manifest
from ...model.document import Blob, Document, Finding, Value
from ...model.failure import Failure, Fault, host_failure, is_host_error, without_paths
from ...model.flow import HOOK_PREFIX
from ...model.function import Operation
from ...model.limits import Limits
from ...model.values import convert
from ...storage.store import Store

_BEFORE, _AFTER = f"{HOOK_PREFIX}before", f"{HOOK_PREFIX}after"
_from_json = msgspec.json.Decoder(list[Document]).decode
_load: Callable[[str], Callable[..., Document | Iterable[Document]]] = cache(resolve_name)


class Worker:
    """Runs operations, and is the `Work` that is passed to them."""

    def __init__(self, store: Store, limits: Limits, settings: Mapping[str, Any]) -> None:
        self.limits = limits
        self.settings = settings
        self._store = store
        self._scratch: Path | None = None
        self._manifest: Blob | None = None
        self._assets = lru_cache(maxsize=4)(self._read_assets)

    @property
    def assets(self) -> Mapping[str, Blob]:
        return self._assets(self._manifest).sent

    @property
    def templates(self) -> Mapping[str, Blob]:
        return self._assets(self._manifest).templates

    @property
    def scratch(self) -> Path:
        self._scratch = self._scratch or Path(tempfile.mkdtemp())
        return self._scratch

    def path(self, file: Blob) -> Path:
        return self._store.verified_path(file)

    def keep(self, content: bytes | Path) -> Blob:
        return self._store.adopt(content) if isinstance(content, Path) else self._store.put(content)

    def perform(
        self,
        operation: Operation,
        documents: Sequence[Document],
        params: Mapping[str, Value],
        assets: Blob | None = None,
    ) -> list[Document]:
        """Returns the resulting documents, including failed ones. Raises a `Fault` if the whole task fails."""
        self._manifest = assets
        own = {name: value for name, value in params.items() if not name.startswith(HOOK_PREFIX)}
        typed = convert(own, operation.params, "bad-parameter", strict=False)
        if operation.whole:
            return self._call(operation, documents, typed, params)
        results: list[Document] = []
        for document in documents:
            try:
                results += self._call(operation, [document], typed, params)
            except Fault as fault:
                if fault.failure.blame == "passing":
                    raise
                results.append(document.failed(fault.failure))
        return results

    def _read_assets(self, manifest: Blob | None) -> JobAssets:
        return read_manifest(self.path(manifest).read_bytes()) if manifest else JobAssets()

    def _call(
        self, operation: Operation, documents: Sequence[Document], typed: object, params: Mapping[str, Value]
    ) -> list[Document]:
        try:
            documents = self._run_hook(_BEFORE, documents, params)
            for document in documents:
                _check_type(operation, document)
            code, inputs = _load(operation.code), [documents] if operation.whole else documents
            results = [made for each in inputs for made in _iter_results(each, code(each, typed, self))]
            return _round_trip(self._run_hook(_AFTER, results, params))
        except Fault:
            raise
        except Exception as error:
            raise Fault.from_failure(_failure_for(error)) from error
        finally:
            if self._scratch:
                shutil.rmtree(self._scratch, ignore_errors=True)
                self._scratch = None

    def _run_hook(self, hook: str, documents: Sequence[Document], params: Mapping[str, Value]) -> list[Document]:
        if hook not in params:
            return list(documents)
        code = _load(str(params[hook]))
        given = {
            name.removeprefix(HOOK_PREFIX): value for name, value in params.items() if name not in (_BEFORE, _AFTER)
        }
        results = (_iter_results(each, each if each.failure else code(each, given, self)) for each in documents)
        return list(chain.from_iterable(results))


def _iter_results(
    given: Document | Sequence[Document], made: Document | Iterable[Document] | None
) -> Iterator[Document]:
    """Yields what an operation or hook returned. Each of the input's findings stays on only one of the results."""
    if made is None:
        raise TypeError("a step must return a document or a list of documents")
    inherited = set(given.findings) if isinstance(given, Document) else set[Finding]()
    placed = set[Finding]()
    for result in [made] if isinstance(made, Document) else made:
        if placed:
            result = replace(result, findings=tuple(each for each in result.findings if each not in placed))
        placed |= inherited.intersection(result.findings)
        yield result


def _round_trip(documents: list[Document]) -> list[Document]:
    """Returns the documents as they would be read back, so that a fact such as None fails here and not in the
    controller."""
    readable = _from_json(msgspec.json.encode(documents))
    msgspec.msgpack.encode(readable)
    return readable


def _check_type(operation: Operation, document: Document) -> None:
    if operation.accepts and not any(fnmatchcase(document.media_type, pattern) for pattern in operation.accepts):
        if "media_type" not in document.facts:
            message = f"'{operation.name}' needs to know the type of '{document.name}'."
            raise Fault("unsupported-type", message, "Put a stage that runs 'inspect' before it in the flow.")
        raise Fault(
            "unsupported-type",
            f"'{document.name}' is {document.media_type}, which '{operation.name}' cannot take.",
            f"Send one of: {', '.join(operation.accepts)}.",
        )


def _failure_for(error: Exception) -> Failure:
    if is_host_error(error):
        return host_failure(error)
    traceback.print_exception(error)
    message = f"{type(error).__name__}: {without_paths(error)}"
    return Failure("engine-error", message, "The device's log has the details.", "system")
