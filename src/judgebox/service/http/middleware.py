"""The checks on every request: who may send it, and how large it may be."""

import asyncio
import base64
import contextlib
import hmac
import ipaddress
from urllib.parse import urlsplit

from fastapi import HTTPException
from starlette.datastructures import Headers, QueryParams
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from judgebox.problems.packing import MAX_ARCHIVE
from judgebox.service.http.requests import FORM_TYPES, media_type
from judgebox.service.http.responses import REQUEST_ERRORS, error_response
from judgebox.service.settings import Settings
from judgebox.service.telemetry import REQUESTS
from judgebox.units import format_size

MAX_OPEN_BODIES = 16
"""The open requests may hold this many times `--max-body` in all."""

_BODY_TIMEOUT = 30
_PUBLIC = ("/", "/healthz", "/v1/ping", "/docs", "/openapi.json")
_PUBLIC_FOLDERS = ("/page/", "/docs/")
_METHODS = ("GET", "POST", "PUT", "DELETE")
_HEADERS = [(b"x-content-type-options", b"nosniff"), (b"x-frame-options", b"DENY")]


class GuardMiddleware:
    """ASGI middleware that checks access, reads the body within its limits, and counts requests."""

    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app, self._settings = app, settings
        self._reserved, self._capacity = 0, MAX_OPEN_BODIES * settings.max_body

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path = scope["path"] = scope["path"].rstrip("/") or "/"
        status, reserved = 500, 0

        def reserve(size: int, max_size: int) -> None:
            """Charge bytes to this request. Two bodies of `max_size` always fit."""
            nonlocal reserved
            reserved, self._reserved = reserved + size, self._reserved + size
            if size and self._reserved > max(self._capacity, 2 * max_size):
                raise HTTPException(503, "too many large requests are open; try again")

        async def send_with_headers(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status, message["headers"] = message["status"], [*message["headers"], *_HEADERS]
            await send(message)

        try:
            headers, scope["reserve"] = Headers(scope=scope), reserve
            self._check_access(scope, headers)
            body = await self._read(scope, headers, receive)
            await self._app(scope, _replay(body, receive), send_with_headers)
        except REQUEST_ERRORS as error:
            await error_response(path, error)(scope, receive, send_with_headers)
        finally:
            self._reserved -= reserved
            method = scope["method"] if scope["method"] in _METHODS else "other"
            REQUESTS.labels(method, getattr(scope.get("route"), "path", "other"), status).inc()

    def _check_access(self, scope: Scope, headers: Headers) -> None:
        path, token = scope["path"], self._settings.token
        is_public_path = path in _PUBLIC or path.startswith(_PUBLIC_FOLDERS)
        is_public = is_public_path and scope["method"] == "GET"
        if token:  # Another site's page cannot know it, so no check of the origin is needed.
            if not (is_public or matches_secret(_credential(scope, headers), token)):
                raise HTTPException(401, "send the token as Authorization: Bearer or X-Auth-Token")
            return
        host = headers.get("host", "localhost")
        if not _is_loopback(host):
            raise HTTPException(403, "use localhost or 127.0.0.1, or start the server with --token")
        own = f"http://{host}"
        is_foreign = headers.get("sec-fetch-site") in ("cross-site", "same-site")
        if (is_foreign or headers.get("origin", own) != own) and not is_public:
            raise HTTPException(403, "pages of other sites may not call this server")

    async def _read(self, scope: Scope, headers: Headers, receive: Receive) -> bytes:
        is_zip = scope["method"] == "PUT" and scope["path"].startswith("/api/v1/problems/")
        max_size, size = MAX_ARCHIVE if is_zip else self._settings.max_body, 0
        declared, more, pieces = int(headers.get("content-length", 0)), True, []
        while more and max(size, declared) <= max_size:
            try:
                async with asyncio.timeout(_BODY_TIMEOUT):
                    message = await receive()
            except TimeoutError:
                raise HTTPException(408, f"the body stopped coming for {_BODY_TIMEOUT} s") from None
            if message["type"] == "http.disconnect":
                raise HTTPException(400, "the body was cut short")
            pieces.append(piece := message.get("body", b""))
            size, more = size + len(piece), message.get("more_body", False)
            scope["reserve"](len(piece), max_size)
        if max(size, declared) > max_size:
            cure = "" if is_zip else ", or have --max-body raised"
            raise HTTPException(413, f"the body is over {format_size(max_size)}; shrink it{cure}")
        is_form = scope["path"] == "/submissions" and media_type(headers) in FORM_TYPES
        if size and not (is_zip or is_form) and media_type(headers) != "application/json":
            raise HTTPException(415, "send JSON, with the header Content-Type: application/json")
        return b"".join(pieces)


def matches_secret(given: str, secret: str) -> bool:
    """Compare with a secret in constant time."""
    return hmac.compare_digest(given.encode(), secret.encode())


def _credential(scope: Scope, headers: Headers) -> str:
    """Return the token sent. SandboxFusion's clients can only send it as a URL's password."""
    if own := headers.get("x-auth-token"):
        return own
    scheme, _, value = headers.get("authorization", "").partition(" ")
    if scheme.lower() == "basic":
        with contextlib.suppress(ValueError):
            return base64.b64decode(value).decode().partition(":")[2]
    return value.strip() or QueryParams(scope["query_string"]).get("X-Auth-Token", "")


def _is_loopback(host: str) -> bool:
    """Tell whether a Host header names loopback. Any other name could be DNS rebinding."""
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
