import signal
from http.client import HTTPConnection

import msgspec

from tests.cluster import eventually

TOPOLOGY = "devices: {near: {function: probe}}\nflows: {probe: [{run: probe}]}"


def test_an_upload_that_outlasts_two_reloads_becomes_a_job_of_the_newest_topology(start_cluster):
    cluster = start_cluster(TOPOLOGY)
    content = b"x" * (2 << 20)
    head = b'--b\r\nContent-Disposition: form-data; name="file"; filename="a.txt"\r\n\r\n'

    def body():
        yield head + content
        eventually(lambda: any(path.stat().st_size for path in cluster.data.rglob("[0-9a-f]" * 32)))
        for reloads in 1, 2:
            cluster.file.write_text(TOPOLOGY.replace("near", f"new{reloads}"))
            cluster.processes["main"].send_signal(signal.SIGHUP)
            eventually(lambda wanted=reloads: cluster.log().count("topology applied") == wanted)
        yield b"\r\n--b--\r\n"

    connection = HTTPConnection(cluster.url.removeprefix("http://"))
    headers = {**cluster.http.headers, "Content-Type": "multipart/form-data; boundary=b"}
    connection.request("POST", "/v1/flows/probe", body(), headers)
    job = msgspec.json.decode(connection.getresponse().read())
    connection.close()
    assert job.get("state") == "succeeded", job
    assert (job["stages"][0]["device"], cluster.download(job["files"][0])) == ("new2", content)
