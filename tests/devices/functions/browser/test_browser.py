"""Scripts in Chromium: when a page is ready, what it can reach, and what becomes of one that misbehaves."""

import select
import shutil
import socket

import psutil
import pymupdf
import pytest

from oakgall.devices.functions.browser import chromium, tab
from oakgall.model.failure import Fault
from tests.cluster import Cluster, eventually
from tests.samples import files
from tests.samples.files import codes, opened, text_of
from tests.samples.webpages import needs_chromium, printed

pytestmark = needs_chromium


def script(code):
    return (
        f"<!doctype html><p id=out>empty</p><script>const show = (text) => {{ out.textContent = text }};{code}</script>"
    )


@pytest.fixture
def new_chromium():
    """For a test that starts Chromium in another way, or measures its start."""
    chromium.running({}).stop()
    yield
    chromium.running({}).stop()


@pytest.mark.parametrize(
    "code",
    [
        "setTimeout(() => fetch('data.json').then((answer) => answer.json()).then(show), 1500)",
        "const limit = new AbortController(); setTimeout(() => limit.abort(), 3000);"
        "fetch('data.json', limit).then((answer) => answer.json()).then(show)",
        "import('./module.js').then((module) => show(module.word))",
        "const start = Date.now(); (function frame() { new Date() - start < 1000 ? requestAnimationFrame(frame) "
        ": show('done') })()",
        "let count = 0; (function frame() { ++count < 40 ? requestAnimationFrame(frame) : show('done') })()",
        "setInterval(() => show('done'), 1000); setTimeout(() => show('too late'), 60_000)",
        "out.style.marginTop = '3000px'; new IntersectionObserver(([seen]) => seen.isIntersecting && show('done'))"
        ".observe(out)",
        "out.animate({opacity: [0, 1]}, {duration: 9000, delay: 9000, fill: 'both'}); show('done')",
        "Object.assign(new Image(), {src: 'a.png'}).decode().then(() => show('done'))",
        "new ResizeObserver(() => document.hidden || show('done')).observe(out)",
        "show('Please wait while the report is put together'); setTimeout(() => show('done'), 3000)",
        "show(new Date().constructor === Date && /^[0-9a-f-]{36}$/.test(crypto.randomUUID()) && 'done')",
        "show('done'); out.animate({opacity: [1, 0]}, {duration: 500, delay: 9000, fill: 'forwards'})",
        "alert('Ready'); print(); stop(); close(); localStorage.word = 'done'; show(localStorage.word)",
    ],
    ids=lambda code: code[:30],
)
def test_timers_animations_and_requests_finish_before_printing(workbench, code):
    assets = {"data.json": '"done"', "module.js": "export const word = 'done'", "a.png": files.image("PNG")}
    result = printed(workbench, script(code), assets)
    assert (text_of(workbench, result), codes(result)) == ("done", [])


def test_a_message_that_dismisses_itself_is_printed(workbench):
    message = "We have received your payment"
    code = f"setTimeout(() => show('{message}'), 100); setTimeout(() => out.remove(), 3000)"
    result = printed(workbench, script(code))
    assert (text_of(workbench, result), codes(result)) == (message, [])


def test_a_script_sees_the_width_of_a_landscape_page(workbench):
    html = script("show(innerWidth > 1000)") + "<style>@page { size: A4 landscape }</style>"
    assert text_of(workbench, printed(workbench, html)) == "true"


def test_printing_waits_for_the_signal(workbench):
    code = "new Worker('worker.js').onmessage = (event) => { show(event.data); window.report = {ready: true} }"
    worker = {"worker.js": "setTimeout(() => postMessage('done'), 1200)"}
    assert text_of(workbench, printed(workbench, script(code), worker, wait_for="report.ready;")) == "done"


def test_a_page_that_asks_again_and_again_for_a_missing_file_is_printed(workbench):
    again = (
        """<img src=a.png onerror="this.src = 'b.png'"><script>(function ask() { fetch("c").catch(ask) })()</script>"""
    )
    result = printed(workbench, f"Words{again}")
    assert (text_of(workbench, result), codes(result)) == ("Words", ["link-not-fetched"])


def test_an_error_in_a_script_is_a_finding(workbench):
    (finding,) = printed(workbench, script("drawChart()")).findings
    assert (finding.code, "drawChart is not defined" in finding.message) == ("script-failed", True)


@pytest.mark.parametrize(
    ("code", "wait_for", "error", "words"),
    [
        ("drawChart()", "window.ready", "script-timeout", "'window.ready' did not become true"),
        ("while (true);", "", "script-timeout", "did not end"),
        ("onbeforeprint = () => { while (true); }", "", "script-timeout", "did not end"),
        ("", "window ready", "bad-parameter", "not a JavaScript expression"),
    ],
)
def test_a_page_that_never_gets_ready_fails_alone(workbench, code, wait_for, error, words):
    seconds = 2 if error == "script-timeout" else 30
    failure = printed(workbench, script(code), wait_for=wait_for, script_timeout=seconds).failure
    assert (failure.code, failure.blame, words in failure.message) == (error, "input", True)
    assert text_of(workbench, printed(workbench, script("show('next')"))) == "next"


def test_a_crash_is_retried_and_does_not_affect_the_next_page(workbench):
    printed(workbench, script(""))
    for process in psutil.Process(chromium.running({})._process.pid).children(recursive=True):
        if "--type=renderer" in " ".join(process.cmdline()):
            process.kill()
    with pytest.raises(Fault) as raised:
        printed(workbench, script(""))
    assert (raised.value.failure.code, raised.value.failure.blame) == ("engine-crashed", "passing")
    assert text_of(workbench, printed(workbench, script("show('next')"))) == "next"


def test_a_page_that_hangs_while_unloading_does_not_affect_the_next_page(workbench, monkeypatch):
    printed(workbench, script(""))
    chromium.running({})  # The tab is ready, so the short limit will only apply to leaving the next page.
    monkeypatch.setattr(tab, "_RESET_SECONDS", 2)
    assert text_of(workbench, printed(workbench, script("onpagehide = () => { while (true); }"))) == "empty"
    chromium.running({})
    monkeypatch.undo()
    assert text_of(workbench, printed(workbench, script("show('next')"))) == "next"


def test_a_mail_runs_no_script(workbench):
    ran = "document.write('ran')"
    html = f"""<p>Words<script>{ran}</script><img src="data:," onerror="{ran}" hidden>
        <iframe srcdoc="<script>{ran}</script>"></iframe><iframe src=frame.html></iframe>
        <iframe sandbox=allow-scripts src=frame.html></iframe><object data=frame.html></object>"""
    frame = {"frame.html": f"<script>{ran}</script>"}
    result = printed(workbench, html, frame, facts={"in_mail": True}, wait_for="window.ready")
    assert (text_of(workbench, result), codes(result)) == ("Words", ["scripts-not-run"])


def test_a_page_sees_nothing_of_the_one_before(workbench):
    leave = """
        const leave = () => {
          localStorage.left = sessionStorage.left = window.name = window.left = Object.prototype.left = "secret";
          document.cookie = "left=secret; domain=" + location.hostname.replace(/^[^.]*./, "");
          history.pushState("secret", "", "#secret");
        };
        leave(); onpagehide = leave; setInterval(leave, 1);
        document.adoptedStyleSheets = [new CSSStyleSheet()];
        navigator.serviceWorker?.register("worker.js");
        indexedDB.open("secret").onsuccess = () => { window.ready = true }"""
    look = """indexedDB.databases().then((databases) => {
        const seen = [localStorage.left, sessionStorage.left, window.name, window.left, document.cookie, history.state,
          document.referrer, history.length - 1, databases.length, document.adoptedStyleSheets.length, location.hash,
          navigator.serviceWorker, window.caches];
        show("seen: " + seen.filter(Boolean)); window.ready = true })"""
    assert codes(printed(workbench, script(leave), wait_for="window.ready")) == []
    assert text_of(workbench, printed(workbench, script(look), wait_for="window.ready")) == "seen:"


@pytest.mark.parametrize(
    "first",
    [
        "<meta http-equiv=Content-Security-Policy content=\"style-src 'none'\">",
        "<base href='other/'><style>p { display: none }</style><meta name=color-scheme content=dark>",
        "<style title=first></style>",
        "<meta http-equiv=refresh content='0; url=about:blank'>",
    ],
)
def test_a_page_without_scripts_leaves_no_setting_behind(workbench, first):
    printed(workbench, first, margins="2in")
    result = printed(
        workbench, "<link rel=stylesheet title=next href=a.css><p>", {"a.css": "p::after { content: 'styled' }"}
    )
    (span,) = opened(workbench, result)[0].get_texttrace()
    assert (text_of(workbench, result), span["color"], span["bbox"][0] < 72) == ("styled", (0, 0, 0), True)


def test_a_page_reads_no_local_file(workbench, tmp_path):
    (text := tmp_path / "private.html").write_text("secret")
    (code := tmp_path / "private.js").write_text("document.write('secret')")
    (image := tmp_path / "private.png").write_bytes(files.image("PNG", files.noise(size=(77, 77))))
    tags = f'<iframe src="{text.as_uri()}"></iframe><object data="{text.as_uri()}"></object><iframe src="{text}">'
    tags += f'</iframe><script src="{code.as_uri()}"></script><img src="{image.as_uri()}"><img src="../..{image}">'
    code = (
        f"fetch('{text.as_uri()}').then((answer) => answer.text()).then(show, () => {{}}); location = '{text.as_uri()}'"
    )
    result = printed(workbench, script(code) + tags, header=f"<img src='{image.as_uri()}'>")
    assert (text_of(workbench, result), codes(result)) == ("empty", ["link-not-fetched"])
    assert 77 not in [each["width"] for each in opened(workbench, result)[0].get_image_info()]


@pytest.mark.usefixtures("new_chromium")
@pytest.mark.parametrize("guard", ["options", "confinement"])
def test_each_guard_alone_keeps_a_page_off_the_network(workbench, monkeypatch, guard):
    if guard == "options":
        monkeypatch.setattr(chromium, "start_confined", lambda start, readable: start())
    else:
        monkeypatch.setattr(chromium, "_NO_CONNECTIONS", [])
    with socket.create_server(("127.0.0.1", 0)) as tcp, socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.bind(("127.0.0.1", 0))
        host, stun = (f"127.0.0.1:{each.getsockname()[1]}" for each in (tcp, udp))
        url = f"http://{host}/a"
        code = f"""
            const ended = (source, name) => new Promise((end) => source["on" + name] = end);
            const relay = {{urls: "turn:{host}?transport=tcp", username: "a", credential: "b"}};
            const call = new RTCPeerConnection({{iceServers: [{{urls: "stun:{stun}"}}, relay]}});
            call.createDataChannel("a"); call.setLocalDescription();
            navigator.sendBeacon("{url}"); open("{url}"); location = "{url}"; document.forms[0].submit();
            Promise.allSettled([
              fetch("{url}"), import("{url}"), ended(new WebSocket("ws://{host}"), "close"),
              ended(new EventSource("{url}"), "error"), ended(new Worker("worker.js"), "message"),
              new Promise((end) => setTimeout(end, 500)),  // A call that has no route reports nothing.
            ]).then(() => {{ show("tried"); window.ready = true }})"""
        worker = f"fetch('{url}').catch(() => {{ new WebSocket('ws://{host}').onclose = () => postMessage(0) }})"
        links = "".join(f"<link rel={kind} href={url}>" for kind in ("preconnect", "dns-prefetch", "prefetch", "icon"))
        rules = f'<script type=speculationrules>{{"prefetch": [{{"urls": ["{url}"]}}]}}</script>'
        html = f"<form action={url}></form>{script(code)}{links}{rules}<img src={url}><iframe src={url}></iframe>"
        result = printed(workbench, html, {"worker.js": worker}, wait_for="window.ready", footer=f"<img src={url}>")
        assert (text_of(workbench, result), codes(result)) == ("tried", ["link-not-fetched"])
        assert select.select([tcp, udp], [], [], 0)[0] == []


@pytest.mark.usefixtures("new_chromium")
@pytest.mark.skipif(not shutil.which("chromium"), reason="the full Chromium is absent")
def test_the_setting_names_another_chromium(workbench):
    workbench.settings = {"chromium": "chromium"}
    assert text_of(workbench, printed(workbench, script("show('full')"))) == "full"
    assert text_of(workbench, printed(workbench, "<p>plain")) == "plain"
    assert psutil.Process(chromium.running({})._process.pid).name() == "chromium"


def test_a_cluster_prints_pages_and_mails_and_its_chromium_ends_with_it(tmp_path):
    page = script("show('ran')").encode()
    mail = bytes(files.mail(attachments=[("page.html", page)]))
    archive = files.zip_of({"good.html": page, "hung.html": script("while (true);")})
    with Cluster(tmp_path) as cluster:
        job = cluster.run("convert", ("c.zip", archive), **{"script-timeout": 5})
        (failed,) = (each for each in job["findings"] if each["code"] == "part-not-converted")
        assert "'hung.html' did not end" in failed["message"]
        job = cluster.run("convert", ("a.html", page), ("b.eml", mail), paper="a5")
        alone, in_mail = (pymupdf.open("pdf", cluster.download(file)) for file in job["files"])
        assert (alone[0].get_text(), round(alone[0].rect.width), in_mail[-1].get_text()) == ("ran\n", 420, "empty\n")
        processes = psutil.Process(cluster.processes["main"].pid).children(recursive=True)
        assert any("chromium" in each.name() for each in processes if each.is_running())
    eventually(lambda: not any(each.is_running() and each.status() != "zombie" for each in processes))


def test_pages_go_only_to_the_devices_that_have_chromium(tmp_path):
    devices = "{browser: {settings: {chromium: absent}}, second: {function: browser, slots: 1}}"
    with Cluster(tmp_path, f"extends: default\ndevices: {{converter: {{devices: {devices}}}}}") as cluster:
        job = cluster.run("convert", *((f"{number}.html", script(f"show({number})").encode()) for number in range(4)))
        texts = [pymupdf.open("pdf", cluster.download(file))[0].get_text() for file in job["files"]]
        assert (texts, job["findings"]) == (["0\n", "1\n", "2\n", "3\n"], [])


def test_a_cluster_without_chromium_converts_html_and_says_what_did_not_run(tmp_path):
    topology = "extends: default\ndevices: {converter: {devices: {browser: {settings: {chromium: absent}}}}}"
    with Cluster(tmp_path, topology) as cluster:
        html = script("show('ran')") + "<p style='font-family: Impact'>One<p style='font-family: Papyrus, fantasy'>Two"
        job = cluster.run("convert", ("a.html", html.encode()), paper="a5")
        (page,) = pymupdf.open("pdf", cluster.download(job["files"][0]))
        assert (job["state"], page.get_text(), round(page.rect.width)) == ("succeeded", "empty\nOne\nTwo\n", 420)
        # Only an engine has the environment that gives WeasyPrint our substitutes for absent fonts.
        assert ["Liberation" in span["font"] for span in page.get_texttrace()[-2:]] == [True, True]
        assert [each["code"] for each in job["findings"]] == ["scripts-not-run"]
        doctor = cluster.command("doctor", cluster.file)
        assert (doctor.returncode, "optional" in doctor.stdout) == (0, True)
