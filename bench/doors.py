"""Every flow through every door.

Milliseconds from the call until the results are with the caller, warm, with `cache=refresh`; the best of two. Each
cell has a usual input and then one ten times its size. The inputs are made here, from one text: letters from 10 and
100 records, a text of 3 and 30 pages, and a scan of 1 and 10 pages. The doors are a form, an XML command with base64,
SOAP through zeep, the Python client, and `oakgall run` as a new process.
"""

import base64
import random
import textwrap

import pymupdf
import requests
import zeep

from oakgall.client import Client
from tests.cluster import TOKEN, Cluster

from .harness import Row, timed

SENTENCE = "the gall of an oak gives ink that scribes kept for charters deeds and maps because it darkens with age"
WORDS = SENTENCE.split()


def inputs(folder, times):
    pick = random.Random(times)
    text = "\n".join(textwrap.wrap(" ".join(pick.choices(WORDS, k=2000 * times)), 80))
    records = "".join(
        f"Reader {n},Lane {n},Subject {n},{' '.join(pick.choices(WORDS, k=80))}\n" for n in range(10 * times)
    )
    made = {
        kind: folder / f"{kind}-{times}.{end}"
        for kind, end in [("csv",) * 2, ("txt",) * 2, ("pdf",) * 2, ("scan", "pdf")]
    }
    made["csv"].write_text(f"name,street,subject,body\n{records}")
    made["txt"].write_text(text)
    lines, typed, scan = text.splitlines(), pymupdf.open(), pymupdf.open()
    for number in range(3 * times):
        typed.new_page().insert_text((60, 70), lines[number * 40 : number * 40 + 40], fontsize=11)
    for page in typed.pages(0, times):
        scan.new_page().insert_image(page.rect, pixmap=page.get_pixmap(dpi=300, colorspace="gray"))
    typed.save(made["pdf"])
    scan.save(made["scan"], deflate=True)
    return made


class Doors:
    def __init__(self, cluster, out):
        self.cluster, self.out, self.python = cluster, out, Client(cluster.url, TOKEN)
        session = requests.Session()
        session.headers["Authorization"] = f"Bearer {TOKEN}"
        self.service = zeep.Client(f"{cluster.url}/soap?wsdl", transport=zeep.Transport(session=session)).service

    def form(self, flow, file, params):
        sent = {"files": {"file": (file.name, file.read_bytes())}, "data": params, "headers": {"Accept": "*/*"}}
        assert "oakgall-job" in self.cluster.http.post(f"/v1/flows/{flow}", **sent).headers

    def xml(self, flow, file, params):
        group = "".join(f'<Param name="{name}">{value}</Param>' for name, value in params.items())
        group += f'<File name="{file.name}">{base64.b64encode(file.read_bytes()).decode()}</File>'
        command = f"<Command><CmdName>{flow}</CmdName><Params><ParamGroup>{group}</ParamGroup></Params></Command>"
        job = self.cluster.http.post("/v1/commands", content=command).raise_for_status().json()
        assert [self.cluster.download(each) for each in job["files"]]

    def soap(self, flow, file, params):
        items = [{"Param": {"_value_1": value, "name": name}} for name, value in params.items()]
        items.append({"File": {"_value_1": file.read_bytes(), "name": file.name}})
        job = self.service.Submit(CmdName=flow, Params={"ParamGroup": [{"_value_1": items}]})
        assert [self.service.GetFile(job.Id, each.name) for each in job.File]

    def client(self, flow, file, params):
        job = self.python.run(flow, [file], params)
        assert [self.python.download(each, self.out / job.id / each.name) for each in job.files]

    def command(self, flow, file, params):
        options = (f"--param={name}={value}" for name, value in params.items())
        self.cluster.command("run", flow, file, *options, "-o", self.out, check=True)


FLOWS = [
    ("typeset", "csv", {"template": "letter", "merge": "true"}),
    ("convert", "txt", {}),
    ("render", "pdf", {}),
    ("export", "pdf", {"format": "pdfa-2b"}),
    ("text", "pdf", {}),
    ("ocr", "scan", {}),
    ("capture", "scan", {"verify": "never"}),
]


def measure(folder):
    sizes = [inputs(folder, times) for times in (1, 10)]
    with Cluster(folder / "cluster") as cluster:
        doors = Doors(cluster, folder / "out")

        def best(door, flow, file, params):
            return min(timed(lambda: getattr(doors, door)(flow, file, params | {"cache": "refresh"})) for _ in range(2))

        for flow, kind, params in FLOWS:
            best("form", flow, sizes[1][kind], params)
            cells = (
                f"{door} " + " / ".join(f"{best(door, flow, made[kind], params) * 1e3:,.0f}" for made in sizes)
                for door in ("form", "xml", "soap", "client", "command")
            )
            yield Row(f"`{flow}`", ", ".join(cells))
