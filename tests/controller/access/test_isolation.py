"""Every route, aimed at one project's things by those who should not reach them.

A new route is walked by itself. If it has a kind of path parameter or body that is new here, these tests fail until
they are told how to aim it.
"""

import io
import re
import zipfile
from types import SimpleNamespace

import httpx
import pytest

from oakgall.controller.routes import ROUTES
from oakgall.devices.formats.templates import STARTER
from tests.cluster import Cluster
from tests.devices.functions.capture.batches import batch, blank, letter

MARK = "classified"
TOPOLOGY = """
extends: default
sources:
  shelf: {type: folder, path: ./shelf, projects: [vault]}
"""
COMMAND = """<Command><CmdName>probe</CmdName>
  <Params><ParamGroup name="job"><Param name="project">vault</Param></ParamGroup></Params></Command>"""
BODIES = {
    "Windows": {"windows": []},
    "Timetable": {"cron": "0 0 1 1 *", "command": COMMAND},
    "Grant": {"role": "administrator"},
    "ProjectPriority": {"priority": 1},
    "TokenOrder": {"requester": "mole", "project": "vault", "role": "viewer"},
    "Decision": {},
    "Rejection": {"reason": "none"},
}
PUBLIC = {"/healthz", "/readyz", "/openapi.json", "/soap", "/console/session", "/console/static/{file}"}
SIGNED = "/v1/links/{signed}"
GUARDED = [
    route for route in ROUTES if not route.public and (route.method, route.path) != ("DELETE", "/console/session")
]
every_route = pytest.mark.parametrize("route", GUARDED, ids=lambda route: f"{route.method} {route.path}")


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    """The project `vault` has one of everything, each with the mark in it."""
    folder, pdf = tmp_path_factory.mktemp("isolation"), batch(letter(MARK))
    (folder / "shelf").mkdir()
    (folder / "shelf" / "deed.pdf").write_bytes(pdf)
    with zipfile.ZipFile(template := io.BytesIO(), "w") as archive:
        for file in STARTER.glob("*.*"):
            archive.write(file, file.name)
    with Cluster(folder, TOPOLOGY) as cluster:
        http, tokens = cluster.http, {}
        people = {
            f"{MARK}-owner": "administrator",
            "viewer": "viewer",
            "submitter": "submitter",
            "verifier": "verifier",
        }
        for project, members in {"vault": people, "rival": {"rival": "administrator"}}.items():
            http.put(f"/v1/projects/{project}").raise_for_status()
            for name, role in members.items():
                order = {"requester": name, "project": project, "role": role}
                tokens[name.removeprefix(f"{MARK}-")] = http.post("/v1/tokens", json=order).raise_for_status().json()
        job = cluster.run("convert", (f"{MARK}.pdf", pdf), project="vault", cmd_id=MARK)
        tray = f"{MARK}.pdf", batch(letter(MARK), blank(), letter("pears"))
        cluster.run("capture", tray, project="vault", verify="always", separate="blank")
        http.put(f"/v1/templates/{MARK}?project=vault", content=template.getvalue()).raise_for_status()
        http.put(f"/v1/projects/vault/timetables/{MARK}", json=BODIES["Timetable"]).raise_for_status()
        windows = {"flows": ["export"], "windows": [{"days": ["mon"], "start": "03:21", "end": "04:00"}]}
        http.put("/v1/projects/vault/windows", json=windows).raise_for_status()
        http.get("/v1/documents/shelf/deed.pdf?project=vault").raise_for_status()
        review = http.get("/v1/reviews?project=vault").json()[0]
        with httpx.Client(base_url=cluster.url, timeout=170) as client:
            yield SimpleNamespace(cluster=cluster, client=client, tokens=tokens, job=job["id"], review=review["id"])


def send(world, who, route, project="vault"):
    """The request that the vault's own administrator would make."""
    by_section = {
        "jobs": {"id": world.job, "name": f"{MARK}.pdf"},
        "reviews": {"id": world.review, "page": "1", "side": "next"},
        "verification": {"id": world.review},
        "templates": {"name": MARK},
        "projects": {"name": "vault", "timetable": MARK, "requester": "viewer"},
        "tokens": {"token": world.tokens["owner"]["id"]},
        "documents": {"source": "shelf", "key": "deed.pdf"},
        "flows": {"flow": "probe"},
        "tree": {"device": "health"},
    }
    path = re.sub(r"{(\w+)(:path)?}", lambda found: by_section[route.path.split("/")[2]][found[1]], route.path)
    request = {"headers": {"Authorization": f"Bearer {world.tokens[who]['token']}"} if who else {}}
    if project and takes_project(route):
        request["params"] = {"project": project}
    if kind := route.body.get("application/json"):
        request["json"] = BODIES[kind.__name__]
    elif route.path == "/v1/commands":
        request["content"] = COMMAND
    elif route.path == "/soap":
        request |= soap(COMMAND, request["headers"])
    answer = world.client.request(route.method, path, **request)
    if fault := re.search("<soap:Fault>.*<Code>(not-found|forbidden)<", answer.text):  # SOAP has one status for all.
        answer.status_code = 404 if fault[1] == "not-found" else 403
    return answer


def soap(operation, headers):
    body = re.sub(r"^<\w+", r'\g<0> xmlns="urn:oakgall:command:1"', operation)
    envelope = f'<s:Envelope xmlns:s="http://schemas.xmlsoap.org/soap/envelope/"><s:Body>{body}</s:Body></s:Envelope>'
    return {"content": envelope, "headers": headers | {"Content-Type": "text/xml"}}


def takes_project(route):
    page = "text/html" in route.returns and "{" not in route.path
    return page or "{flow}" in route.path or "project" in getattr(route.query, "__struct_fields__", ())


def is_aimed(route):
    return "{" in route.path or route.method != "GET" or (takes_project(route) and route.path != "/v1/jobs")


def test_only_health_the_contracts_signed_links_and_signing_in_need_no_token():
    assert {route.path for route in ROUTES if route.public} == PUBLIC | {SIGNED}
    assert [route.path for route in ROUTES if route.public and route.method != "GET"] == ["/console/session"]


@every_route
def test_a_token_is_needed(world, route):
    assert send(world, None, route).status_code == 401


@every_route
def test_another_projects_administrator_reaches_nothing(world, route):
    answer = send(world, "rival", route)
    assert answer.status_code in ((403, 404) if is_aimed(route) else (200,)), answer.text
    assert MARK not in answer.text


@pytest.mark.parametrize("project", ["", "rival", "*"])
def test_no_listing_shows_another_projects_things(world, project):
    for route in GUARDED:
        if route.method == "GET" and "{" not in route.path:
            answer = send(world, "rival", route, project)
            assert answer.status_code in (200, 403, 404)
            assert not re.search(f"{MARK}|vault|deed|03:21|{world.job}|{world.review}", answer.text), route.path


@pytest.mark.parametrize("text", ["{job}", MARK, "classif"])
def test_a_search_stays_in_its_project(world, text):
    def found(who):
        headers = {"Authorization": f"Bearer {world.tokens[who]['token']}"}
        answer = world.client.get("/console/jobs", params={"q": text.format(job=world.job)}, headers=headers)
        return f"/console/jobs/{world.job}" in answer.text

    assert found("viewer") and not found("rival")


@every_route
def test_a_viewer_changes_nothing_and_the_owner_sees_it_all(world, route):
    """Which also shows that the requests above were aimed at things that exist."""
    if route.method == "GET":
        assert send(world, "owner", route).status_code == 200
    elif route.path.startswith("/v1/documents/"):  # It only signs a link to what the viewer can see.
        assert world.client.get(send(world, "viewer", route).json()["href"]).status_code == 200
    else:
        hidden = route.path == "/v1/tokens/{token}"
        assert send(world, "viewer", route).status_code == (404 if hidden else 403)


@every_route
def test_submitters_and_verifiers_keep_to_their_own_work(world, route):
    own = {"submitter": "/v1/(commands|flows|jobs|documents)|/soap", "verifier": "/v1/(reviews|documents)"}
    administrative = route.method != "GET" or re.search("/(members|changes|access)$", route.path)
    for who, pattern in own.items():
        refused = administrative and not re.match(pattern, route.path)
        if refused or route.method == "GET":
            assert (send(world, who, route).status_code in (403, 404)) == bool(refused)


@pytest.mark.parametrize("operation", ["GetJob", "GetFile", "Cancel"])
def test_soap_keeps_to_the_project(world, operation):
    def code(who):
        headers = {"Authorization": f"Bearer {world.tokens[who]['token']}"}
        named = f"<Name>{MARK}.pdf</Name>" * (operation == "GetFile")
        answer = world.client.post("/soap", **soap(f"<{operation}><Id>{world.job}</Id>{named}</{operation}>", headers))
        return "" if answer.is_success else re.search("not-found|forbidden", answer.text)[0]

    assert code("rival") == "not-found"
    assert code("viewer") == ("forbidden" if operation == "Cancel" else "")


def test_ones_own_project_is_no_way_to_anothers_source_or_template(world):
    headers = {"Authorization": f"Bearer {world.tokens['rival']['token']}"}
    source = {"project": "rival", "source": "shelf", "key": "deed.pdf"}
    for flow in "convert", "rendition", "reset", "delete":
        assert world.client.post(f"/v1/flows/{flow}", data=source, headers=headers).json()["code"] == "unknown-source"
    assert world.client.get("/v1/documents/shelf/deed.pdf?project=rival", headers=headers).status_code == 404
    form = {"data": {"project": "rival", "template": MARK}, "files": {"file": ("a.xml", b"<a/>")}}
    assert world.client.post("/v1/flows/typeset", **form, headers=headers).json()["code"] == "unknown-template"


def test_a_star_is_no_project(world):
    assert world.cluster.post("probe", project="*").status_code == 404
    assert world.cluster.http.put("/v1/projects/*/windows", json={}).status_code == 404
