"""The routes of the SOAP door: the WSDL, and the four operations."""

import asyncio
from functools import partial
from importlib.resources import files
from typing import NamedTuple

from lxml import etree
from starlette.responses import Response

from ....model.command import Command
from ....model.failure import Fault, suggest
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
from . import envelopes

routes = Routes()

_ENVELOPE = {"text/xml": bytes, "multipart/related": bytes}


class SoapRequest(NamedTuple):
    element: str
    """The name of the element in the SOAP body, which selects the operation."""
    commands: list[Command]
    job: str = ""
    file: str = ""
    wait: str = ""


@routes.add("GET", "/soap", public=True, returns={"text/xml": bytes})
async def describe_soap(call: Call[JobServices]) -> Response:
    """Returns the WSDL."""
    wsdl = etree.fromstring(files("oakgall.proto").joinpath("oakgall.wsdl").read_bytes())
    [schema], [address] = wsdl.iter("{*}schema"), wsdl.iter("{*}address")
    schema.extend(list(etree.fromstring(XSD)))
    address.set("location", f"{call.base_url}/soap")
    return Response(etree.tostring(wsdl, encoding="utf-8", xml_declaration=True), media_type="text/xml")


@routes.add("POST", "/soap", body=_ENVELOPE, returns=_ENVELOPE, render_error=envelopes.fault_response)
async def call_soap(call: Call[JobServices]) -> Response:
    """Calls Submit, GetJob, GetFile or Cancel, depending on the element in the SOAP body."""
    jobs, store, requester = call.controller.jobs, call.controller.store, call.requester
    envelope = await envelopes.read_envelope(call)
    request = await run_parser(partial(parse_request, envelope, store, call.limits), envelope.data)
    match request.element:
        case "Command":
            [job] = await call.controller.submission.submit(request.commands, requester)
        case "GetJob":
            job = await jobs.find(request.job, requester, wait=_parse_wait(request.wait or "0"))
        case "Cancel":
            job = await call.controller.control.cancel(await jobs.find(request.job, requester, "submitter"))
        case "GetFile":
            name, document = await jobs.results.find_one(request.job, request.file, requester)
            path = await asyncio.to_thread(store.verified_path, document.file)
            return envelopes.file_content_response(name, document.media_type, path, envelopes.is_mtom(call))
        case other:
            remedy = suggest(other, ["Command", "GetJob", "GetFile", "Cancel"])
            raise Fault("bad-request", f"There is no SOAP operation for the element <{other}>.", remedy)
    result = await on_thread_if_large(size_of_jobs([job]), lambda: result_xml(job_view(job, call.prefix), NAMESPACE))
    return envelopes.soap_response(result)


def parse_request(envelope: envelopes.Envelope, store: Store, limits: Limits) -> SoapRequest:
    with parsed(envelope.data, "The request", envelope.charset) as root:
        body = envelopes.body_element(root)
        if (name := etree.QName(body).localname) == "Command":
            return SoapRequest(name, read_commands(body, envelope.attachments, store, limits))
        return SoapRequest(name, [], *(body.findtext(f"{{*}}{field}", "").strip() for field in ("Id", "Name", "Wait")))


def _parse_wait(text: str) -> int:
    if not (len(text) <= 10 and text.isdecimal()):  # An xs:unsignedInt has at most ten digits.
        raise Fault("bad-parameter", f"'Wait' cannot be '{text}'.", "Give a whole number of seconds.")
    return int(text)
