"""Runs every shipped flow on a cluster of two hosts: `python -m tests.offline.tour FOLDER`, inside a namespace."""

import json
import sys
from pathlib import Path

from tests.cluster import Cluster, eventually
from tests.devices.functions.ocr import scans
from tests.devices.functions.typeset import press
from tests.offline import linking
from tests.rig import SECRET, Receiver

TREE = "127.0.0.1:7400"
TOPOLOGY = """
extends: default
hosts: {{main: {{address: "{tree}"}}}}
devices:
  converter: {{devices: {{office: {{slots: 1}}, composer: {{slots: 1}}, exporter: {{slots: 1}}}}}}
  scanning: {{devices: {{reading: {{devices: {{ocr: {{host: scan, slots: 1}}}}}}}}}}
sources: {{docs: {{type: folder, path: docs}}}}
targets: {{out: {{type: folder, path: out}}}}
callbacks: {{erp: {{url: "{receiver}", secret: "{secret}"}}}}
"""
LINKS = {"by-name": "http://documents.test", "by-address": "http://127.0.0.1:8001"}
PROXIES = dict.fromkeys(("http_proxy", "https_proxy", "all_proxy", "grpc_proxy"), "http://127.0.0.1:8002")
"""The hosts' environment names a proxy, and the topology does not."""


def jobs(docs):
    """The flow, files and parameters of each."""
    scan = ("scan.png", scans.encoded(scans.picture(), dpi=(300, 300)))
    yield "ocr", [scan], {"sidecar": "alto"}  # First, since onnxruntime would wait ten seconds before it reports.
    for kind, url in LINKS.items():
        documents = linking.documents(url)
        yield "convert", [(f"{kind}-{name}", content) for name, content in documents.items()], {}
        yield "typeset", [("invoice.xml", linking.with_external_dtd(press.sample("invoice").encode(), url))], {}
        article = f'<article xmlns:xlink="http://www.w3.org/1999/xlink"><body><p><graphic xlink:href="{url}/a.png"/>'
        yield "typeset", [("article.xml", f"{article}Words</p></body></article>".encode())], {}
    pdf, mail = (("links.pdf", documents["links.pdf"]), ("mail.eml", documents["mail.eml"]))
    yield "render", [pdf, mail], {}
    yield "export", [pdf, mail], {"format": "pdfa-3b", "deliver": "out"}
    yield "text", [pdf, scan], {"engine": "tesseract"}
    yield "ocr", [pdf], {"redo": True}
    yield "capture", [scan], {"verify": "never", "separate": "barcode"}
    template = press.template("#data.text", files={"sample.xml": "<note>Words</note>"})
    yield "template-sample", [("template.zip", template)], {}
    (docs / "mail.eml").write_bytes(documents["mail.eml"])
    for flow in "rendition", "reset", "delete":
        yield flow, [], {"source": "docs", "key": "mail.eml"}
    yield "probe", [pdf], {"callback": "erp"}


def tour(folder):
    receiver = Receiver()
    topology = TOPOLOGY.format(tree=TREE, receiver=receiver.url, secret=SECRET)
    for name in "docs", "out":
        (folder / name).mkdir()
    with Cluster(folder, topology, env=PROXIES | {"no_proxy": "", "ORT_DISABLE_TELEMETRY": "0"}) as cluster:
        cluster.join("scan")
        cluster.all_ready()
        cluster.command("doctor", check=True)
        ended = [cluster.run(flow, *files, **params) for flow, files, params in jobs(folder / "docs")]
        eventually(lambda: receiver.heard or "callback not heard" in cluster.log())
        unsent = [str(path) for path in folder.glob("*/files/scratch/*/*/.cache/Microsoft")]
    named = [cluster.url.removeprefix("http://"), TREE, f"127.0.0.1:{receiver.server_port}"]
    (folder / "tour.json").write_text(json.dumps({"named": named, "jobs": ended, "unsent telemetry": unsent}))


if __name__ == "__main__":
    tour(Path(sys.argv[1]))
