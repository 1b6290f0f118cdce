"""Keeps other web sites, open in the same browser, away from the server."""

import re

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost)(:[0-9]{1,5})?")  # any port, so that an SSH tunnel works
_HEADERS = {
    "content-security-policy": "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "x-content-type-options": "nosniff",
    "cache-control": "no-store",
}


class Guard:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        objection = None
        if scope["type"] == "http":
            objection = _objection(Headers(scope=scope))
            MutableHeaders(scope=scope)["content-type"] = "application/json"  # so that a client need not say so
        app = self._app if objection is None else JSONResponse({"error": objection}, 403)
        await app(scope, receive, send_with_headers)


def _objection(headers: Headers) -> str | None:
    host = headers.get("host", "")
    if not _LOOPBACK.fullmatch(host):  # a site can point its own name at 127.0.0.1
        return "this server answers only to 127.0.0.1 and localhost"
    if headers.get("origin") not in (None, f"http://{host}"):
        return "this server answers only its own page"
    return None
