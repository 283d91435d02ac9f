"""Keeps other web sites, and other users of this machine, out of the console.

The secret travels in a header, never in a cookie: a browser would send a cookie along with
another site's requests, and to every other port of this host.
"""

import re
import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

PUBLIC_FILES = re.compile(r"/((views/)?\w+\.(js|css|svg))?")
"""The page itself, which holds no data."""

_LOOPBACK_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class Guard:
    def __init__(self, app: ASGIApp, secret: str) -> None:
        self._app = app
        self._authorization = f"Bearer {secret}".encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        refusal = self._refusal(scope["path"], Headers(scope=scope))
        answer = JSONResponse({"cause": refusal}, 403) if refusal else self._app
        await answer(scope, receive, send_with_headers)

    def _refusal(self, path: str, headers: Headers) -> str:
        host = headers.get("host", "")
        # A site that has pointed its own name at 127.0.0.1 still sends that name.
        if not _LOOPBACK_HOST.fullmatch(host):
            return "The console answers only to 127.0.0.1 and localhost."
        if headers.get("origin") not in (None, f"http://{host}"):
            return "The console answers only its own page."
        given = headers.get("authorization", "").encode()
        if PUBLIC_FILES.fullmatch(path) or secrets.compare_digest(given, self._authorization):
            return ""
        return "This page lacks the console's key. Open the address that `natstim console` printed."
