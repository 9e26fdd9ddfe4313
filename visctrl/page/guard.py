"""Only the user who started the page may use it."""

import secrets

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob: data:; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
_REFUSAL = "This page needs its token. Open the whole address that 'visctrl ui' printed."


class Guard:
    """Every request bears the token, but for the page's own code.

    It is never put in a cookie, which the browser would also send to other users' servers on other ports.
    """

    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app, self._token = app, token.encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS)
                headers.setdefault("Cache-Control", "no-cache")
            await send(message)

        given = HTTPConnection(scope).query_params.get("token", "").encode()
        is_allowed = scope["path"].startswith("/static/") or secrets.compare_digest(given, self._token)
        await (self._app if is_allowed else PlainTextResponse(_REFUSAL, 403))(scope, receive, with_headers)
