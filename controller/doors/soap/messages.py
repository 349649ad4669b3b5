"""SOAP 1.1 envelopes, plain or with MTOM."""

import base64
import uuid
from collections.abc import Generator
from itertools import islice
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from starlette.responses import Response

from ....model.command import Input
from ....model.failure import Failure, Fault
from ....model.xml import Element
from ...jobs.result_xml import NAMESPACE, elements
from ...jobs.services import JobServices
from ...web.call import Call
from ...web.multipart import Label, read_parts
from ...web.problems import headers_for, status_of
from ...web.streaming import GeneratedResponse

_SOAP = "http://schemas.xmlsoap.org/soap/envelope/"
_XOP = "http://www.w3.org/2004/08/xop/include"
_NEXT_ACTOR = "http://schemas.xmlsoap.org/soap/actor/next"
_INLINE_BYTES = 1 << 20
# These are not about the body, so SOAP allows them no detail.
_ENVELOPE_FAULTS = {"version-mismatch": "VersionMismatch", "must-understand": "MustUnderstand"}


def is_mtom(call: Call[JobServices]) -> bool:
    return call.media_type == "multipart/related"


class Envelope(NamedTuple):
    data: bytes
    charset: str
    attachments: dict[str, Input]


async def read_envelope(call: Call[JobServices]) -> Envelope:
    if is_mtom(call):
        return await _read_mtom(call)
    return Envelope(await call.command_body(), call.media_parameter("charset"), attachments={})


async def _read_mtom(call: Call[JobServices]) -> Envelope:
    root_id = call.media_parameter("start").strip("<>") or None

    def is_attachment(label: Label) -> bool:
        nonlocal root_id
        if root_id is None:  # Without `start`, the root is the first part.
            root_id = label.content_id
        return label.content_id != root_id

    parts = await read_parts(call, is_attachment)
    contents = {part.label.content_id: part.content for part in parts}
    if len(contents) < len(parts):
        raise Fault("bad-request", "Two parts have the same Content-ID.", "Give each its own.")
    attachments = {key: Input("", file) for key, file in contents.items() if not isinstance(file, bytes)}
    for label, content in parts:
        if isinstance(content, bytes):
            return Envelope(content, label.charset, attachments)
    raise Fault("bad-request", "The request has no root part.", "Name it in the parameter 'start'.")


def body_of(envelope: Element) -> Element:
    """The element in the body. Its files now refer to their attachments as they would to the parts of a form."""
    if envelope.tag != f"{{{_SOAP}}}Envelope":
        raise Fault("version-mismatch", "The request is not a SOAP 1.1 envelope.", f"Use the namespace {_SOAP}.")
    for header in envelope.iterfind(f"{{{_SOAP}}}Header/*"):
        is_for_us = header.get(f"{{{_SOAP}}}actor", _NEXT_ACTOR) == _NEXT_ACTOR
        if is_for_us and header.get(f"{{{_SOAP}}}mustUnderstand") in ("1", "true"):
            raise Fault("must-understand", f"The header {header.tag} is not understood.", "Leave it out.")
    body = list(islice(envelope.iterfind(f"{{{_SOAP}}}Body/*"), 2))
    if len(body) != 1:
        raise Fault("bad-request", "The body must hold one element.", "See /soap?wsdl.")
    for file in body[0].findall("{*}Params/{*}ParamGroup/{*}File"):
        if (include := file.find(f"{{{_XOP}}}Include")) is not None:
            try:
                file.set("part", unquote(include.get("href", "").removeprefix("cid:")))
            except ValueError:  # It has a character that XML cannot hold.
                raise Fault("bad-request", f"'{include.get('href')}' is no Content-ID.", "Check it.") from None
            file.remove(include)
    return body[0]


def reply(body: str, status: int = 200) -> Response:
    return Response(_envelope(body), status, headers_for(status), "text/xml")


def fault(failure: Failure) -> Response:
    """With the status 500, as SOAP has it, unless HTTP itself must ask for the token."""
    code = _ENVELOPE_FAULTS.get(failure.code) or ("Client" if failure.blame == "input" else "Server")
    content = elements(faultcode=f"soap:{code}", faultstring=f"{failure.message} {failure.remedy}".strip())
    if failure.code not in _ENVELOPE_FAULTS:
        refusal = elements(Code=failure.code, Message=failure.message, Remedy=failure.remedy)
        content += f'<detail><Refusal xmlns="{NAMESPACE}">{refusal}</Refusal></detail>'
    return reply(f"<soap:Fault>{content}</soap:Fault>", 401 if status_of(failure) == 401 else 500)


def file_reply(name: str, media_type: str, path: Path, mtom: bool) -> Response:
    """A large file is an attachment even if the request had none, since base64 would hold it all in memory."""

    def content(data: str) -> str:
        described = elements(Name=name, MediaType=media_type)
        return f'<FileContent xmlns="{NAMESPACE}">{described}<Data>{data}</Data></FileContent>'

    if not mtom and path.stat().st_size <= _INLINE_BYTES:
        return reply(content(base64.b64encode(path.read_bytes()).decode()))
    boundary = uuid.uuid4().hex

    def parts() -> Generator[str | bytes]:
        yield f'--{boundary}\r\nContent-Type: application/xop+xml; charset=utf-8; type="text/xml"\r\n'
        yield "Content-Transfer-Encoding: 8bit\r\nContent-ID: <root@oakgall>\r\n\r\n"
        yield _envelope(content(f'<xop:Include xmlns:xop="{_XOP}" href="cid:file@oakgall"/>'))
        yield f"\r\n--{boundary}\r\nContent-Type: application/octet-stream\r\n"
        # .NET needs this header. Its case has no meaning, but if it is lower, zeep strips line ends off the file.
        yield "Content-Transfer-Encoding: Binary\r\nContent-ID: <file@oakgall>\r\n\r\n"
        with path.open("rb") as stream:
            while chunk := stream.read(1 << 20):
                yield chunk
        yield f"\r\n--{boundary}--\r\n"

    options = f'type="application/xop+xml"; start="<root@oakgall>"; start-info="text/xml"; boundary="{boundary}"'
    return GeneratedResponse(parts(), f"multipart/related; {options}")


def _envelope(body: str) -> str:
    return f'<soap:Envelope xmlns:soap="{_SOAP}"><soap:Body>{body}</soap:Body></soap:Envelope>'
