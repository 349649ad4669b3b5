"""Stored jobs that cannot be read back, among good ones of the same lane."""

from sqlalchemy import create_engine, text

from tests.cluster import eventually

DAMAGE = {
    "not JSON": "UPDATE jobs SET command = '{\"defini' WHERE id = :id",
    "shape": "UPDATE jobs SET command = replace(command, '\"documents\":[', '\"documents\":[7,') WHERE id = :id",
    "stages": "UPDATE jobs SET stages = '[7]' WHERE id = :id",
    "no such flow": "UPDATE jobs SET command = replace(command, 'definition\":\"', 'definition\":\"x') WHERE id = :id",
}


def waiting_jobs(rig, count):
    rig.http.post("/v1/tree/floor/drain").raise_for_status()
    eventually(lambda: rig.devices()["floor"]["state"] == "draining")
    return [rig.send("probe", "a.txt", mode="async", callback="erp") for _ in range(count)]


def restart_after(rig, options, *changes):
    rig.kill()
    url = options[1].replace("postgresql:", "postgresql+psycopg:") if options else f"sqlite:///{rig.data}/oakgall.db"
    engine = create_engine(url)
    with engine.begin() as connection:
        for statement, job in changes:
            assert connection.execute(text(statement), {"id": int(job["id"], 16)}).rowcount == 1
    engine.dispose()
    rig.up()
    rig.all_ready()


def test_a_damaged_job_fails_alone_and_is_called_back(start_rig, database_options):
    rig = start_rig(options := database_options())
    jobs = waiting_jobs(rig, 2 * len(DAMAGE) + 1)
    good, damaged = jobs[::2], jobs[1::2]
    unreadable_flow = "INSERT INTO flows VALUES ('old' || :id, '[')", good[0]
    restart_after(rig, options, *zip(DAMAGE.values(), damaged, strict=True), unreadable_flow)
    assert {rig.settled(job)["state"] for job in good} == {"succeeded"}
    assert {rig.settled(job)["error"]["code"] for job in damaged} == {"damaged-job"}
    assert len(rig.http.get("/v1/jobs?state=failed").json()) == len(damaged)
    eventually(lambda: all(rig.receiver.about(job) for job in damaged[1:]))  # The first has lost its callback's name.
    assert "oakgall_jobs_unended 0.0" in rig.http.get("/metrics").text


def test_a_row_that_the_driver_refuses_does_not_block_its_lane(start_rig):
    rig = start_rig()
    damaged, good = waiting_jobs(rig, 2)
    restart_after(rig, [], ("UPDATE jobs SET command = CAST(x'ff' AS TEXT) WHERE id = :id", damaged))
    assert rig.settled(good)["state"] == "succeeded"
    assert "oakgall_jobs_unended 0.0" in rig.http.get("/metrics").text
