"""A callback's links are whole URLs if the topology has the controller's public address."""

from tests.cluster import eventually


def test_a_callback_links_to_the_public_address(start_rig):
    rig = start_rig(more="http: {url: 'https://example.com/oakgall/'}")
    job = rig.send("probe", "a.txt", callback="erp")
    [(_, announced), *_] = eventually(lambda: rig.receiver.about(job))
    assert announced["files"][0]["href"] == f"https://example.com/oakgall/v1/jobs/{job['id']}/files/a.txt"
