"""The SOAP door. A job in any state is an answer; only a refusal is a fault."""

import asyncio
from functools import cache
from html import escape
from importlib.resources import files

from lxml import etree
from starlette.requests import Request
from starlette.responses import Response

from ...model.failure import Failure, Fault, suggest
from ...model.xml import Element
from ..result_xml import NAMESPACE, result_xml
from . import soap_messages
from .answers import linked_view
from .command_xml import XSD, read_commands
from .routes import Call, Routes

routes = Routes()

_ENVELOPE = {"text/xml": bytes, "multipart/related": bytes}


@routes.add("GET", "/soap", public=True, gives={"text/xml": bytes})
async def describe_soap(call: Call) -> Response:
    """The WSDL."""
    address = escape(f"{call.base_url}/soap")
    return Response(_wsdl().replace('"ADDRESS"', f'"{address}"'), media_type="text/xml")


def _refusal(failure: Failure, _: Request) -> Response:
    return soap_messages.fault(failure)


@routes.add("POST", "/soap", takes=_ENVELOPE, gives=_ENVELOPE, refusal=_refusal)
async def call_soap(call: Call) -> Response:
    """The operations Submit, GetJob, GetFile and Cancel, told apart by the element in the body."""
    request, parts = await soap_messages.read_request(call)
    controller, requester, key = call.controller, call.requester, _text(request, "Id")
    match etree.QName(request).localname:
        case "Command":
            commands = await asyncio.to_thread(read_commands, request, parts, controller.store, call.limits)
            [job] = await controller.jobs.submit(commands, requester)
        case "GetJob":
            job = await controller.jobs.find(key, requester, wait=_wait(request))
        case "Cancel":
            job = await controller.jobs.cancel(await controller.jobs.find(key, requester, "submitter"))
        case "GetFile":
            name, document = await controller.jobs.results.one(key, _text(request, "Name"), requester)
            path = await asyncio.to_thread(controller.store.verified, document.file)
            return soap_messages.file_reply(name, document.media_type, path, soap_messages.is_mtom(call))
        case other:
            remedy = suggest(other, ["Command", "GetJob", "GetFile", "Cancel"])
            raise Fault("bad-request", f"No operation takes <{other}>.", remedy)
    return soap_messages.reply(result_xml(linked_view(call, job), NAMESPACE))


@cache
def _wsdl() -> str:
    definitions = etree.fromstring(files("oakgall.proto").joinpath("oakgall.wsdl").read_bytes())
    next(definitions.iter("{*}schema")).extend(list(etree.fromstring(XSD)))
    return etree.tostring(definitions, encoding="unicode")


def _wait(request: Element) -> int:
    text = _text(request, "Wait") or "0"
    if not (text.isdecimal() and len(text) <= 10):  # As many digits as an unsignedInt has.
        raise Fault("bad-parameter", f"'Wait' cannot be '{text}'.", "Give whole seconds.")
    return int(text)


def _text(request: Element, name: str) -> str:
    return request.findtext(f"{{*}}{name}", "").strip()
