import json

import pytest

from tests.cluster import TOKEN, Cluster, eventually

PROBE_ONLY = "{devices: {probe: {function: probe, slots: 1}}, flows: {probe: [{run: probe}]}}"
CONSOLE = {"Oakgall-Console": "1"}


@pytest.fixture(scope="module")
def office(tmp_path_factory, database_options):
    with Cluster(tmp_path_factory.mktemp("office"), PROBE_ONLY, database_options()) as cluster:
        for project in "hr", "sales":
            cluster.http.put(f"/v1/projects/{project}").raise_for_status()
        yield cluster


def order(cluster, requester, project, role=None, by=TOKEN, **more):
    wanted = {"requester": requester, "project": project, "role": role, **more}
    return cluster.http.post("/v1/tokens", json=wanted, headers=bearer(by))


def issue(*arguments, **options):
    return order(*arguments, **options).raise_for_status().json()["token"]


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def roles(cluster, token):
    """None if the token is refused."""
    answer = cluster.http.get("/v1/projects", headers=bearer(token))
    return None if answer.status_code == 401 else {each["name"]: each["role"] for each in answer.json()}


def grant(cluster, project, requester, role, by=TOKEN):
    return cluster.http.put(f"/v1/projects/{project}/members/{requester}", json={"role": role}, headers=bearer(by))


def test_one_token_has_a_role_for_each_project_and_follows_changes(office):
    grant(office, "hr", "ann", "viewer")
    grant(office, "sales", "ann", "submitter")
    token = issue(office, "ann", "*")
    assert roles(office, token) == {"hr": "viewer", "sales": "submitter"}
    grant(office, "hr", "ann", "verifier")
    office.http.delete("/v1/projects/sales/members/ann")
    assert roles(office, token) == {"hr": "verifier"}


def test_tokens_of_one_requester_share_its_cmd_ids(office):
    first, second = (issue(office, "erp", "sales", "submitter") for _ in range(2))
    form = {"project": "sales", "cmd_id": "order-1"}
    jobs = [office.http.post("/v1/flows/probe", data=form, headers=bearer(each)).json() for each in (first, second)]
    assert jobs[0]["id"] == jobs[1]["id"] and jobs[0]["requester"] == "erp"


def test_a_projects_administrator_cannot_reach_further_by_making_tokens(office):
    boss = issue(office, "boss", "hr", "administrator")
    grant(office, "sales", "seller", "submitter")
    grant(office, "hr", "seller", "viewer", by=boss).raise_for_status()
    for requester, project in ("admin", "hr"), ("seller", "hr"), ("new", "*"), ("boss", "*"):
        assert order(office, requester, project, "viewer", by=boss).status_code == 403
    assert grant(office, "*", "boss", "administrator", by=boss).status_code == 403
    planted = issue(office, "newcomer", "hr", "viewer", by=boss)
    grant(office, "sales", "newcomer", "administrator")
    assert roles(office, planted) == {"hr": "viewer"}


def test_a_token_is_never_stronger_than_was_asked(office):
    assert order(office, "admin", "hr", "viewer").json()["code"] == "wrong-state"
    assert roles(office, issue(office, "admin", "hr")) == {"hr": "administrator"}


def test_a_dismissed_members_tokens_do_not_come_back_with_the_name(office):
    grant(office, "hr", "kim", "viewer")
    tokens = [issue(office, "kim", "hr"), issue(office, "kim", "*")]
    office.http.delete("/v1/projects/hr/members/kim").raise_for_status()
    grant(office, "hr", "kim", "administrator")
    assert [roles(office, token) for token in tokens] == [None, None]


def test_a_token_expires(office):
    token = issue(office, "guest", "hr", "viewer", days=1e-6)
    assert eventually(lambda: roles(office, token) is None)


@pytest.mark.parametrize(
    ("wrong", "said"),
    [
        ({"requester": "a b"}, "requester's name"),
        ({"requester": "a\0"}, "requester's name"),
        ({"role": "owner"}, "role"),
        ({"role": None}, "has no role"),
        ({"project": "salse"}, "Did you mean 'sales'"),
        ({"days": 0}, "days"),
        ({"label": "a\0"}, "label"),
        ({"lable": "typo"}, "lable"),
    ],
)
def test_a_wrong_order_is_refused_with_its_cause(office, wrong, said):
    answer = order(office, **{"requester": "nobody", "project": "hr", "role": "viewer"} | wrong)
    assert answer.is_client_error and said in answer.json()["detail"]


def test_only_an_empty_project_is_removed(office):
    for name in "typo", "used":
        office.http.put(f"/v1/projects/{name}")
    token = issue(office, "temp", "typo", "administrator")
    office.run("probe", project="used")
    assert office.http.delete("/v1/projects/used").status_code == 409
    assert office.http.delete("/v1/projects/typo").status_code == 204
    office.http.put("/v1/projects/typo")
    assert roles(office, token) is None
    assert office.http.get("/v1/changes?project=typo").json() == []
    assert office.http.put("/v1/projects/Not one").status_code == 400


def test_changes_are_logged_whichever_module_has_the_route(office):
    office.http.put("/v1/projects/ledger")
    chief = bearer(issue(office, "chief", "ledger", "administrator"))
    office.http.put("/v1/projects/ledger/windows", json={}, headers=chief).raise_for_status()
    office.http.post("/v1/tree/probe/resume").raise_for_status()
    office.http.post("/v1/flows/probe", data={"project": "ledger"}, headers=chief).raise_for_status()
    assert office.http.put("/v1/projects/ledger/windows", json={"timezone": "?"}, headers=chief).is_error

    def logged(**request):
        return [(each["requester"], each["request"]) for each in office.http.get("/v1/changes", **request).json()]

    assert logged(headers=chief) == [("chief", "PUT /v1/projects/ledger/windows"), ("admin", "POST /v1/tokens")]
    assert logged()[0] == ("admin", "POST /v1/tree/probe/resume")
    assert any(json.loads(line).get("requester") == "chief" for line in office.log().splitlines())


def test_the_command_line(start_cluster):
    office = start_cluster(PROBE_ONLY)

    def run(*arguments):
        done = office.command(*arguments)
        assert done.returncode == 0, done.stderr
        return done.stdout

    run("project", "create", "shop")
    token = run("token", "create", "till", "--project", "shop", "--role", "viewer").strip()
    run("project", "grant", "shop", "till", "submitter")
    assert roles(office, token) == {"shop": "submitter"}
    assert run("project", "members", "shop").split()[2:] == ["till", "submitter"]
    (file := office.folder / "windows.json").write_text('{"timezone": "Asia/Tokyo"}', encoding="utf-8-sig")
    assert json.loads(run("project", "windows", "shop", file))["timezone"] == "Asia/Tokyo"
    [listed] = [each for each in json.loads(run("token", "list", "--json")) if each["requester"] == "till"]
    run("token", "revoke", listed["id"])
    assert roles(office, token) is None


def test_a_session_serves_only_the_consoles_own_requests(office):
    def sign_in(token, headers=CONSOLE):
        answer = office.http.post("/console/session", json={"token": token}, headers=headers)
        office.http.cookies.clear()
        return answer

    assert sign_in("wrong").status_code == 401
    assert sign_in(TOKEN, {}).status_code == 403
    issued = order(office, "clerk", "default", "submitter").json()
    cookie = sign_in(issued["token"]).headers["set-cookie"]
    assert "HttpOnly" in cookie and "SameSite=strict" in cookie and issued["token"] not in cookie
    browser = {"Authorization": "", "Cookie": cookie.partition(";")[0]}
    assert office.http.post("/v1/flows/probe", headers=browser).status_code == 403
    assert office.http.get("/v1/jobs", headers=browser | {"Sec-Fetch-Site": "same-site"}).status_code == 403
    assert office.http.post("/v1/flows/probe", headers=browser | CONSOLE).status_code == 200
    office.http.delete(f"/v1/tokens/{issued['id']}")
    assert office.http.get("/v1/jobs", headers=browser).status_code == 401


def test_tokens_are_stored_hashed_and_outlast_a_restart_as_they_were(start_cluster):
    cluster = start_cluster(PROBE_ONLY)
    kept = issue(cluster, "admin", "*")
    cluster.http.delete("/v1/tokens/first").raise_for_status()
    cluster.kill()
    stored = b"".join(file.read_bytes() for file in cluster.folder.rglob("*") if file.is_file())
    assert kept.encode() not in stored and TOKEN.encode() not in stored
    cluster.up()
    assert roles(cluster, kept) == {"default": "administrator"}
    assert roles(cluster, TOKEN) is None
