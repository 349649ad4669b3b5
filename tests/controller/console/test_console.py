"""The console as its users see it, in Chromium."""

import io
import re
import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pymupdf
import pytest
from playwright.sync_api import expect

from oakgall.devices.formats.templates import STARTER
from tests.browser import chromium, console  # noqa: F401
from tests.cluster import TOKEN, Cluster

MARKUP = "<img src=x onerror=alert(1)> & 'ä' #1 100%"
SECTIONS = "Queues", "Jobs", "Verification", "Templates", "Windows", "Timetables", "Access", "Changes", "Devices"


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """These tests have their own cluster, because they drain devices."""
    with Cluster(tmp_path_factory.mktemp("console")) as running:
        yield running


@pytest.fixture
def visit(console, cluster):  # noqa: F811
    return partial(console, cluster)


def pdf(pages=1, **options):
    document = pymupdf.open()
    for number in range(pages):
        document.new_page().insert_text((72, 72), f"Page {number + 1}")
    return document.tobytes(**options)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).press("Enter")


def test_signing_in_walking_every_section_by_keyboard_and_signing_out(visit, cluster):
    page, asked = visit("/console/jobs", token=None), []
    page.on("request", lambda request: asked.append(request.url))
    page.get_by_label("Token").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("unknown")
    page.get_by_label("Token").fill(f" {TOKEN} ")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("Jobs")
    for name in SECTIONS:
        page.wait_for_load_state()
        page.keyboard.type("g" + page.locator("nav a", has_text=name).get_attribute("data-key"))
        expect(page.locator("h1")).to_have_text(name)
    assert all(url.startswith(cluster.url) for url in asked)
    page.wait_for_load_state()
    [cookie] = page.context.cookies()
    press(page, "Sign out")
    expect(page.get_by_label("Token")).to_be_visible()
    page.context.add_cookies([cookie])
    assert page.reload().status == 401


def test_draining_a_device_makes_it_the_bottleneck_until_it_is_resumed(visit, cluster):
    cluster.all_ready()
    page = visit()
    press(page, "Drain health/probe")
    expect(page.get_by_role("button", name="Resume health/probe")).to_be_focused()
    job = cluster.run("probe", mode="async")
    expect(page.locator("#bottleneck")).to_contain_text("The bottleneck is probe")
    page.keyboard.press("Enter")
    assert cluster.settled(job)["state"] == "succeeded"
    page.goto("/console/queues")
    expect(page.locator("[id='queue:probe'] svg")).to_be_visible()


def test_a_dropped_file_becomes_a_job_with_timeline_previews_and_download(visit):
    page = visit("/console/jobs")
    drop = """([name, bytes]) => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
        document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
    }"""
    page.evaluate(drop, [f"{MARKUP}.pdf", list(pdf(13))])
    expect(page.locator("#steering .badge")).to_have_text("succeeded")
    expect(page.locator("h1")).to_have_text(f"{MARKUP}.pdf")
    expect(page.locator("#timeline")).to_contain_text("converter/inspector")
    page.get_by_role("link", name="Later pages").click()
    expect(page.get_by_alt_text("Page 13 of")).to_have_js_property("naturalWidth", 360)
    with page.expect_download() as download:
        page.locator("#results a").click()
    assert pymupdf.open(download.value.path(), filetype="pdf").page_count == 13


def test_cancelling_and_retrying(visit, cluster):
    job = cluster.run("probe", sleep=600, mode="async")
    page = visit(f"/console/jobs/{job['id']}")
    for button, state in ("Cancel", "cancelled"), ("Retry", "queued|running"), ("Cancel", "cancelled"):
        press(page, button)
        expect(page.locator("#steering .badge")).to_have_text(re.compile(state))


def test_a_retry_asks_for_the_missing_password(visit):
    page = visit("/console/jobs")
    locked = pdf(encryption=pymupdf.PDF_ENCRYPT_AES_256, user_pw="sesame")
    page.locator("[type=file]").set_input_files({"name": "locked.pdf", "mimeType": "", "buffer": locked})
    press(page, "Submit")
    expect(page.locator("#error")).to_contain_text("password")
    page.wait_for_load_state()
    page.get_by_label("password").fill("sesame")
    page.keyboard.press("Enter")
    expect(page.locator("#steering .badge")).to_have_text("succeeded")
    assert "sesame" not in page.content()


def test_the_list_is_live_and_searchable(visit, cluster):
    cluster.http.put("/v1/projects/search")
    page = visit("/console/jobs?project=search")
    first = cluster.run("probe", ("Prüfung 50%.txt", b"1"), project="search", cmd_id=MARKUP)
    cluster.run("probe", ("other.txt", b"2"), project="search")
    rows = page.locator("#jobs tr[id]")
    expect(rows).to_have_count(2)
    for text, count in ("prüf", 1), ("%", 1), (first["id"], 1), (MARKUP, 1), (".TXT", 2), ("origin", 0):
        page.keyboard.press("/")
        page.keyboard.press("Control+a")
        page.keyboard.insert_text(text)
        with page.expect_navigation():
            page.keyboard.press("Enter")
        expect(rows).to_have_count(count)


def test_editing_windows_timetables_and_templates(visit, cluster):
    cluster.http.put("/v1/projects/nights")
    with zipfile.ZipFile(template := io.BytesIO(), "w") as archive:
        for file in STARTER.glob("*.*"):
            archive.write(file, file.name)
    page = visit("/console/templates?project=nights")
    page.get_by_label("Name").fill("note")
    page.locator("[type=file]").set_input_files({"name": "t.zip", "mimeType": "", "buffer": template.getvalue()})
    press(page, "Add")
    expect(page.get_by_role("link", name="Version 1")).to_be_visible()

    page.goto("/console/windows?project=nights")
    press(page, "Add a window")
    page.keyboard.press("Space")
    page.get_by_label("Time zone").fill("Europe/Berlin")
    page.get_by_label("ocr", exact=True).check()
    press(page, "Save")
    expect(page.get_by_role("region", name="sat")).to_contain_text("until 06:00")
    windows = [{"days": ["tue", "wed", "thu", "fri"], "start": "20:00", "end": "06:00"}]
    saved = cluster.http.get("/v1/projects/nights/windows").json()
    assert saved == {"timezone": "Europe/Berlin", "flows": ["ocr"], "windows": windows}

    page.goto("/console/timetables?project=nights")
    page.get_by_label("Name").fill("yearly")
    page.get_by_label("Cron expression").fill("0 0 1 1 *")
    page.get_by_label("Command").fill("<Command><CmdName>prob</CmdName></Command>")
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("Did you mean 'probe'?")
    page.get_by_label("Command").fill("<Command><CmdName>probe</CmdName></Command>")
    press(page, "Save")
    press(page, "Remove yearly")
    expect(page.get_by_text("There are no timetables.")).to_be_visible()


def test_a_token_is_made_used_and_revoked(visit):
    page = visit("/console/access")
    form = page.get_by_role("form", name="Create a token")
    form.get_by_label("Requester").fill("vera")
    form.get_by_label("Role").select_option("viewer")
    form.get_by_label("Label").fill(MARKUP)
    form.get_by_label("Days").fill("30")
    page.keyboard.press("Enter")
    expect(page.get_by_text(MARKUP)).to_be_visible()
    hers = visit("/console/jobs", token=page.get_by_label("The new token").input_value())
    expect(hers.locator("h1")).to_have_text("Jobs")
    expect(hers.get_by_role("button", name="Submit")).to_have_count(0)
    page.get_by_role("button", name=re.compile("Revoke .* of vera")).click()
    expect(hers.get_by_label("Token")).to_be_visible()


def test_a_projects_priority_is_set(visit, cluster):
    page = visit("/console/access")
    page.get_by_label("Priority", exact=True).fill("-3")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    expect(page.get_by_label("Priority", exact=True)).to_have_attribute("value", "-3")
    cluster.http.put("/v1/projects/default/priority", json={"priority": 0}).raise_for_status()


def test_a_users_file_never_runs_as_a_page(visit, cluster):
    job = cluster.run("probe", ("page.html", b"<!doctype html><script>alert(1)</script>"))
    page = visit(f"/console/jobs/{job['id']}")
    with page.expect_download():
        page.get_by_role("link", name="page.html").click()
    assert page.goto(f"/console/jobs/{job['id']}/previews/page.html").status == 404


def test_a_form_on_another_port_of_this_host_is_refused(visit, cluster, tmp_path):
    """The browser counts it as the same site, and sends the cookie."""
    form = f'<form method="post" action="{cluster.url}/v1/tree/health/drain"><button>Go</button></form>'
    (tmp_path / "index.html").write_text(form)
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        page = visit(f"http://127.0.0.1:{server.server_port}/")
        with page.expect_response("**/drain") as answer:
            press(page, "Go")
        server.shutdown()
    assert answer.value.status == 403
    assert cluster.devices()["health"]["state"] == "ready"
