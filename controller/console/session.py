"""The routes for signing in and out, and for the console's static files, which the sign-in page needs too."""

from pathlib import Path

from msgspec import Struct
from starlette.responses import Response

from ...model.failure import Fault
from ..app import Controller
from ..web.call import Call
from ..web.identity import cookie_name, require_console_origin
from ..web.routes import Routes

routes = Routes()

_STATIC = Path(__file__).with_name("static")
_MEDIA_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_CREDENTIALS_BYTES = 4096
"""Anybody may try to sign in, so the request body must be small."""


class Credentials(Struct):
    token: str


@routes.add("POST", "/console/session", public=True, body={"application/json": Credentials})
async def sign_in(call: Call[Controller]) -> Response:
    """Exchanges a token for a session cookie. The request must have the header `Oakgall-Console`."""
    require_console_origin(call.request)
    cookie = await call.controller.access.sign_in((await call.json(Credentials, _CREDENTIALS_BYTES)).token.strip())
    # The origin shows that the browser used TLS, even if a proxy hides that from the controller.
    secure = call.request.headers.get("origin", call.base_url).startswith("https:")
    response = Response(status_code=204)
    name = cookie_name(call.request)
    response.set_cookie(name, cookie, path=call.prefix or "/", secure=secure, httponly=True, samesite="strict")
    return response


@routes.add("DELETE", "/console/session")
async def sign_out(call: Call[Controller]) -> Response:
    name = cookie_name(call.request)
    await call.controller.access.sign_out(call.request.cookies.get(name, ""))
    response = Response(status_code=204)
    response.delete_cookie(name, path=call.prefix or "/")
    return response


@routes.add("GET", "/console/static/{file}", public=True, returns={"*/*": bytes})
async def static_file(call: Call[Controller]) -> Response:
    for file in _STATIC.iterdir():
        if file.name == call.path("file"):
            headers = {"Cache-Control": "max-age=60", "X-Content-Type-Options": "nosniff"}
            return Response(file.read_bytes(), 200, headers, _MEDIA_TYPES[file.suffix])
    raise Fault("not-found", "The console has no such file.", "Reload the page.")
