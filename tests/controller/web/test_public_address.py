"""The addresses that the controller gives out are the ones that its callers can use: behind nginx, or with TLS."""

import re
import ssl
from types import SimpleNamespace
from urllib.parse import urljoin

import httpx
import pytest
from lxml import etree
from playwright.sync_api import expect

from oakgall.client import Client, Fault
from tests.browser import chromium, console  # noqa: F401
from tests.cluster import PROBE_ONLY, TOKEN, Cluster, free_port
from tests.devices.functions.capture.batches import batch, letter, smudged
from tests.manual import examples
from tests.nginx import make_certificate, nginx
from tests.paths import DOCS

[(_, DOCUMENTED)] = examples(DOCS / "http.md", "nginx")
STRIPPING = "location /oakgall/ { proxy_pass http://127.0.0.1:8420/; }"
FORWARDED = {"X-Forwarded-Proto": "https", "X-Forwarded-Host": "a.example", "X-Forwarded-Prefix": "/docs/"}


@pytest.fixture(scope="module", params=["trusted-proxies", "url"])
def site(request, tmp_path_factory):
    """A cluster below https://127.0.0.1:PORT/oakgall, which learns that from its proxy or from its topology."""
    folder, port = tmp_path_factory.mktemp("site"), free_port()
    url = f"https://127.0.0.1:{port}/oakgall"
    setting, locations = (url, STRIPPING) if request.param == "url" else ("127.0.0.0/8", DOCUMENTED)
    (folder / "note.txt").write_text("Dear Ada")
    topology = f"extends: default\nhttp: {{{request.param}: '{setting}'}}\nsources: {{docs: {{type: folder, path: .}}}}"
    with (
        Cluster(folder, topology) as cluster,
        nginx(folder, port, locations.replace("http://127.0.0.1:8420", cluster.url)) as certificate,
        httpx.Client(headers=cluster.http.headers, verify=trusting(certificate), timeout=170) as http,
    ):
        yield SimpleNamespace(url=url, cluster=cluster, certificate=certificate, http=http)


def trusting(certificate):
    return ssl.create_default_context(cafile=certificate)


def soap_address(answer):
    return etree.fromstring(answer.content).find(".//{*}address").get("location")


def test_every_link_of_the_api_leads_through_the_proxy(site):
    def follow(link):
        assert link.startswith("/oakgall/v1/")
        return site.http.get(urljoin(site.url, link)).raise_for_status()

    assert soap_address(site.http.get(f"{site.url}/soap?wsdl")) == f"{site.url}/soap"
    assert site.http.get(f"{site.url}/openapi.json").json()["servers"] == [{"url": site.url}]

    accepted = site.http.post(f"{site.url}/v1/flows/probe?mode=async", files={"file": ("a b.txt", b"one")})
    job = follow(accepted.headers["location"] + "?wait=60").json()
    assert follow(job["files"][0]["href"]).content == b"one"
    envelope = '<Envelope xmlns="http://schemas.xmlsoap.org/soap/envelope/"><Body><GetJob><Id>%s</Id></GetJob></Body></Envelope>'
    result = etree.fromstring(site.http.post(f"{site.url}/soap", content=envelope % job["id"]).content)
    assert result.find(".//{*}File").get("href") == job["files"][0]["href"]

    text = f"{site.url}/v1/documents/docs/note.txt?as=text"
    assert "Dear Ada" in follow(site.http.get(text).headers["content-location"]).text
    assert "Dear Ada" in follow(site.http.post(text).json()["href"]).text
    assert follow(site.http.get(f"{site.url}/v1/jobs?limit=1").links["next"]["url"]).json()


@pytest.mark.parametrize("through_the_proxy", [True, False])
def test_the_client_and_the_command_line_fetch_results(site, tmp_path, monkeypatch, through_the_proxy):
    url, note = site.url if through_the_proxy else site.cluster.url, site.cluster.folder / "note.txt"
    monkeypatch.setenv("SSL_CERT_FILE", str(site.certificate))
    with Client(url, TOKEN) as client:
        assert client.download(client.run("probe", [note]).files[0], tmp_path / "a.txt").read_text() == "Dear Ada"

    site.cluster.env["SSL_CERT_FILE"] = str(site.certificate)
    command = tmp_path / "command.xml"
    command.write_text(
        "<Command><CmdName>probe</CmdName><Params><ParamGroup><File>b25l</File></ParamGroup></Params></Command>"
    )
    link = site.cluster.command("submit", command, "--url", url, check=True).stdout.split()[-1]
    assert link.startswith(f"{url}/v1/") and site.http.get(link).content == b"one"


@pytest.mark.parametrize("site", ["trusted-proxies"], indirect=True)
def test_the_whole_console_stays_below_the_prefix(site, console):  # noqa: F811
    page = console(site, f"{site.url}/console/jobs", token=None, ignore_https_errors=True)
    wrong = []
    page.on("request", lambda request: request.url.startswith(f"{site.url}/") or wrong.append(request.url))
    page.on("response", lambda response: response.status < 400 or wrong.append(response.url))

    def check_links():
        links = page.locator("[href], [src]").evaluate_all("(all) => all.map((each) => each.href || each.src)")
        assert links and [link for link in links if not link.startswith(f"{site.url}/")] == []

    check_links()
    page.get_by_label("Token").fill(TOKEN)
    page.keyboard.press("Enter")
    page.locator("#submit [type=file]").first.set_input_files(site.cluster.folder / "note.txt")
    page.locator("#submit").get_by_role("button", name="Submit").click()
    page.wait_for_url(re.compile(r"/oakgall/console/jobs/\w+"))
    expect(page.get_by_alt_text("Page 1 of note.pdf")).not_to_have_js_property("naturalWidth", 0)
    check_links()
    [cookie] = page.context.cookies()
    assert (cookie["path"], cookie["secure"]) == ("/oakgall", True)

    assert (
        site.cluster.run("capture", ("tray.pdf", batch(smudged(), letter("pears"))), verify="always")["state"]
        == "review"
    )
    for section in page.locator("nav[aria-label=Sections] a").evaluate_all("(all) => all.map((each) => each.href)"):
        page.goto(section)
        expect(page.locator("nav[aria-label=Sections] [aria-current]")).to_have_js_property("href", section)
        check_links()
    page.goto(f"{site.url}/console/verification")
    page.get_by_role("button", name="Verify the next").click()
    expect(page.locator("#words input").first).to_be_focused()
    check_links()
    assert wrong == []

    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_label("Token")).to_be_visible()
    assert page.context.cookies() == []


@pytest.mark.parametrize("site", ["url"], indirect=True)
def test_a_browser_that_bypasses_the_proxy_can_sign_in(site, console):  # noqa: F811
    page = console(site.cluster, token=None)
    page.wait_for_url(f"{site.cluster.url}/oakgall/")
    page.get_by_label("Token").fill(TOKEN)
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="Devices")).to_be_visible()


def test_forwarding_headers_count_only_from_a_trusted_proxy(start_cluster):
    cluster = start_cluster(PROBE_ONLY + "http: {trusted-proxies: [127.0.0.2]}")
    assert soap_address(cluster.http.get("/soap", headers=FORWARDED)) == f"{cluster.url}/soap"
    accepted = cluster.http.post("/v1/flows/probe?mode=async", headers=FORWARDED)
    assert accepted.headers["location"].startswith("/v1/jobs/")

    with httpx.Client(base_url=cluster.url, transport=httpx.HTTPTransport(local_address="127.0.0.2")) as proxy:
        for headers, address in [
            ({}, cluster.url),
            (FORWARDED, "https://a.example/docs"),
            (FORWARDED | {"X-Forwarded-Port": "443"}, "https://a.example/docs"),
            ({"X-Forwarded-Host": "[::1], inner", "X-Forwarded-Port": "81"}, "http://[::1]:81"),
            ({"Forwarded": 'for=192.0.2.1;Proto=https;host="b.example:8443", for=inner'}, "https://b.example:8443"),
        ]:
            assert soap_address(proxy.get("/soap", headers=headers)) == f"{address}/soap"
        refusal = proxy.get("/", headers={"X-Forwarded-Prefix": '/"><script>'})
        assert (refusal.status_code, refusal.json()["code"]) == (400, "bad-request")


def test_the_controller_serves_https_and_takes_a_renewed_certificate(start_cluster, tmp_path):
    certificate, key = make_certificate(tmp_path)
    cluster = start_cluster(PROBE_ONLY, ["--tls-certificate", certificate, "--tls-key", key])
    first = trusting(certificate)
    assert soap_address(httpx.get(f"{cluster.url}/soap", verify=first)) == f"{cluster.url}/soap"
    assert cluster.url.startswith("https://")
    large = bytes(range(256)) * 40_000
    assert cluster.download(cluster.run("probe", ("a.bin", large))["files"][0]) == large
    with pytest.raises(Fault, match="SSL_CERT_FILE"):
        Client(cluster.url, TOKEN).jobs()

    key.write_text("half of a renewal")
    assert httpx.get(f"{cluster.url}/healthz", verify=first).is_success
    refused = cluster.command("up", "--tls-certificate", certificate, "--tls-key", key)
    assert refused.returncode == 2 and "belong together" in refused.stderr
    make_certificate(tmp_path)
    assert httpx.get(f"{cluster.url}/healthz", verify=trusting(certificate)).is_success
