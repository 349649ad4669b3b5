"""The SOAP door. A job in any state is an answer; only a refusal is a fault."""

import asyncio
from functools import cache, partial
from html import escape
from importlib.resources import files
from typing import NamedTuple

from lxml import etree
from starlette.requests import Request
from starlette.responses import Response

from ....model.command import Command
from ....model.failure import Failure, Fault, suggest
from ....model.limits import Limits
from ....storage.store import Store
from ...jobs.offload import on_thread_if_large, size_of_jobs
from ...jobs.result_xml import NAMESPACE, result_xml
from ...jobs.services import JobServices
from ...jobs.views import job_view
from ...web.call import Call
from ...web.large_xml import parsed, run_parser
from ...web.routes import Routes
from ..command_xml import XSD, read_commands
from . import messages
from .messages import Envelope

routes = Routes()

_ENVELOPE = {"text/xml": bytes, "multipart/related": bytes}


@routes.add("GET", "/soap", public=True, returns={"text/xml": bytes})
async def describe_soap(call: Call[JobServices]) -> Response:
    """The WSDL."""
    address = escape(f"{call.base_url}/soap")
    return Response(_wsdl().replace('"ADDRESS"', f'"{address}"'), media_type="text/xml")


def _refusal(failure: Failure, _: Request) -> Response:
    return messages.fault(failure)


@routes.add("POST", "/soap", body=_ENVELOPE, returns=_ENVELOPE, render_error=_refusal)
async def call_soap(call: Call[JobServices]) -> Response:
    """The operations Submit, GetJob, GetFile and Cancel, told apart by the element in the body."""
    controller, requester, envelope = call.controller, call.requester, await messages.read_envelope(call)
    request = await run_parser(partial(read_operation, envelope, controller.store, call.limits), envelope.data)
    match request.name:
        case "Command":
            [job] = await controller.jobs.submit(request.commands, requester)
        case "GetJob":
            job = await controller.jobs.find(request.job, requester, wait=_seconds(request.wait or "0"))
        case "Cancel":
            job = await controller.jobs.cancel(await controller.jobs.find(request.job, requester, "submitter"))
        case "GetFile":
            name, document = await controller.jobs.results.one(request.job, request.file, requester)
            path = await asyncio.to_thread(controller.store.verified_path, document.file)
            return messages.file_reply(name, document.media_type, path, messages.is_mtom(call))
        case other:
            remedy = suggest(other, ["Command", "GetJob", "GetFile", "Cancel"])
            raise Fault("bad-request", f"No operation takes <{other}>.", remedy)
    result = await on_thread_if_large(size_of_jobs([job]), lambda: result_xml(job_view(job, call.prefix), NAMESPACE))
    return messages.reply(result)


class Operation(NamedTuple):
    name: str
    commands: list[Command]
    job: str = ""
    file: str = ""
    wait: str = ""


def read_operation(envelope: Envelope, store: Store, limits: Limits) -> Operation:
    with parsed(envelope.data, "The request", envelope.charset) as root:
        body = messages.body_of(root)
        if (name := etree.QName(body).localname) == "Command":
            return Operation(name, read_commands(body, envelope.attachments, store, limits))
        return Operation(name, [], *(body.findtext(f"{{*}}{field}", "").strip() for field in ("Id", "Name", "Wait")))


def _seconds(text: str) -> int:
    if not (len(text) <= 10 and text.isdecimal()):  # As many digits as an unsignedInt has.
        raise Fault("bad-parameter", f"'Wait' cannot be '{text}'.", "Give whole seconds.")
    return int(text)


@cache
def _wsdl() -> str:
    """Put together as text. The schema must declare its own default namespace, which lxml would drop as redundant."""
    types = XSD.decode().partition('elementFormDefault="qualified">')[2].partition("</xs:schema>")[0]
    return files("oakgall.proto").joinpath("oakgall.wsdl").read_text().replace("</xs:schema>", f"{types}</xs:schema>")
