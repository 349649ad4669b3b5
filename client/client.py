"""Talks to a controller over HTTP."""

import hashlib
import os
import time
import uuid
from collections.abc import Callable, Generator, Iterable, Mapping
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self, TypeVar
from urllib.parse import quote

import httpx
import msgspec

from ..model.document import Value
from ..model.failure import Fault
from ..model.job import Job, ResultFile
from . import local
from .upload import Upload

T = TypeVar("T")


class Progress(NamedTuple):
    doing: str
    """`uploading`, which counts bytes; a stage's name, which counts tasks; or what the job is waiting for."""
    done: int
    total: int


OnProgress = Callable[[Progress], None]


def _ignore(progress: Progress) -> None:
    pass


class Client:
    """A refusal is raised as a `Fault`. A job that fails is returned like any other, with its `error`.

    For up to `patience` seconds, a call is made again if the controller is away or full. A job that is started here
    always has a `CmdId`, so that it never runs twice.
    """

    def __init__(self, url: str | None = None, token: str | None = None, patience: float = 60) -> None:
        self.url = (url or os.environ.get("OAKGALL_URL") or local.latest_url()).rstrip("/")
        self.patience = patience
        token = token or os.environ.get("OAKGALL_TOKEN") or local.token_for(self.url)
        self._http = httpx.Client(
            base_url=self.url,
            headers={"Authorization": f"Bearer {token}".strip(), "Accept": "application/json"},
            timeout=httpx.Timeout(None, connect=10),
            verify=self.url.lower().startswith("https"),  # Loading the authorities takes longer than a small job.
        )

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
        """Start a job and, unless its `mode` is `async`, wait for it."""
        fields = {"wait": "0.5", "cmd_id": cmd_id or uuid.uuid4().hex}
        fields |= {name: str(value) for name, value in (params or {}).items()}
        parts = [("file", Path(path).name, Path(path)) for path in files]
        parts += [("asset", Path(path).as_posix(), Path(path)) for path in assets]
        form = Upload(fields, parts, lambda sent, size: on_progress(Progress("uploading", sent, size)))
        route = f"/v1/flows/{quote(flow, safe='')}"
        job = self._patiently(lambda: self.request(Job, "POST", route, content=form, headers=form.headers))
        asked_to_wait = fields.get("mode", "").lower() != "async" and "wait" not in (params or {})
        return self.wait(job, on_progress) if asked_to_wait else job

    def submit(self, command: bytes) -> Job | list[Job]:
        """Send `<Command>` or `<Commands>` once. With a `CmdId` in each, it is safe to call again."""
        kind: Any = Job | list[Job]
        return self.request(kind, "POST", "/v1/commands", content=command, headers={"Content-Type": "application/xml"})

    def job(self, job_id: str, wait: float = 0) -> Job:
        route = f"/v1/jobs/{quote(job_id, safe='')}"
        return self._patiently(lambda: self.request(Job, "GET", route, params={"wait": wait}))

    def jobs(self, **filters: Value) -> list[Job]:
        """Newest first. Filters are `state`, `flow`, `project`, `requester`, `cmd_id`, `before` and `limit`."""
        return self._patiently(lambda: self.request(list[Job], "GET", "/v1/jobs", params=filters))

    def steer(self, job_id: str, action: Literal["cancel", "pause", "resume", "retry"], **secrets: str) -> Job:
        return self.request(Job, "POST", f"/v1/jobs/{quote(job_id, safe='')}/{action}", data=secrets)

    def wait(self, job: Job, on_progress: OnProgress = _ignore) -> Job:
        """Until the job ends, pauses or awaits review."""
        while job.state in ("queued", "running"):
            going = [stage for stage in job.stages if stage.done < stage.tasks]
            stage = max(going, key=lambda stage: stage.tasks, default=None)
            if stage and (stage.done or not job.waiting_for):
                on_progress(Progress(stage.name, stage.done, stage.tasks))
            elif job.waiting_for:
                on_progress(Progress(f"waiting for {job.waiting_for}", 0, 0))
            job = self.job(job.id, wait=0.5)
        return job

    def download(self, file: ResultFile, to: Path | str) -> Path:
        """Save a result, checked against its hash. No file is overwritten: a name that is taken gets a number."""
        wanted = Path(to)
        wanted.parent.mkdir(parents=True, exist_ok=True)
        partial = wanted.with_name(f".{uuid.uuid4().hex}.partial")
        try:
            if self._patiently(lambda: self.fetch(file.href, partial)) != file.sha256:
                raise Fault("transfer-failed", f"'{file.name}' changed on its way here.", "Try again.", "passing")
            names = (wanted if number == 1 else wanted.with_stem(f"{wanted.stem}-{number}") for number in count(1))
            return partial.rename(next(path for path in names if not os.path.lexists(path)))
        finally:
            partial.unlink(missing_ok=True)

    def request(self, kind: type[T], method: str, path: str, **arguments: Any) -> T:
        """Any route, once, with httpx's arguments. The answer's JSON is read as `kind`."""
        with self._answer(method, path, **arguments) as response:
            return msgspec.json.decode(response.read() or b"null", type=kind)

    def fetch(self, path: str, to: Path) -> str:
        """Save what any route gives, once, over whatever is there. Returns its SHA-256."""
        digest = hashlib.sha256()
        with self._answer("GET", path) as response, to.open("wb") as stream:
            for chunk in response.iter_bytes():
                stream.write(chunk)
                digest.update(chunk)
        return digest.hexdigest()

    @contextmanager
    def _answer(self, method: str, path: str, **arguments: Any) -> Generator[httpx.Response]:
        try:
            with self._http.stream(method, path, **arguments) as response:
                _check(response)
                yield response
        except httpx.TransportError as error:
            remedy = "Start one with `oakgall up`, or set OAKGALL_URL."
            raise Fault("unreachable", f"No controller answers at {self.url}: {error}.", remedy, "passing") from None

    def _patiently(self, call: Callable[[], T]) -> T:
        give_up, pause = time.monotonic() + self.patience, 0.1
        while True:
            try:
                return call()
            except Fault as fault:
                if fault.failure.blame != "passing" or fault.failure.code == "busy" or time.monotonic() >= give_up:
                    raise
            time.sleep(pause := min(pause * 2, 5))


def _check(response: httpx.Response) -> None:
    status, media_type = response.status_code, response.headers.get("content-type")
    blame = "passing" if status in (429, 502, 503, 504) else "input" if status < 500 else "system"
    if media_type == "application/problem+json":
        problem = msgspec.json.decode(response.read())
        raise Fault(problem["code"], problem["message"], problem["remedy"], blame)
    if status >= 300 and media_type != "application/json":  # Not the controller's own answer, but a proxy's.
        raise Fault("unreachable", f"{response.url} answered {status}.", "Check the address.", blame)
