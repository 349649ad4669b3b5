"""The SOAP door. A job in any state is an answer; only a refusal is a fault."""

import asyncio

from lxml import etree
from starlette.responses import Response

from ...model.failure import Fault, suggest
from ...model.xml import Element
from ..result_xml import NAMESPACE, result_xml
from ..views import view
from . import soap_messages
from .command_xml import read_commands
from .routes import Call, Routes

routes = Routes()

_ENVELOPE = {"text/xml": bytes, "multipart/related": bytes}


@routes.add("GET", "/soap", public=True, gives={"text/xml": bytes})
async def describe_soap(call: Call) -> Response:
    """The WSDL."""
    return soap_messages.wsdl_at(str(call.request.url.replace(query="")))


@routes.add("POST", "/soap", takes=_ENVELOPE, gives=_ENVELOPE, refusal=soap_messages.fault)
async def call_soap(call: Call) -> Response:
    """The operations Submit, GetJob, GetFile and Cancel, told apart by the element in the body."""
    request, parts = await soap_messages.read_request(call)
    controller, requester, key = call.controller, call.requester, _text(request, "Id")
    match etree.QName(request).localname:
        case "Command":
            limits = controller.topology.declared.limits
            commands = await asyncio.to_thread(read_commands, request, parts, controller.store, limits)
            [job] = await controller.jobs.submit(commands, requester)
        case "GetJob":
            if not (wait := _text(request, "Wait") or "0").isdecimal() or len(wait) > 9:
                raise Fault("bad-parameter", f"'Wait' cannot be '{wait}'.", "Give whole seconds.")
            job = await controller.jobs.find(key, requester, wait=int(wait))
        case "Cancel":
            job = await controller.jobs.cancel(await controller.jobs.find(key, requester, "submitter"))
        case "GetFile":
            name, document = await controller.jobs.results.one(key, _text(request, "Name"), requester)
            path = await asyncio.to_thread(controller.store.verified, document.file)
            return soap_messages.file_reply(name, document.media_type, path, soap_messages.is_mtom(call))
        case other:
            remedy = suggest(other, ["Command", "GetJob", "GetFile", "Cancel"])
            raise Fault("bad-request", f"No operation takes <{other}>.", remedy)
    return soap_messages.reply(result_xml(view(job), NAMESPACE))


def _text(request: Element, name: str) -> str:
    return request.findtext(f"{{*}}{name}", "").strip()
