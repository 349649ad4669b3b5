"""Apache FOP, Chromium and WeasyPrint, warm, with a worker for each core.

Each is handed finished XSL-FO or HTML, with its images on its own disk; Oakgall's time includes reading the XML and
receiving the images. Chromium and WeasyPrint are not even put behind HTTP.
"""

import base64
import json
import multiprocessing
import os
import shutil
import subprocess
from collections.abc import Generator
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
from fontTools.ttLib import TTCollection
from lxml import etree

from oakgall.devices.functions.typeset import TypesetParams, readers
from oakgall.devices.functions.typeset.assets import AssetFolder
from oakgall.model.limits import Limits

from .load import Press, over_http

HERE = Path(__file__).parent
CORES = len(os.sched_getaffinity(0))
CLIENTS = 2 * CORES
"""For those behind HTTP, so that no core waits for a request."""
_JARS = "fop commons-io commons-logging xmlgraphics-commons batik-all xml-apis-ext fontbox2"
_LAYOUTS = jinja2.Environment(loader=jinja2.FileSystemLoader(HERE), autoescape=True)
_LAYOUTS.globals["facts"] = lambda d: [
    *zip(("Date", "Due date", "Delivery date"), (d["date"], d["due"], d["delivered"]), strict=True),
    ("Customer no.", d["buyer"]["id"]),
    ("Your reference", d["buyer-reference"]),
    ("Purchase order", d["order"]),
]


def markup(language: str, kind: str, content: bytes) -> bytes:
    """The content as `fo` or `html`."""
    root = etree.fromstring(content)
    reading = readers.ReaderContext(TypesetParams(), AssetFolder({}, Limits()), content)
    data = root if kind == "article" else readers.read(kind, root, reading)
    return getattr(_LAYOUTS.get_template(f"documents.{language}").module, kind)(data).strip().encode()


@contextmanager
def fop(folder: Path) -> Generator[list[Press]]:
    # FOP cannot take a CFF font out of a collection.
    for name, file in (("serif", "SerifCJK-Regular"), ("sans", "SansCJK-Regular"), ("sans-bold", "SansCJK-Bold")):
        fonts = TTCollection(f"/usr/share/fonts/opentype/noto/Noto{file}.ttc", lazy=True, recalcBBoxes=False)
        next(font for font in fonts if "CJK SC" in font["name"].getDebugName(1)).save(folder / f"{name}-sc.otf")
    command = [
        *(
            "java",
            "-XX:+UseParallelGC",
            "-Xms1g",
            "-Xmx3g",
            "-Djava.awt.headless=true",
            "-Dsun.net.httpserver.nodelay=true",
        ),
        *("-cp", ":".join(f"/usr/share/java/{jar}.jar" for jar in _JARS.split())),
        *(HERE / "FopServer.java", shutil.copy(HERE / "fop.xconf", folder)),
    ]
    with _running(command, stdout=subprocess.PIPE, cwd=folder) as server:
        address = f"127.0.0.1:{int(server.stdout.readline())}"
        yield [over_http(address) for _ in range(CLIENTS)]


@contextmanager
def chromium(folder: Path) -> Generator[list[Press]]:
    with ExitStack() as browsers:
        yield [browsers.enter_context(_tab(folder, number)) for number in range(CORES)]


@contextmanager
def _tab(folder: Path, number: int) -> Generator[Press]:
    """One tab for all jobs, which is twice as fast as a new one for each. The DevTools pipe is descriptors 3 and 4."""
    command = [
        *("sh", "-c", 'exec chromium "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "chromium"),
        *("--headless", "--no-sandbox", "--disable-gpu", "--remote-debugging-pipe", "--no-first-run"),
        *("--disable-background-networking", "--disable-component-update", "--host-resolver-rules=MAP * ~NOTFOUND"),
        f"--user-data-dir={folder / f'profile-{number}'}",
    ]
    with _running(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as browser:
        messages, session = _messages(browser.stdout), {}

        def call(method: str, **params: Any) -> Any:
            browser.stdin.write(json.dumps({"id": 1, "method": method, "params": params, **session}).encode() + b"\0")
            browser.stdin.flush()
            return next(message for message in messages if "id" in message)["result"]

        (blank := folder / "blank.html").write_text("")
        target = call("Target.createTarget", url="about:blank")["targetId"]
        session |= call("Target.attachToTarget", targetId=target, flatten=True)
        call("Page.navigate", url=blank.as_uri())

        def press(document: bytes) -> bytes:
            call("Page.setDocumentContent", frameId=target, html=document.decode())
            if b"<img" in document:
                loaded = "Promise.all([...document.images].map(it => it.complete || new Promise(go => it.onload = go)))"
                call("Runtime.evaluate", expression=loaded, awaitPromise=True)
            pdf = call("Page.printToPDF", preferCSSPageSize=True, printBackground=True, generateTaggedPDF=False)
            return base64.b64decode(pdf["data"])

        yield press


def _messages(pipe: Any) -> Generator[Any]:
    pending = bytearray()
    while chunk := pipe.read1(1 << 20):
        pending += chunk
        if b"\0" in chunk:
            *whole, pending = pending.split(b"\0")
            yield from map(json.loads, whole)


@contextmanager
def weasyprint(folder: Path) -> Generator[list[Press]]:
    with ProcessPoolExecutor(CORES, multiprocessing.get_context("spawn")) as pool:
        yield [lambda document: pool.submit(_weasyprint, document, folder).result()] * CORES


def _weasyprint(document: bytes, folder: Path) -> bytes:
    from weasyprint import HTML

    return HTML(string=document.decode(), base_url=f"{folder}/").write_pdf(**_weasyprint_caches())


@cache
def _weasyprint_caches() -> dict[str, Any]:
    from weasyprint.text.fonts import FontConfiguration

    return {"font_config": FontConfiguration(), "cache": {}}


@contextmanager
def _running(command: list[Any], **options: Any) -> Generator[Any]:
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.terminate()
