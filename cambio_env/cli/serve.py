"""`cambio serve`."""

from typing import Annotated

import typer

from cambio_env.errors import require_extra


def serve_command(
    more: Annotated[list[str] | None, typer.Argument(hidden=True, metavar="FILE")] = None,
    port: Annotated[int, typer.Option(help="The port on 127.0.0.1. With 0, any free one.")] = 8765,
    no_open: Annotated[bool, typer.Option("--no-open", help="Print the address, and open no browser.")] = False,
    policy: Annotated[
        list[str] | None, typer.Option(metavar="FILE ...", help="Policy files, or runs' folders, to offer as players.")
    ] = None,
) -> None:
    """Play, watch and replay games in the browser."""
    require_extra("web", "fastapi", "uvicorn")
    from cambio_env.play.web.server import serve

    serve(port, [*(policy or []), *(more or [])], open_browser=not no_open)
