"""Reads and writes SOAP 1.1 envelopes, with or without MTOM attachments."""

import base64
import uuid
from collections.abc import Generator
from itertools import islice
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from lxml import etree
from lxml.builder import E, ElementMaker
from starlette.requests import Request
from starlette.responses import Response

from ....model.command import Input
from ....model.failure import Failure, Fault
from ....model.xml import Element
from ...jobs.result_xml import NAMESPACE, xml_text
from ...jobs.services import JobServices
from ...web.call import Call
from ...web.multipart import PartHeaders, read_parts
from ...web.problems import error_headers, status_of
from ...web.responses import GeneratorResponse

_SOAP = "http://schemas.xmlsoap.org/soap/envelope/"
_XOP = "http://www.w3.org/2004/08/xop/include"
_NEXT_ACTOR = "http://schemas.xmlsoap.org/soap/actor/next"
_MAX_INLINE_BYTES = 1 << 20
_ENVELOPE_FAULTS = {"version-mismatch": "VersionMismatch", "must-understand": "MustUnderstand"}
"""SOAP allows no `detail` in these faults, because they are not about the body."""
_soap = ElementMaker(namespace=_SOAP, nsmap={"soap": _SOAP})
_ours = ElementMaker(namespace=NAMESPACE, nsmap={None: NAMESPACE})


class Envelope(NamedTuple):
    data: bytes
    charset: str
    attachments: dict[str, Input]


def is_mtom(call: Call[JobServices]) -> bool:
    return call.media_type == "multipart/related"


async def read_envelope(call: Call[JobServices]) -> Envelope:
    if not is_mtom(call):
        return Envelope(await call.command_body(), call.media_parameter("charset"), attachments={})
    root_id = call.media_parameter("start").strip("<>") or None

    def is_attachment(headers: PartHeaders) -> bool:
        nonlocal root_id
        if root_id is None:  # Without `start`, the root is the first part.
            root_id = headers.content_id
        return headers.content_id != root_id

    parts = await read_parts(call, is_attachment)
    contents = {headers.content_id: content for headers, content in parts}
    if len(contents) < len(parts):
        raise Fault("bad-request", "Two parts have the same Content-ID.", "Give each part its own.")
    attachments = {key: Input("", file) for key, file in contents.items() if not isinstance(file, bytes)}
    for headers, content in parts:
        if isinstance(content, bytes):
            return Envelope(content, headers.charset, attachments)
    remedy = "Set the parameter 'start' of the Content-Type to the Content-ID of the envelope."
    raise Fault("bad-request", "The request has no root part.", remedy)


def body_element(envelope: Element) -> Element:
    """Returns the element in the SOAP body, with each XOP include replaced by a `part` attribute."""
    if envelope.tag != f"{{{_SOAP}}}Envelope":
        raise Fault("version-mismatch", "The request is not a SOAP 1.1 envelope.", f"Use the namespace {_SOAP}.")
    for header in envelope.iterfind(f"{{{_SOAP}}}Header/*"):
        is_for_us = header.get(f"{{{_SOAP}}}actor", _NEXT_ACTOR) == _NEXT_ACTOR
        if is_for_us and header.get(f"{{{_SOAP}}}mustUnderstand") in ("1", "true"):
            raise Fault("must-understand", f"The SOAP header {header.tag} is not supported.", "Leave it out.")
    body = list(islice(envelope.iterfind(f"{{{_SOAP}}}Body/*"), 2))
    if len(body) != 1:
        raise Fault("bad-request", "The SOAP body must contain exactly one element.", "See /soap?wsdl.")
    for file in body[0].findall("{*}Params/{*}ParamGroup/{*}File"):
        if (include := file.find(f"{{{_XOP}}}Include")) is not None:
            href = include.get("href", "")
            try:
                file.set("part", unquote(href.removeprefix("cid:")))
            except ValueError:
                message = f"'{href}' is not a valid Content-ID."
                raise Fault("bad-request", message, "Remove its control characters.") from None
            file.remove(include)
    return body[0]


def soap_response(body: bytes) -> Response:
    return Response(_envelope(body), media_type="text/xml")


def fault_response(failure: Failure, _: Request | None = None) -> Response:
    """SOAP requires the status 500 for every fault. The exception is 401, which makes a client send its token."""
    code = _ENVELOPE_FAULTS.get(failure.code) or ("Client" if failure.blame == "input" else "Server")
    message, remedy = xml_text(failure.message), xml_text(failure.remedy)
    fault = _soap.Fault(E.faultcode(f"soap:{code}"), E.faultstring(f"{message} {remedy}".strip()))
    if failure.code not in _ENVELOPE_FAULTS:
        fault.append(E.detail(_ours.Refusal(_ours.Code(failure.code), _ours.Message(message), _ours.Remedy(remedy))))
    envelope, status = _soap.Envelope(_soap.Body(fault)), 401 if status_of(failure) == 401 else 500
    return Response(etree.tostring(envelope, encoding="utf-8"), status, error_headers(status), "text/xml")


def file_content_response(name: str, media_type: str, path: Path, mtom: bool) -> Response:
    """A large file is sent as an attachment even without `mtom`, because base64 would need all of it in memory."""
    if inline := not mtom and path.stat().st_size <= _MAX_INLINE_BYTES:
        data = _ours.Data()
    else:
        data = _ours.Data(etree.Element(f"{{{_XOP}}}Include", href="cid:file@oakgall", nsmap={"xop": _XOP}))
    content = _ours.FileContent(_ours.Name(xml_text(name)), _ours.MediaType(xml_text(media_type)), data)
    body = etree.tostring(content, encoding="utf-8")
    if not inline:
        return _mtom_response(_envelope(body), path)
    # Base64 needs no escaping, and lxml would take longer to check that than it takes to encode the file.
    return soap_response(body.replace(b"<Data/>", b"<Data>%s</Data>" % base64.b64encode(path.read_bytes())))


def _mtom_response(envelope: bytes, attachment: Path) -> Response:
    boundary = uuid.uuid4().hex

    def parts() -> Generator[str | bytes]:
        yield f'--{boundary}\r\nContent-Type: application/xop+xml; charset=utf-8; type="text/xml"\r\n'
        yield "Content-Transfer-Encoding: 8bit\r\nContent-ID: <root@oakgall>\r\n\r\n"
        yield envelope
        yield f"\r\n--{boundary}\r\nContent-Type: application/octet-stream\r\n"
        # .NET needs this header. If its value is in lower case, zeep strips line breaks from the ends of the file.
        yield "Content-Transfer-Encoding: Binary\r\nContent-ID: <file@oakgall>\r\n\r\n"
        with attachment.open("rb") as stream:
            while chunk := stream.read(1 << 20):
                yield chunk
        yield f"\r\n--{boundary}--\r\n"

    options = f'type="application/xop+xml"; start="<root@oakgall>"; start-info="text/xml"; boundary="{boundary}"'
    return GeneratorResponse(parts(), f"multipart/related; {options}")


def _envelope(body: bytes) -> bytes:
    """Wraps an element that is already serialised, because a large `<Result>` is never built as a tree."""
    return b'<soap:Envelope xmlns:soap="%s"><soap:Body>%s</soap:Body></soap:Envelope>' % (_SOAP.encode(), body)
