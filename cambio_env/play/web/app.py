"""The web application: its routes, its page, and how it refuses."""

import json
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError

from cambio_env.errors import CambioError, brief
from cambio_env.play.web.guard import Guard
from cambio_env.play.web.routes import MAX_UPLOAD_BYTES, Hall, router
from cambio_env.play.web.store import Full, NotFound
from cambio_env.play.web.table import StaleMove

STATIC = Path(__file__).parent / "static"

_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_STATUSES: dict[type[Exception], int] = {NotFound: 404, StaleMove: 409, Full: 429}


def create_app(hall: Hall) -> FastAPI:
    # Without a schema there are no docs pages, which would fetch scripts from the network.
    app = FastAPI(openapi_url=None, max_body_size=MAX_UPLOAD_BYTES, telemetry={"auto_configure": False})
    app.state.hall = hall
    app.add_middleware(Guard)
    app.add_exception_handler(CambioError, _refuse)
    app.add_exception_handler(RequestValidationError, _refuse)
    app.include_router(router)
    _add_page(app)
    return app


def _add_page(app: FastAPI) -> None:
    """The page's files are read once, so that no request opens a file."""
    files = {path.name: (path.read_bytes(), _MEDIA_TYPES[path.suffix]) for path in _page_files()}

    @app.get("/")
    @app.get("/static/{name}")
    async def page(name: str = "index.html") -> Response:
        if name not in files:
            raise NotFound(f"the page has no file {brief(name)}")
        content, media_type = files[name]
        return Response(content, media_type=media_type)


def _page_files() -> list[Path]:
    return [path for path in STATIC.iterdir() if path.suffix in _MEDIA_TYPES]


async def _refuse(_: Request, error: Exception) -> Response:
    text = str(error)
    if isinstance(error, RequestValidationError):
        text = "; ".join(f"{fault['loc'][-1]}: {fault['msg']}" for fault in error.errors())
    # Escaped to ASCII, because the text may quote half of a surrogate pair from the request.
    return Response(json.dumps({"error": text}), _STATUSES.get(type(error), 400), media_type="application/json")
