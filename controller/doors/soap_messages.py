"""SOAP 1.1 envelopes, plain or with MTOM, and the WSDL that describes them."""

import asyncio
import base64
import uuid
from collections.abc import Iterator
from functools import cache
from html import escape
from importlib.resources import files
from pathlib import Path
from urllib.parse import unquote

from lxml import etree
from starlette.responses import Response, StreamingResponse

from ...model import xml
from ...model.command import Input
from ...model.failure import Failure, Fault
from ...model.xml import Element
from ..result_xml import NAMESPACE, elements
from .command_xml import XSD
from .forms import read_related
from .routes import Call, status_of

_SOAP = "http://schemas.xmlsoap.org/soap/envelope/"
_XOP = "http://www.w3.org/2004/08/xop/include"
_INLINE_BYTES = 1 << 20


@cache
def wsdl() -> str:
    definitions = etree.fromstring(files("oakgall.proto").joinpath("oakgall.wsdl").read_bytes())
    next(definitions.iter("{*}schema")).extend(list(etree.fromstring(XSD)))
    return etree.tostring(definitions, encoding="unicode")


def is_mtom(call: Call) -> bool:
    return call.request.headers.get("content-type", "").lower().startswith("multipart/related")


async def read_request(call: Call) -> tuple[Element, dict[str, Input]]:
    """The element in the body, and the attachments, to which its files now refer as to the parts of a form."""
    if is_mtom(call):
        data, parts = await read_related(call)
    else:
        data, parts = await call.body(call.controller.topology.declared.limits.command_bytes, "'command-bytes' "), {}
    envelope = await asyncio.to_thread(xml.parse, data, "The request")
    if envelope.tag != f"{{{_SOAP}}}Envelope":
        raise Fault("version-mismatch", "The request is not a SOAP 1.1 envelope.", f"Use the namespace {_SOAP}.")
    for header in envelope.iterfind(f"{{{_SOAP}}}Header/*[@{{{_SOAP}}}mustUnderstand='1']"):
        raise Fault("must-understand", f"The header {header.tag} is not understood.", "Leave it out.")
    if len(body := envelope.findall(f"{{{_SOAP}}}Body/*")) != 1:
        raise Fault("bad-request", "The body must hold one element.", "See /soap?wsdl.")
    for include in body[0].findall(f".//{{*}}ParamGroup/{{*}}File/{{{_XOP}}}Include"):
        if (file := include.getparent()) is not None:
            file.set("part", unquote(include.get("href", "").removeprefix("cid:")))
            file.remove(include)
    return body[0], parts


def reply(body: str, status: int = 200) -> Response:
    return Response(_envelope(body), status, media_type="text/xml")


def fault(failure: Failure) -> Response:
    status = status_of(failure)
    special = {"version-mismatch": "VersionMismatch", "must-understand": "MustUnderstand"}
    code = special.get(failure.code, "Client" if failure.blame == "input" else "Server")
    head = elements(faultcode=f"soap:{code}", faultstring=f"{failure.message} {failure.remedy}".strip())
    detail = elements(Code=failure.code, Message=failure.message, Remedy=failure.remedy)
    body = f'<soap:Fault>{head}<detail><Refusal xmlns="{NAMESPACE}">{detail}</Refusal></detail></soap:Fault>'
    response = reply(body, 401 if status == 401 else 500)
    if status == 401:
        response.headers["WWW-Authenticate"] = "Bearer"
    return response


def file_reply(name: str, media_type: str, path: Path, mtom: bool) -> Response:
    """A large file is an attachment even if the request had none, since base64 would hold it all in memory."""

    def content(data: str) -> str:
        described = elements(Name=name, MediaType=media_type)
        return f'<FileContent xmlns="{NAMESPACE}">{described}<Data>{data}</Data></FileContent>'

    if not mtom and path.stat().st_size <= _INLINE_BYTES:
        return reply(content(base64.b64encode(path.read_bytes()).decode()))
    boundary = uuid.uuid4().hex

    def parts() -> Iterator[str | bytes]:
        yield f'--{boundary}\r\nContent-Type: application/xop+xml; charset=utf-8; type="text/xml"\r\n'
        yield "Content-ID: <root@oakgall>\r\n\r\n"
        yield _envelope(content(f'<xop:Include xmlns:xop="{_XOP}" href="cid:file@oakgall"/>'))
        # With no Content-Transfer-Encoding: told "binary", zeep strips line ends from both ends of the file.
        yield f"\r\n--{boundary}\r\nContent-Type: application/octet-stream\r\nContent-ID: <file@oakgall>\r\n\r\n"
        with path.open("rb") as stream:
            yield from iter(lambda: stream.read(1 << 20), b"")
        yield f"\r\n--{boundary}--\r\n"

    options = f'type="application/xop+xml"; start="<root@oakgall>"; start-info="text/xml"; boundary={boundary}'
    return StreamingResponse(parts(), media_type=f"multipart/related; {options}")


def wsdl_at(address: str) -> Response:
    return Response(wsdl().replace('"ADDRESS"', f'"{escape(address)}"'), media_type="text/xml")


def _envelope(body: str) -> str:
    return f'<soap:Envelope xmlns:soap="{_SOAP}"><soap:Body>{body}</soap:Body></soap:Envelope>'
