"""Runs jobs on a controller, and fetches their results."""

import hashlib
import os
import re
import time
import uuid
from collections.abc import Callable, Generator, Iterable, Mapping
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self, TypeVar
from urllib.parse import quote

import httpx
import msgspec

from ..model import local_server
from ..model.document import Value
from ..model.failure import Fault
from ..model.job import Job, ResultFile
from .connection import connect, raise_refusal, timeout_after
from .upload import Upload, UploadPart

T = TypeVar("T")

_POLL_INTERVAL = 0.5
"""Seconds between two progress reports. The end of a job is reported at once."""
_READ_TIMEOUT = 300
"""Seconds without a response after which a call that is safe to repeat counts as failed."""


class Progress(NamedTuple):
    doing: str
    """Either `uploading`, counted in bytes; or a stage's name, counted in tasks; or what the job is waiting for."""
    done: int
    total: int


OnProgress = Callable[[Progress], None]


def _ignore(progress: Progress) -> None:
    pass


class Client:
    """A connection to a controller. A refused request raises a `Fault`. A failed job is returned, with its `error`.

    If the controller is unreachable or full, a call is retried for up to `patience` seconds. A job that is started here
    always has a `CmdId`, so that a retry cannot run it twice.
    """

    def __init__(self, url: str | None = None, token: str | None = None, patience: float = 60) -> None:
        self.url = (url or os.environ.get("OAKGALL_URL") or local_server.latest_url()).strip().rstrip("/")
        self.patience = patience
        self._http = connect(self.url, token or os.environ.get("OAKGALL_TOKEN") or local_server.token_for(self.url))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._http.close()

    def run(
        self,
        flow: str,
        files: Iterable[Path | str] = (),
        params: Mapping[str, Value] | None = None,
        *,
        assets: Iterable[Path | str] = (),
        cmd_id: str | None = None,
        on_progress: OnProgress = _ignore,
    ) -> Job:
        """Starts a job and waits for it, unless `params` set `wait`, or `mode` to `async`."""
        fields = {name: str(value) for name, value in (params or {}).items() if value != ""}
        asked = {name.strip().lower(): text.strip().lower() for name, text in fields.items()}
        polls = "wait" not in asked and asked.get("mode") != "async"
        fields = {"cmd_id": cmd_id or uuid.uuid4().hex} | ({"wait": str(_POLL_INTERVAL)} if polls else {}) | fields
        parts = [UploadPart("file", path.name, path) for path in map(Path, files)]
        parts += [UploadPart("asset", path.as_posix(), path) for path in map(Path, assets)]
        form = Upload(fields, parts, lambda sent, size: on_progress(Progress("uploading", sent, size)))
        route = f"/v1/flows/{quote(flow, safe='')}"
        timeout = timeout_after(None if "wait" in asked else _READ_TIMEOUT)

        def send() -> Job:
            return self.request(Job, "POST", route, content=form, headers=form.headers, timeout=timeout)

        job = self._with_retries(send)
        return self.wait(job, on_progress) if polls else job

    def submit(self, command: bytes) -> Job | list[Job]:
        """Sends `<Command>` or `<Commands>` once. With a `CmdId` in each, it is safe to call again."""
        kind: Any = Job | list[Job]
        return self.request(kind, "POST", "/v1/commands", content=command, headers={"Content-Type": "application/xml"})

    def job(self, job_id: str, wait: float = 0) -> Job:
        route, timeout = f"/v1/jobs/{quote(job_id, safe='')}", timeout_after(wait + _READ_TIMEOUT)
        return self._with_retries(lambda: self.request(Job, "GET", route, params={"wait": wait}, timeout=timeout))

    def jobs(self, **filters: Value) -> list[Job]:
        """Lists jobs, newest first. Filters: `state`, `flow`, `project`, `requester`, `cmd_id`, `before`, `limit`."""
        return self._with_retries(lambda: self.request(list[Job], "GET", "/v1/jobs", params=filters))

    def steer(self, job_id: str, action: Literal["cancel", "pause", "resume", "retry"], **secrets: str) -> Job:
        return self.request(Job, "POST", f"/v1/jobs/{quote(job_id, safe='')}/{action}", data=secrets)

    def wait(self, job: Job, on_progress: OnProgress = _ignore) -> Job:
        """Waits until the job ends, pauses or awaits review."""
        while job.state in ("queued", "running"):
            on_progress(_progress(job))
            job = self.job(job.id, wait=_POLL_INTERVAL)
        return job

    def download(self, file: ResultFile, to: Path | str) -> Path:
        """Saves a result, checked against its hash. No file is overwritten: a name that is taken gets a number."""
        wanted = Path(to)
        wanted.parent.mkdir(parents=True, exist_ok=True)
        partial = wanted.with_name(f".{uuid.uuid4().hex}.partial")
        try:
            self._with_retries(lambda: self._fetch(file, partial))
            return partial.replace(_reserve_name(wanted))
        finally:
            partial.unlink(missing_ok=True)

    def url_of(self, file: ResultFile) -> str:
        """Returns a result's address below this client's URL, whatever host or prefix its `href` has."""
        route = re.search(r"/v1/(jobs|templates)/.*", file.href)
        return self.url + (route[0] if route else file.href)

    def request(self, kind: type[T], method: str, path: str, **arguments: Any) -> T:
        """Calls any route once, with httpx's arguments, and decodes the JSON response as `kind`."""
        with self._response(method, path, **arguments) as response:
            body = response.read()
        try:
            return msgspec.json.decode(body or b"null", type=kind)
        except msgspec.DecodeError as error:
            message = f"The server at {self.url} is not a controller of this version."
            raise Fault("unreachable", message, "Check the address.", "system") from error

    def _fetch(self, file: ResultFile, to: Path) -> None:
        digest = hashlib.sha256()
        with (
            self._response("GET", self.url_of(file), timeout=timeout_after(_READ_TIMEOUT)) as response,
            to.open("wb") as stream,
        ):
            for chunk in response.iter_bytes():
                stream.write(chunk)
                digest.update(chunk)
        if digest.hexdigest() != file.sha256:
            raise Fault("transfer-failed", f"'{file.name}' was damaged during the download.", "Try again.", "passing")

    @contextmanager
    def _response(self, method: str, path: str, **arguments: Any) -> Generator[httpx.Response]:
        try:
            with self._http.stream(method, path, **arguments) as response:
                raise_refusal(response)
                yield response
        except httpx.TransportError as error:
            if "CERTIFICATE_VERIFY_FAILED" in str(error):
                remedy = "Use the host name that the certificate is for, or set SSL_CERT_FILE to its authority."
                raise Fault("unreachable", f"{self.url} is not trusted: {error}.", remedy, "system") from None
            remedy = "Start one with `oakgall up`, or set OAKGALL_URL."
            message = f"No controller answers at {self.url}: {str(error).rstrip('.')}."
            raise Fault("unreachable", message, remedy, "passing") from None

    def _with_retries(self, call: Callable[[], T]) -> T:
        """Retries a call after temporary errors. The time counts from the first error, not from the start."""
        give_up, pause = None, 0.1
        while True:
            try:
                return call()
            except Fault as fault:
                give_up = give_up or time.monotonic() + self.patience
                asked_for = fault.failure.code == "busy"  # The caller asked for this refusal with `if-busy=reject`.
                if fault.failure.blame != "passing" or asked_for or time.monotonic() >= give_up:
                    raise
            pause = min(pause * 2, 5)
            time.sleep(pause)


def _progress(job: Job) -> Progress:
    """Returns the progress of the unfinished stage that has the most tasks."""
    unfinished = [stage for stage in job.stages if stage.done < stage.tasks]
    stage = max(unfinished, key=lambda stage: stage.tasks, default=None)
    if stage and (stage.done or not job.waiting_for):
        return Progress(stage.name, stage.done, stage.tasks)
    return Progress(f"waiting for {job.waiting_for}" if job.waiting_for else job.state, 0, 0)


def _reserve_name(wanted: Path) -> Path:
    """Creates an empty file. If its name is taken, the first free number is added to it.

    The file system decides what is taken, so that links, letter case and other processes all count.
    """
    path = wanted
    for number in count(2):
        with suppress(FileExistsError):
            path.touch(exist_ok=False)
            break
        path = wanted.with_stem(f"{wanted.stem}-{number}")
    return path
