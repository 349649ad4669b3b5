"""The SOAP door, as zeep sees it."""

import pytest
import requests
import zeep
from lxml import etree

from tests.cluster import TOKEN

LARGE = b"\r\n" + bytes(range(256)) * 12_000 + b"\n"
ENVELOPE = '<s:Envelope xmlns:s="http://schemas.xmlsoap.org/soap/envelope/">{}<s:Body>{}</s:Body></s:Envelope>'


@pytest.fixture(scope="module")
def soap(cluster):
    session = requests.Session()
    service = zeep.Client(f"{cluster.url}/soap?wsdl", transport=zeep.Transport(session=session)).service
    session.headers["Authorization"] = f"Bearer {TOKEN}"
    return service


def group(files=(), **params):
    items = [{"Param": {"_value_1": value, "name": name}} for name, value in params.items()]
    items += ({"File": {"_value_1": content, "name": name}} for name, content in files)
    return {"ParamGroup": [{"_value_1": items}]}


def test_a_job_is_submitted_looked_up_and_fetched(soap):
    job = soap.Submit(CmdName="probe", CmdId="soap-1", Params=group([("a<b.bin", b"small"), ("b.bin", LARGE)]))
    assert (job.State, job.CmdId, soap.GetJob(job.Id).State) == ("succeeded", "soap-1", "succeeded")
    assert [soap.GetFile(job.Id, file.name).Data for file in job.File] == [b"small", LARGE]


def test_a_job_in_any_state_is_a_normal_response(soap):
    assert soap.Submit(CmdName="render", Params=group([("junk.pdf", b"%PDF-1.7 junk")])).Error.Blame == "input"
    job = soap.Submit(CmdName="probe", Params=group(mode="async", sleep="600"))
    assert (job.State, soap.Cancel(job.Id).State, soap.GetJob(job.Id, 60).State) == ("queued", "cancelled", "cancelled")


def test_a_rejected_request_is_a_fault(soap, cluster):
    with pytest.raises(zeep.exceptions.Fault, match="Did you mean 'probe'") as fault:
        soap.Submit(CmdName="prob")
    assert (fault.value.code, fault.value.detail.findtext(".//{*}Code")) == ("soap:Client", "unknown-flow")
    assert cluster.http.post("/soap", headers={"Authorization": ""}).status_code == 401
    for body, code in [
        ('<Envelope xmlns="http://www.w3.org/2003/05/soap-envelope"/>', "VersionMismatch"),
        (ENVELOPE.format('<s:Header><Security s:mustUnderstand="1"/></s:Header>', "<GetJob/>"), "MustUnderstand"),
        (ENVELOPE.format("", ""), "Client"),
    ]:
        answer = cluster.http.post("/soap", content=body)
        fault = etree.fromstring(answer.content).find(".//{*}Fault")
        assert (answer.status_code, fault.findtext("faultcode")) == (500, f"soap:{code}")
        assert (fault.find("detail") is not None) == (code == "Client")


def test_a_file_comes_in_as_an_attachment(soap, cluster):
    include = '<x:Include xmlns:x="http://www.w3.org/2004/08/xop/include" href="cid:one%40test"/>'
    command = (
        '<o:Command xmlns:o="urn:oakgall:command:1"><o:CmdName>probe</o:CmdName>'
        f'<o:Params><o:ParamGroup><o:File name="a.bin">\n{include}\n</o:File></o:ParamGroup></o:Params></o:Command>'
    )
    parts = {"one@test": LARGE, "root@test": ENVELOPE.format("", command).encode()}
    body = b"".join(b"--x\r\nContent-ID: <%s>\r\n\r\n%s\r\n" % (key.encode(), part) for key, part in parts.items())
    headers = {"Content-Type": 'multipart/related; type="application/xop+xml"; start="<root@test>"; boundary=x'}
    answer = cluster.http.post("/soap", content=body + b"--x--\r\n", headers=headers)
    assert soap.GetFile(etree.fromstring(answer.content).findtext(".//{*}Id")).Data == LARGE
