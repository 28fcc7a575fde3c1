"""Who may ask, and how much they may send."""

from secrets import compare_digest

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from nodewise.options.serving import is_loopback

_OPEN = ("/health", "/docs", "/redoc", "/openapi.json")  # they say nothing about the model


class Guard:
    """With a ``token``, requests must carry it. Without, they must be addressed to this machine.

    A web page can point a name of its own at 127.0.0.1, and so read from a server there. Such a
    request still has the page's name in its Host header.
    """

    def __init__(self, app: ASGIApp, token: str | None, max_body: int) -> None:
        self.app, self.token, self.max_body = app, token, max_body

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        received = 0

        async def counted() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            self._check_size(received)  # a body in chunks declares no length
            return message

        try:
            self._check(Headers(scope=scope), scope["path"])
        except HTTPException as refusal:
            answer = JSONResponse({"detail": refusal.detail}, refusal.status_code, refusal.headers)
            return await answer(scope, receive, send)
        await self.app(scope, counted, send)

    def _check(self, headers: Headers, path: str) -> None:
        if self.token is None:
            host = headers.get("host", "")
            name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
            if not is_loopback(name):
                raise HTTPException(400, "Host: use localhost or 127.0.0.1, or serve with a token.")
        elif path not in _OPEN:
            scheme, _, given = headers.get("authorization", "").partition(" ")
            right = compare_digest(given.encode("latin-1"), self.token.encode())
            if not (right and scheme.lower() == "bearer"):
                challenge = {"WWW-Authenticate": "Bearer"}
                raise HTTPException(401, "Authorization: send Bearer and the token.", challenge)
        if (length := headers.get("content-length", "")).isdecimal():
            self._check_size(int(length))

    def _check_size(self, size: int) -> None:
        if size > self.max_body:
            raise HTTPException(413, f"body: the limit is {self.max_body:,} bytes (--max-body).")
