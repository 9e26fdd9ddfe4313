"""Only the user who started the page may use it."""

import hashlib
import secrets

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob: data:; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
_REFUSAL = "This page needs its token. Open the whole address that 'visctrl ui' printed."


def for_one_visit(address: str) -> str:
    """An address that leads to the page once. It is for a browser's command line, which other users can read."""
    start, _, token = address.partition("token=")
    return f"{start}ticket={_ticket_for(token)}"


def _ticket_for(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


def _is(given: str, secret: str | None) -> bool:
    return secret is not None and secrets.compare_digest(given.encode(), secret.encode())


class Guard:
    """Every request bears the token, but for the page's own code.

    It is never put in a cookie, which the browser would also send to other users' servers on other ports.
    """

    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app, self._token = app, token
        self._ticket: str | None = _ticket_for(token)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS)
                headers.setdefault("Cache-Control", "no-cache")
            await send(message)

        await self._answerer(scope)(scope, receive, with_headers)

    def _answerer(self, scope: Scope) -> ASGIApp:
        query = HTTPConnection(scope).query_params
        if scope["path"].startswith("/static/") or _is(query.get("token", ""), self._token):
            return self._app
        if _is(query.get("ticket", ""), self._ticket):
            self._ticket = None
            return RedirectResponse(f"/?token={self._token}")
        return PlainTextResponse(_REFUSAL, 403)
