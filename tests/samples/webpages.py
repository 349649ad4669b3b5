"""Converts web pages in the test's own process, with Chromium or without it."""

import pytest

from oakgall.devices.engine.worker import Worker
from oakgall.devices.functions import find
from oakgall.model.assets import JobAssets

needs_chromium = pytest.mark.skipif(bool(find("browser").survey({}).missing), reason="Chromium is absent")
both_ways = pytest.mark.parametrize("function", [pytest.param("browser", marks=needs_chromium), "compose"])


def printed(workbench, html, assets=None, function="browser", facts=None, **params):
    """`html` and the values of `assets` are text or bytes."""

    def encoded(content):
        return content.encode() if isinstance(content, str) else content

    document = workbench.document("page.html", encoded(html), **{"media_type": "text/html"} | (facts or {}))
    sent = {name: workbench.store.put(encoded(content)) for name, content in (assets or {}).items()}
    worker = Worker(workbench.store, workbench.limits, workbench.settings)
    params = {name.replace("_", "-"): value for name, value in params.items()}
    (result,) = worker.perform(
        find(function).operations[0], [document], params, workbench.store.put(JobAssets(sent).manifest())
    )
    return result


def paragraphs(count):
    return "".join(f"<p>line{number}</p>" for number in range(count))
