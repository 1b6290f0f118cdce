"""The web application: its routes, its page, and how it refuses."""

import json
import mimetypes
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from cambio_env.errors import CambioError
from cambio_env.play.web.guard import Guard
from cambio_env.play.web.routes import MAX_UPLOAD_BYTES, Hall, router
from cambio_env.play.web.store import Full, NotFound
from cambio_env.play.web.table import StaleMove

STATIC = Path(__file__).parent / "static"

_STATUSES: dict[type[Exception], int] = {NotFound: 404, StaleMove: 409, Full: 429}
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}


def create_app(hall: Hall) -> FastAPI:
    for suffix, media_type in _TYPES.items():  # the system's can be wrong, as in the registry of Windows
        mimetypes.add_type(media_type, suffix)
    # Without a schema there are no docs pages, which would fetch scripts from the network.
    app = FastAPI(openapi_url=None, max_body_size=MAX_UPLOAD_BYTES, telemetry={"auto_configure": False})
    app.state.hall = hall
    app.add_middleware(Guard)
    for refusal in (CambioError, RequestValidationError, HTTPException):
        app.add_exception_handler(refusal, _refuse)
    app.include_router(router)
    app.mount("/static", StaticFiles(directory=STATIC))
    app.add_api_route("/", lambda: FileResponse(STATIC / "index.html"))
    return app


async def _refuse(_: Request, error: Exception) -> Response:
    text, status = str(error), _STATUSES.get(type(error), 400)
    if isinstance(error, RequestValidationError):
        text = "; ".join(map(_explain, error.errors()))
    if isinstance(error, HTTPException):
        text, status = error.detail, error.status_code
    # Escaped to ASCII, because the text may quote half of a surrogate pair from the request.
    return Response(json.dumps({"error": text}), status, media_type="application/json")


def _explain(fault: dict[str, Any]) -> str:
    return str(fault["ctx"]["error"]) if fault["type"] == "value_error" else f"{fault['loc'][-1]}: {fault['msg']}"
