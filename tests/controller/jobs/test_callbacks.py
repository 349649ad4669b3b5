"""Where callbacks are not sent."""

from tests.cluster import eventually, free_port


def test_jobs_expire_though_their_callback_was_removed_or_taken_from_their_project(start_rig):
    rig = start_rig(more="retention: 1s")
    rig.receiver.down = True
    jobs = [rig.run("probe", callback=name) for name in ("erp", "xml")]
    eventually(lambda: rig.receiver.refused >= 2)
    rig.kill()
    topology = rig.file.read_text().replace("  erp: {", "  other: {").replace("format: xml", "projects: [other]")
    rig.file.write_text(topology)
    rig.receiver.down = False
    rig.up()
    for job in jobs:
        eventually(lambda job=job: rig.job(job).get("code") == "not-found")
        assert any(job["id"] in line and "callback given up" in line for line in rig.log().splitlines())
    assert not rig.receiver.heard


def test_a_callback_ignores_the_proxy_of_the_environment(start_rig):
    rig = start_rig(env={"HTTP_PROXY": f"http://127.0.0.1:{free_port()}", "NO_PROXY": "", "no_proxy": ""})
    job = rig.run("probe", callback="erp")
    eventually(lambda: rig.receiver.about(job), 30)
