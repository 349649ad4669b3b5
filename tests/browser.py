"""The console in a real browser: Playwright drives the system's Chromium. Import the fixtures that a test uses."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.cluster import TOKEN

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def chromium():
    """Not for the whole session: while Playwright runs, its thread can start no other event loop."""
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def console(chromium):
    """Opens a page of a cluster, signed in. A broken script, or one that the policy blocks, fails the test."""
    contexts, faults = [], []

    def open_page(cluster, path="/", token=TOKEN, **options):
        context = chromium.new_context(base_url=cluster.url, **{"viewport": {"width": 1440, "height": 900}} | options)
        contexts.append(context)
        if token:
            assert context.request.post("/console/session", data={"token": token}, headers={"Oakgall-Console": "1"}).ok
        page = context.new_page()
        page.set_default_timeout(30_000)
        # `api` throws a plain Error for a refusal that it has shown.
        page.on("pageerror", lambda error: error.name == "Error" or faults.append(error.stack))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        page.on("dialog", lambda dialog: dialog.accept() if dialog.type == "confirm" else faults.append(dialog.message))
        page.goto(path)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not faults
