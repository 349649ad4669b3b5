"""Sends jobs as fast as they are answered, with a client light enough not to count."""

import http.client
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

import httpx

from tests.cluster import TOKEN, Cluster

Press = Callable[[bytes], bytes]
"""Makes a PDF. Each is used by one thread."""

_FORM = "multipart/form-data; boundary=oakgall-bench"


def form(content: bytes, assets: Mapping[str, bytes], name: str = "content.xml", **params: str) -> bytes:
    files = [("file", (name, content)), *(("asset", each) for each in assets.items())]
    data = {"cache": "refresh", **params}
    return httpx.Request("POST", "/", files=files, data=data, headers={"Content-Type": _FORM}).read()


def over_http(address: str, path: str = "/", headers: Mapping[str, str] | None = None) -> Press:
    connection = http.client.HTTPConnection(address)

    def press(body: bytes) -> bytes:
        connection.request("POST", path, body, headers or {})
        with connection.getresponse() as response:
            assert response.status == 200, response.read()
            return response.read()

    return press


def oakgall(cluster: Cluster) -> Press:
    headers = {"Authorization": f"Bearer {TOKEN}", "Content-Type": _FORM}
    return over_http(cluster.url.removeprefix("http://"), "/v1/flows/typeset", headers)


def rate(presses: Sequence[Press], documents: Iterable[bytes]) -> float:
    """Documents a second."""
    pending = iter(list(documents))

    def work(press: Press) -> int:
        return sum(press(document).startswith(b"%PDF") for document in pending)

    with ThreadPoolExecutor(len(presses)) as threads:
        began = time.perf_counter()
        return sum(threads.map(work, presses)) / (time.perf_counter() - began)
