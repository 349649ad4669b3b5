"""Talks to a controller over HTTP."""

import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any, TypeVar

import httpx
import msgspec

from ..model.failure import Fault
from ..model.job import Job, ResultFile
from . import local

T = TypeVar("T")


class Client:
    def __init__(self, url: str | None = None, token: str | None = None) -> None:
        self.url = (url or os.environ.get("OAKGALL_URL") or local.latest_url()).rstrip("/")
        token = token or os.environ.get("OAKGALL_TOKEN") or local.token_for(self.url)
        self._http = httpx.Client(
            base_url=self.url,
            headers={"Authorization": f"Bearer {token}".strip(), "Accept": "application/json"},
            timeout=httpx.Timeout(None, connect=10),
            verify=self.url.startswith("https"),  # Loading the authorities takes longer than a small job.
        )

    def request(self, kind: type[T], method: str, path: str, **arguments: Any) -> T:
        """Any route. A refusal is raised as a `Fault`."""
        try:
            response = self._http.request(method, path, **arguments)
        except httpx.TransportError as error:
            remedy = "Start one with `oakgall up`, or set OAKGALL_URL."
            raise Fault("unreachable", f"No controller answers at {self.url}: {error}.", remedy, "passing") from None
        _check(response)
        return msgspec.json.decode(response.content or b"null", type=kind)

    def start(
        self,
        flow: str,
        files: Iterable[Path] = (),
        params: Mapping[str, str] | None = None,
        assets: Iterable[Path] = (),
    ) -> Job:
        with ExitStack() as stack:
            parts = [("file", (path.name, stack.enter_context(path.open("rb")))) for path in files]
            parts += [("asset", (path.as_posix(), stack.enter_context(path.open("rb")))) for path in assets]
            return self.request(Job, "POST", f"/v1/flows/{flow}", files=parts, data={"wait": "0", **(params or {})})

    def wait(self, job: Job, on_progress: Callable[[Job], None] = lambda job: None) -> Job:
        """Until the job ends, pauses or awaits review."""
        while job.state in ("queued", "running"):
            on_progress(job)
            job = self.request(Job, "GET", f"/v1/jobs/{job.id}", params={"wait": 0.5})
        return job

    def download(self, file: ResultFile, to: Path) -> None:
        with self._http.stream("GET", file.href) as response:
            _check(response)
            with to.open("wb") as stream:
                stream.writelines(response.iter_bytes())


def _check(response: httpx.Response) -> None:
    if response.headers.get("content-type") == "application/problem+json":
        problem = msgspec.json.decode(response.read())
        blame = "input" if response.status_code < 500 else "system"
        raise Fault(problem["code"], problem["message"], problem["remedy"], blame)
