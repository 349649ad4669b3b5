"""A tab that prints one document after another, so that none can see anything of the one before.

A new tab costs several times as much as printing a short page. So the tab waits on an empty page, and each document is
written into that page. Afterwards the tab moves to a new empty page of a new origin. That ends the document's scripts
and workers, and leaves its storage behind. Only a document that ran no script and loaded no file leaves nothing in the
page, and then the tab stays where it is.
"""

import base64
import json
import secrets
import time
from collections import Counter
from collections.abc import Generator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ...formats.html.assets import PageAssets
from . import requests
from .devtools import CommandFailed, Crashed, DevTools, Message

_CLOCK = Path(__file__).with_name("clock.js").read_text()
_LAYOUT = "".join(Path(__file__).with_name(name).read_text() for name in ("text.js", "layout.js"))
_WITH_SCRIPTS = "sandbox allow-same-origin allow-scripts"
_WITHOUT_SCRIPTS = "sandbox allow-same-origin; script-src 'none'"
"""Content security policies. The sandbox forbids pop-ups, dialogs, downloads and sending forms."""
_RESET_SECONDS = 20
_POLL_SECONDS = 0.02
_LOADING_WITHOUT_FRAMES = 0.1
"""The seconds to wait before frames are drawn. Chromium holds back the load event of some pages until it draws one."""
_MAX_STEPS = 300
"""A page that keeps asking for files is printed after this many rounds of requests."""
_MAX_REFUSALS = 10
"""After this many refusals, an image gets an empty answer. Otherwise an `onerror` that asks again would never end."""
_REQUEST_SECONDS = 1
"""How long to wait for an answered request to finish. Chromium never reports that for some, like a worker's script."""


class ScriptError(Exception):
    """An expression that we evaluated in the page threw an exception."""


class NavigatedAway(Exception):
    """The document put another page in its place."""


class Tab:
    def __init__(self, devtools: DevTools, scripts: bool) -> None:
        self._devtools, self._scripts = devtools, scripts
        self.base = ""
        """The address of the page, against which the document's relative addresses are resolved."""
        self.script_error = ""
        """The first error that the document's scripts did not catch."""
        self.dismissed_text = False
        """Whether a timer with a long delay has removed text from the page."""
        self._assets: PageAssets | None = None
        self._loading: dict[str, str] = {}
        """The address of each request that is not complete, by its id."""
        self._refusals = Counter[str]()
        self._loaded = False
        self._is_dirty = True
        """Whether the page may hold state from a document, so that the next document needs a new page."""
        self._viewport = 0, 0
        self._world = 0
        """The id of the isolated world in which layout.js runs."""
        # A context has its own process, and keeps its storage in memory.
        context = devtools.call("Target.createBrowserContext")
        self._frame = devtools.call("Target.createTarget", url="about:blank", **context)["targetId"]
        self._session = devtools.call("Target.attachToTarget", targetId=self._frame, flatten=True)["sessionId"]
        self._send("Page.enable")
        self._send("Network.enable", maxTotalBufferSize=0, maxResourceBufferSize=0)
        self._send("Network.setCacheDisabled", cacheDisabled=True)
        self._send("Emulation.setDocumentCookieDisabled", disabled=True)
        self._send("Emulation.setEmulatedMedia", media="print")
        if scripts:
            self._send("Page.addScriptToEvaluateOnNewDocument", source=_CLOCK)
        self._window = devtools.call("Browser.getWindowForTarget", targetId=self._frame)["windowId"]
        self._draws_frames = True
        self.reset()

    def reset(self) -> None:
        """Leaves the tab on an empty page that has nothing of the last document."""
        self._assets = None
        self._devtools.on_event = self._handle
        with self.time_limit(_RESET_SECONDS):
            self.draw_frames(False)
            if self._is_dirty:
                self._move_to_new_origin()
            else:
                self._call("Page.setDocumentContent", frameId=self._frame, html="")
        self._loading.clear()
        self._refusals.clear()
        self.script_error, self.dismissed_text = "", False

    @contextmanager
    def time_limit(self, seconds: float) -> Generator[None]:
        outer, self._devtools.deadline = self._devtools.deadline, time.monotonic() + seconds
        try:
            yield
        finally:
            self._devtools.deadline = outer

    def set_viewport(self, width: int, height: int) -> None:
        """Sets the viewport, so that scripts and our own measurements see the space that the content has on paper."""
        if (width, height) != self._viewport:
            self._viewport = width, height
            self._send(
                "Emulation.setDeviceMetricsOverride",
                width=width,
                height=height,
                screenWidth=1920,
                screenHeight=1080,
                deviceScaleFactor=1,
                mobile=False,
                dontSetVisibleSize=True,
            )

    def draw_frames(self, draws: bool) -> None:
        """Switches drawing by minimizing the window. Drawing is a fifth of the work, and few pages depend on it."""
        if draws != self._draws_frames:
            self._draws_frames = draws
            bounds = {"windowState": "normal" if draws else "minimized"}
            self._devtools.call("Browser.setWindowBounds", windowId=self._window, bounds=bounds)

    def load(self, html: str, assets: PageAssets, late_timers: bool) -> None:
        self._assets, self._loaded = assets, False
        self._is_dirty = self._scripts
        self._devtools.on_event = self._handle
        if self._scripts:
            self._evaluate(f"oakgall.load(...{json.dumps([html, late_timers], ensure_ascii=False)})")
        else:
            self._call("Page.setDocumentContent", frameId=self._frame, html=html)
        self._devtools.wait(lambda: self._loaded, at_most=_LOADING_WITHOUT_FRAMES)
        if not self._loaded:
            self.draw_frames(True)
            self._devtools.wait(lambda: self._loaded)
        self._is_dirty = self._is_dirty or self._evaluate("hasLastingSettings()", contextId=self._world)

    def wait_until(self, expression: str) -> None:
        """Waits until a JavaScript expression is true. It may throw until then."""
        test = f"(async () => Boolean(await (\n{expression.rstrip('; ')}\n)))().catch(() => false)"
        while not self._evaluate(test):
            self.draw_frames(True)
            self._read_report()
            self._devtools.wait(lambda: False, at_most=_POLL_SECONDS)

    def finish_scripts(self) -> None:
        """Lets the page's timers and animations run to their end, without waiting for them. See clock.js."""
        self._wait_for_requests()
        for _ in range(_MAX_STEPS):
            if (state := self._evaluate("oakgall.skipAhead()")) == "done" and not self._loading:
                break
            if state == "needs frames":
                self.draw_frames(True)
            self._wait_for_requests()
        self.draw_frames(False)
        self._read_report()

    def call_layout(self, function: str, *arguments: object) -> Any:
        """Calls a function of layout.js or text.js, and again if that made the page load a font or an image."""
        call = f"{function}(...{json.dumps(arguments)})"
        result = self._evaluate(call, contextId=self._world)
        if self._loading:
            self._wait_for_requests()
            return self._evaluate(call, contextId=self._world)
        return result

    def print(self, target: Path, **options: Any) -> None:
        handle = self._call("Page.printToPDF", transferMode="ReturnAsStream", **options)["stream"]
        with target.open("wb") as pdf:
            chunk: Message = {}
            while not chunk.get("eof"):
                chunk = self._call("IO.read", handle=handle, size=4 << 20)
                pdf.write(base64.b64decode(chunk["data"]) if chunk.get("base64Encoded") else chunk["data"].encode())
        self._send("IO.close", handle=handle)

    def _move_to_new_origin(self) -> None:
        self.base = f"http://{secrets.token_hex(12)}.oakgall.invalid/"
        self._loaded = False
        if error := self._call("Page.navigate", url=self.base).get("errorText"):
            raise CommandFailed(error)
        self._devtools.wait(lambda: self._loaded)
        self._send("Page.resetNavigationHistory")
        world = self._call("Page.createIsolatedWorld", frameId=self._frame, worldName="layout")
        self._world = world["executionContextId"]
        self._send("Runtime.evaluate", expression=_LAYOUT, contextId=self._world)
        self._is_dirty = False

    def _read_report(self) -> None:
        report = self._evaluate("oakgall.report()")
        self.script_error = report["error"].replace(self.base, "")
        self.dismissed_text = report["dismissedText"]
        for url in report["refused"]:
            self._refuse(url)

    def _wait_for_requests(self) -> None:
        self._devtools.wait(lambda: not self._loading, at_most=_REQUEST_SECONDS)
        self._loading.clear()

    def _evaluate(self, expression: str, **options: Any) -> Any:
        answer = self._call("Runtime.evaluate", expression=expression, awaitPromise=True, returnByValue=True, **options)
        if "exceptionDetails" in answer:
            raise ScriptError(answer["result"].get("description", "").partition("\n")[0])
        return answer["result"].get("value")

    def _send(self, method: str, **params: Any) -> None:
        self._devtools.send(method, self._session, **params)

    def _call(self, method: str, **params: Any) -> Message:
        return self._devtools.call(method, self._session, **params)

    def _handle(self, event: Message) -> None:
        if event.get("sessionId", self._session) != self._session:
            return
        params = event["params"]
        match event["method"]:
            case "Fetch.requestPaused":
                self._answer(params)
            case "Page.loadEventFired":
                self._loaded = True
            case "Network.requestWillBeSent" if not params["request"]["url"].startswith(("data:", "blob:")):
                self._loading[params["requestId"]] = params["request"]["url"]
                self._is_dirty = True
            case "Network.loadingFinished":
                self._loading.pop(params["requestId"], None)
            case "Network.loadingFailed":
                # This is the only sign of an address that Chromium refuses by itself, such as a local file's.
                url = self._loading.pop(params["requestId"], "")
                if url and not url.startswith("http"):
                    self._refuse(url)
            case "Network.webSocketCreated":
                self._refuse(params["url"])
            case "Page.frameNavigated" if self._assets and params["frame"]["id"] == self._frame:
                raise NavigatedAway
            case "Inspector.targetCrashed" | "Inspector.detached":
                raise Crashed
            case _:
                pass

    def _refuse(self, url: str) -> None:
        if self._assets:
            self._assets.refuse(url.removeprefix(self.base))

    def _answer(self, request: Message) -> None:
        url = request["request"]["url"]
        is_navigation = request["resourceType"] == "Document" and request["frameId"] == self._frame
        response = None
        if self._assets:
            self._is_dirty = True
            response = None if is_navigation else requests.response_to(request, self._assets, self.base)
            if not response and not requests.is_optional(request, self.base):
                self._refuse(url)
                self._refusals[url] += 1
                if request["resourceType"] == "Image" and self._refusals[url] > _MAX_REFUSALS:
                    response = requests.EMPTY_IMAGE
        elif is_navigation and url == self.base:
            policy = _WITH_SCRIPTS if self._scripts else _WITHOUT_SCRIPTS
            headers = {"Content-Type": "text/html; charset=utf-8", "Content-Security-Policy": policy}
            response = requests.response(b"<!doctype html>", headers)
        if response:
            self._devtools.send("Fetch.fulfillRequest", requestId=request["requestId"], **response)
        else:  # With any reason but "Aborted", Chromium would show an error page in place of a frame.
            self._devtools.send("Fetch.failRequest", requestId=request["requestId"], errorReason="Aborted")
