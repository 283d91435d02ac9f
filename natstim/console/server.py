"""Serves the page and its actions on loopback."""

import errno
import mimetypes
import secrets
import socket
import time
import webbrowser
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from types import FrameType

import uvicorn
from pydantic import ValidationError
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from natstim.common.scratch import clear_abandoned, scratch_folder
from natstim.console.actions import Actions
from natstim.console.guard import Guard
from natstim.console.problems import problem_view
from natstim.errors import InputError, StateError, check_range
from natstim.rpc.address import LOOPBACK

MAX_REQUEST_BYTES = 4_000_000
"""Room for the ids of 100,000 sessions."""
BROWSER_SECONDS = 60
"""How long a browser may take to start."""


def _route(name: str, action: Callable[..., object]) -> Route:
    """POST /api/NAME, with the action's arguments as a JSON object."""

    async def answer(request: Request) -> Response:
        try:
            result = await run_in_threadpool(action, **await _arguments(request))
        except Exception as error:
            is_input = isinstance(error, InputError | ValidationError)
            return JSONResponse(problem_view(error), 400 if is_input else 409)
        return result if isinstance(result, Response) else JSONResponse(result)

    return Route(f"/api/{name}", answer, methods=["POST"])


async def _arguments(request: Request) -> dict[str, object]:
    length = int(request.headers.get("content-length", 0))
    check_range("A request's length in bytes", length, 1, MAX_REQUEST_BYTES)
    try:
        arguments = await request.json()
    except ValueError:
        arguments = None
    if not isinstance(arguments, dict):
        raise InputError("A request's body must be a JSON object.")
    return arguments


class Console(uvicorn.Server):
    """Listens from the moment it is made; `serve_forever` answers until Ctrl-C."""

    def __init__(self, actions: Actions, port: int = 0) -> None:
        check_range("The port", port, 0, 65535)
        try:
            self._socket = socket.create_server((LOOPBACK, port))
        except OSError as error:
            why = "is in use" if error.errno == errno.EADDRINUSE else f"cannot be used ({error})"
            raise StateError(f"Port {port} {why}. Choose another, or leave --port out.") from None
        secret = secrets.token_urlsafe(32)
        # After the #, which a browser keeps to itself.
        self.url = f"http://{LOOPBACK}:{self._socket.getsockname()[1]}/#key={secret}"
        self._actions = actions
        # Some Windows registries call scripts plain text, which a browser then refuses to run.
        mimetypes.add_type("text/javascript", ".js")
        routes = [_route(name, action) for name, action in actions.by_name.items()]
        page = Mount("/", StaticFiles(packages=[("natstim.console", "static")], html=True))
        app = Guard(Starlette(routes=[*routes, page]), secret)
        # The time-out keeps a stalled download from holding up the exit.
        config = uvicorn.Config(
            app, log_level="warning", lifespan="off", ws="none", timeout_graceful_shutdown=5
        )
        super().__init__(config)

    def serve_forever(self) -> None:
        clear_abandoned()
        self.run([self._socket])

    def open_in_browser(self) -> None:
        """Through a private file, since any account can read a browser's command line.

        It blocks, so call it on a thread of its own.
        """
        # Sandboxed browsers, such as Ubuntu's, can read neither /tmp nor hidden folders.
        with suppress(OSError), scratch_folder(Path.home(), hidden=False) as folder:
            page = folder / "console.html"
            page.write_text(f'<meta http-equiv="refresh" content="0;url={self.url}">', "ascii")
            page.chmod(0o600)
            if webbrowser.open(page.as_uri()):
                time.sleep(BROWSER_SECONDS)

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        # Otherwise the exit would wait for a fit or an export to finish.
        self._actions.jobs.cancel()
        super().handle_exit(sig, frame)
