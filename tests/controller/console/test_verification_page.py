"""Verification in a real browser, by keyboard alone."""

import re

import pymupdf
import pytest
from playwright.sync_api import expect

from tests.browser import chromium, console  # noqa: F401
from tests.devices.functions.capture.batches import batch, blank, letter, scribbled, smudged, subjects, texts


@pytest.fixture
def desk(cluster, console, request):  # noqa: F811
    """Submits files to a project of the test's own, and opens its queue."""
    project = re.sub("[^a-z]", "", request.node.name)[:30]
    cluster.http.put(f"/v1/projects/{project}").raise_for_status()

    def open_queue(*files, role="verifier", **params):
        job = cluster.run("capture", *files, project=project, **params)
        assert job["state"] == "review"
        token = cluster.http.post("/v1/tokens", json={"requester": project, "project": project, "role": role})
        return job, console(cluster, f"/console/verification?project={project}", token=token.json()["token"])

    return open_queue


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def test_correcting_turning_dropping_and_moving_a_boundary(cluster, desk):
    pages = smudged(), scribbled(), letter("apples"), letter("pears"), blank(), letter("plums")
    job, page = desk(("tray.pdf", batch(*pages)), separate="blank")
    expect(page.get_by_role("button", name="Verify the next")).to_be_focused()
    press(page, "Enter")
    expect(page.locator("#words input")).to_be_focused()
    reds = page.locator("#words canvas").evaluate("(c) => [...c.getContext('2d').getImageData(220, 55, 200, 1).data]")[
        ::4
    ]
    assert min(reds) < 180 < max(reds)  # Ink and paper.
    page.keyboard.type("Bergen")
    press(page, "Enter")
    expect(page.get_by_label("Text that was missed")).to_be_focused()
    page.keyboard.type("Signed by Ann")
    press(page, "Escape", "r", "PageDown")
    expect(page.locator("#heading")).to_have_text("Page 3 of 4")
    press(page, "d", "PageDown")
    expect(page.locator("#heading")).to_have_text("Page 4 of 4")
    with page.expect_response(lambda answer: "/draft" in answer.url and '"join_next":true' in answer.request.post_data):
        press(page, "s", "n")

    page.reload()
    expect(page.locator("#words input")).to_have_value("Bergen")
    press(page, "Control+Enter")
    expect(page.get_by_text("No documents are waiting")).to_be_visible()
    first, second = (cluster.download(file) for file in cluster.settled(job)["files"])
    assert "pepper left Bergen on Monday" in texts(first)[0]
    assert (texts(first)[1:], pymupdf.open(stream=first)[1].rotation) == (["Signed by Ann"], 90)
    assert subjects(second) == ["pears", "plums"]


def test_rejecting_goes_on_to_the_next_and_names_stay_text(cluster, desk):
    name = "<img src=x onerror=alert(1)>.pdf"
    job, page = desk((name, batch(letter("apples"))), ("b.pdf", batch(letter("pears"))), verify="always")
    page.get_by_role("link", name=name).click()
    expect(page.locator("#heading")).to_have_text("Page 1 of 1")
    press(page, "c")
    expect(page.locator("#summary")).to_contain_text("claimed by you")
    expect(page.locator("#bench")).to_be_visible()
    press(page, "x")
    page.keyboard.type("Torn and dirty")
    press(page, "Enter")

    expect(page.locator("h1")).to_have_text("b.pdf")
    expect(page.locator("#bench")).to_be_visible()
    press(page, "a", *["Enter"] * 4)
    expect(page.get_by_label("Read as pears")).to_be_focused()
    page.keyboard.type("figs")
    press(page, "Escape", "q")
    expect(page.locator("#queue")).to_contain_text("waiting")
    page.get_by_role("button", name="Verify the next").press("Enter")
    expect(page.get_by_label("Read as pears")).to_have_value("figs")
    press(page, "Enter")
    expect(page.get_by_role("button", name="Approve")).to_be_focused()
    press(page, "Enter")
    expect(page.get_by_text("No documents are waiting")).to_be_visible()
    job = cluster.settled(job)
    assert job["error"]["message"].endswith("Torn and dirty")
    assert subjects(cluster.download(job["files"][0])) == ["figs"]


def test_a_viewer_sees_any_word_beside_its_scan_and_changes_nothing(desk):
    _, page = desk(("a.pdf", batch(letter("apples"))), verify="always", role="viewer")
    expect(page.get_by_role("button", name="Verify the next")).to_have_count(0)
    page.get_by_role("link", name="a.pdf").click()
    expect(scan := page.locator("#scan")).to_be_visible()
    zoom = scan.bounding_box()["width"] / 420
    scan.click(position={"x": 30 * zoom, "y": 28 * zoom})
    expect(page.get_by_label("Read as This")).not_to_be_editable()
    expect(page.get_by_role("button", name="Drop")).to_be_disabled()
    expect(page.get_by_role("button", name=re.compile("Claim|Approve"))).to_have_count(0)
