"""What every request passes first: who may ask, and how much they may send."""

import asyncio
import base64
import contextlib
import hmac
import ipaddress
from urllib.parse import urlsplit

from starlette.datastructures import Headers, QueryParams
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from judgebox.problems.packing import MAX_ARCHIVE
from judgebox.service.http.wire import REFUSED, Refusal, refusal_for
from judgebox.service.settings import Settings
from judgebox.service.telemetry import REQUESTS
from judgebox.units import format_size

BODIES_AT_ONCE = 16
"""How many of the largest bodies the open requests may hold between them."""

_SILENCE = 30
_PUBLIC = ("/", "/healthz", "/v1/ping", "/docs", "/openapi.json")
_PUBLIC_FOLDERS = ("/page/", "/docs/")
_METHODS = ("GET", "POST", "PUT", "DELETE")
_HEADERS = [(b"x-content-type-options", b"nosniff"), (b"x-frame-options", b"DENY")]


class Gate:
    """An ASGI middleware. It also counts the replies."""

    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app, self._settings = app, settings
        self._held = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path = scope["path"] = scope["path"].rstrip("/") or "/"
        status, held = 500, 0

        def hold(size: int, most: int) -> None:
            """Count bytes as this request's. There is always room for two of the `most`."""
            nonlocal held
            held, self._held = held + size, self._held + size
            if size and self._held > max(BODIES_AT_ONCE * self._settings.max_body, 2 * most):
                raise Refusal(503, "too many large requests are open; try again")

        async def noted(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status, message["headers"] = message["status"], [*message["headers"], *_HEADERS]
            await send(message)

        try:
            headers, scope["hold"] = Headers(scope=scope), hold
            self._admit(scope, headers)
            body = await self._read(scope, headers, receive)
            await self._app(scope, _replay(body, receive), noted)
        except REFUSED as error:
            await refusal_for(path, error)(scope, receive, noted)
        finally:
            self._held -= held
            method = scope["method"] if scope["method"] in _METHODS else "other"
            REQUESTS.labels(method, getattr(scope.get("route"), "path", "other"), status).inc()

    def _admit(self, scope: Scope, headers: Headers) -> None:
        path, token = scope["path"], self._settings.token
        is_public = scope["method"] == "GET" and (
            path in _PUBLIC or path.startswith(_PUBLIC_FOLDERS)
        )
        if token:  # No page of another site has it.
            if not (is_public or is_secret(_credential(scope, headers), token)):
                raise Refusal(
                    401, "send the server's token as Authorization: Bearer or X-Auth-Token"
                )
            return
        host = headers.get("host", "localhost")
        if not _is_loopback(host):
            raise Refusal(403, "ask for localhost or 127.0.0.1, or start the server with --token")
        own = f"http://{host}"
        is_foreign = headers.get("sec-fetch-site") in ("cross-site", "same-site")
        if (is_foreign or headers.get("origin", own) != own) and not is_public:
            raise Refusal(403, "pages of other sites may not call this server")

    async def _read(self, scope: Scope, headers: Headers, receive: Receive) -> bytes:
        is_zip = scope["method"] == "PUT" and scope["path"].startswith("/api/v1/problems/")
        most, size = MAX_ARCHIVE if is_zip else self._settings.max_body, 0
        declared, more, pieces = int(headers.get("content-length", 0)), True, []
        while more and max(size, declared) <= most:
            try:
                async with asyncio.timeout(_SILENCE):
                    message = await receive()
            except TimeoutError:
                raise Refusal(408, f"the body stopped coming for {_SILENCE} s") from None
            if message["type"] == "http.disconnect":
                raise Refusal(400, "the body was cut short")
            pieces.append(piece := message.get("body", b""))
            size, more = size + len(piece), message.get("more_body", False)
            scope["hold"](len(piece), most)
        if max(size, declared) > most:
            cure = "" if is_zip else ", or have --max-body raised"
            raise Refusal(
                413, f"the body is above the maximum of {format_size(most)}; shrink it{cure}"
            )
        kind = headers.get("content-type", "").partition(";")[0].strip().lower()
        if size and not is_zip and kind != "application/json":
            raise Refusal(415, "send JSON, with the header Content-Type: application/json")
        return b"".join(pieces)


def is_secret(given: str, secret: str) -> bool:
    """Compare in a time that tells nothing."""
    return hmac.compare_digest(given.encode(), secret.encode())


def _credential(scope: Scope, headers: Headers) -> str:
    """SandboxFusion's clients set no headers, but can have a password in their URL."""
    if own := headers.get("x-auth-token"):
        return own
    scheme, _, value = headers.get("authorization", "").partition(" ")
    if scheme.lower() == "basic":
        with contextlib.suppress(ValueError):
            return base64.b64decode(value).decode().partition(":")[2]
    return value.strip() or QueryParams(scope["query_string"]).get("X-Auth-Token", "")


def _is_loopback(host: str) -> bool:
    """Any other name could be another site's, made to point here."""
    try:
        name = urlsplit(f"//{host}").hostname or ""
        return name == "localhost" or ipaddress.ip_address(name).is_loopback
    except ValueError:
        return False


def _replay(body: bytes, receive: Receive) -> Receive:
    unread = [{"type": "http.request", "body": body}]

    async def again() -> Message:
        return unread.pop() if unread else await receive()

    return again
