import json
from pathlib import Path

import pikepdf
import pymupdf

from tests.devices.functions.typeset import press
from tests.devices.functions.typeset.press import image, sample, template
from tests.verapdf import needs_verapdf, violations

INVOICE = ("invoice.xml", sample("invoice").encode())
CII = Path(press.__file__).with_name("cii.xml")
FIELDS = json.dumps({"body": "You are number {{number}}."})


def readers(count):
    return "readers.csv", ("name;number\n" + "".join(f"Reader;{n}\n" for n in range(1, count + 1))).encode()


def pages(cluster, file):
    return [page.get_text() for page in pymupdf.open(stream=cluster.download(file))]


def tasks(job):
    return {stage["name"]: stage["tasks"] for stage in job["stages"] if stage["tasks"]}


def test_inline_content_becomes_an_invoice_in_one_task(cluster):
    content = sample("invoice").partition("?>")[2]
    command = f"""<Command><CmdName>typeset</CmdName><CmdId>order-4711</CmdId>
        <Params><ParamGroup name="input"><Content>{content}</Content></ParamGroup></Params></Command>"""
    job = cluster.http.post("/v1/commands", content=command, headers={"Content-Type": "application/xml"}).json()
    [file] = job["files"]
    assert (file["name"], tasks(job)) == ("order-4711.pdf", {"typeset": 1})
    assert "2,358.69" in pages(cluster, file)[0]


def test_the_command_line_sends_assets_and_gets_previews(cluster, tmp_path):
    (tmp_path / "invoice.xml").write_bytes(INVOICE[1])
    (tmp_path / "logo.png").write_bytes(image())
    arguments = "run", "typeset", "invoice.xml", "--asset", "logo.png", "-p", "preview=true", "-o", "out"
    assert cluster.command(*arguments, cwd=tmp_path).returncode == 0
    assert sorted(file.suffix for file in (tmp_path / "out").iterdir()) == [".jpg", ".pdf"]
    assert len(pymupdf.open(tmp_path / "out" / "invoice.pdf")[0].get_images()) == 1


def test_records_are_spread_and_give_a_file_each(cluster):
    job = cluster.run("typeset", readers(120), fields=FIELDS)
    assert tasks(job) == {"typeset": 1, "typeset-deferred": 3}
    assert [file["name"] for file in job["files"]] == [f"readers-{n:03}.pdf" for n in range(1, 121)]
    assert "You are number 77." in pages(cluster, job["files"][76])[0]


def test_records_and_other_contents_merge_in_order(cluster):
    [file] = cluster.run("typeset", readers(300), INVOICE, fields=FIELDS, merge=True)["files"]
    *letters, invoice = pages(cluster, file)
    assert [page.split()[-1] for page in letters] == [f"{n}." for n in range(1, 301)]
    assert "Invoice 2026-0417" in invoice


def test_many_contents_can_share_many_assets(cluster):
    contents = [("file", (f"{number}.csv", f"name\nReader {number}\n")) for number in range(3)]
    assets = [("asset", (f"img/{number}.png", image())) for number in range(700)]
    form = {"files": contents + assets, "data": {"logo": "img/699.png", "cmd_id": "many"}}
    job, again = (cluster.http.post("/v1/flows/typeset", **form).json() for _ in range(2))
    assert (job["state"], again["id"]) == ("succeeded", job["id"])
    assert [len(pymupdf.open(stream=cluster.download(file))[0].get_images()) for file in job["files"]] == [1, 1, 1]


def test_a_bad_input_fails_alone(cluster):
    answer = cluster.post("typeset", ("scan.png", image()), INVOICE)
    job = answer.json()
    assert (answer.status_code, job["error"]["code"]) == (422, "unsupported-type")
    assert [file["name"] for file in job["files"]] == ["invoice.pdf"]


def test_bad_parameters_are_refused_at_the_door(cluster):
    assert "Did you mean 'invoice'?" in cluster.post("typeset", INVOICE, template="invocie").json()["detail"]
    assert cluster.post("typeset", INVOICE, color="reddish").status_code == 400


@needs_verapdf
def test_cii_with_pdfa_3b_is_factur_x(cluster, tmp_path):
    [file] = cluster.run("typeset", CII, format="pdfa-3b")["files"]
    (path := tmp_path / "factur-x.pdf").write_bytes(cluster.download(file))
    with pikepdf.open(path) as pdf:
        [source] = (each for each in pdf.Root.AF if each.UF == "factur-x.xml")
        assert (source.AFRelationship, source.EF.F.read_bytes()) == ("/Alternative", CII.read_bytes())
        name = "{urn:factur-x:pdfa:CrossIndustryDocument:invoice:1p0#}DocumentFileName"
        assert pdf.open_metadata()[name] == "factur-x.xml"
    assert violations([path], "3b") == {}


def test_a_template_that_never_ends_is_killed_and_the_next_job_runs(start_cluster):
    cluster = start_cluster("""
        extends: default
        flows:
          template-sample: [{run: typeset-sample, timeout: 2s}]
          typeset: [{run: typeset}]
    """)
    endless = "#let turns = range(100000)\n#for a in turns { for b in turns { } }"
    answer = cluster.http.put("/v1/templates/endless", content=template(endless, files={"sample.xml": "<note/>"}))
    assert answer.json()["code"] == "timeout"
    assert cluster.run("typeset", INVOICE)["state"] == "succeeded"
