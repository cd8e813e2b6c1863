"""The ASGI application: the dialects, the web page, the health check and the metrics."""

import asyncio
import contextlib
from importlib.metadata import version
from pathlib import Path

import prometheus_client
from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException as RoutingError
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from judgebox.errors import InputError, Unavailable
from judgebox.service.dispatcher import Dispatcher
from judgebox.service.http import run_code
from judgebox.service.http.judge0 import info as judge0_info
from judgebox.service.http.judge0 import routes as judge0
from judgebox.service.http.middleware import GuardMiddleware
from judgebox.service.http.native import problems, submissions
from judgebox.service.http.requests import describe_errors, get_dispatcher
from judgebox.service.http.responses import REQUEST_ERRORS, error_response, json_response
from judgebox.service.telemetry import UNFINISHED_GAUGE

_PAGE = Path(__file__).with_name("page")
_PAGE_POLICY = "default-src 'self'; img-src data:; base-uri 'none'; form-action 'none'"
_HANDLED_ERRORS = (*REQUEST_ERRORS, RequestValidationError, RoutingError)
_FAST_ROUTES = {
    route.path: route
    for route in (
        Route(submissions.router.prefix, submissions.submit_directly),
        Route("/submissions", judge0.create),
        Route("/run_code", run_code.run_code),
    )
}
"""The busiest routes bypass FastAPI's layers, which would take a fifth of the server's time."""

router = APIRouter(tags=["Operation"])


def application(dispatcher: Dispatcher) -> ASGIApp:
    """Return the application of one server."""
    app = FastAPIOffline(
        title="judgebox",
        version=version("judgebox"),
        redoc_url=None,
        static_url="/docs/files",
        redirect_slashes=False,
        swagger_ui_parameters={"validatorUrl": None},
        exception_handlers=dict.fromkeys(_HANDLED_ERRORS, _handle_error),
    )
    app.state.dispatcher = dispatcher
    for module in (submissions, run_code, judge0, problems, judge0_info):
        app.include_router(module.router)
    app.include_router(router)
    app.mount("/page", StaticFiles(directory=_PAGE))
    if dispatcher.settings.token:
        schema = app.openapi()
        schema["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        schema["security"] = [{"token": []}]

    async def routed(scope: Scope, receive: Receive, send: Send) -> None:
        answer: ASGIApp = app
        if scope["method"] == "POST" and (route := _FAST_ROUTES.get(scope["path"])):
            scope["app"], scope["route"] = app, route
            answer = await route.endpoint(Request(scope, receive))
        await answer(scope, receive, send)

    return GuardMiddleware(routed, dispatcher.settings)


async def _handle_error(request: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        error = InputError(describe_errors(error.errors()))
    elif type(error) is RoutingError:
        error = HTTPException(error.status_code, f"{error.detail}; see /docs")
    return error_response(request.scope["path"], error)


@router.get("/", include_in_schema=False)
async def page() -> Response:
    """The page."""
    return FileResponse(_PAGE / "index.html", headers={"Content-Security-Policy": _PAGE_POLICY})


@router.get("/healthz")
async def health(request: Request) -> Response:
    """200 while the database, and the broker if there is one, answer; else 503."""
    dispatcher = get_dispatcher(request)
    try:
        backlog = await asyncio.to_thread(dispatcher.store.backlog)
        await asyncio.to_thread(dispatcher.queue.refresh)
    except Unavailable:  # This route is public, so the reason is only logged.
        return json_response({"status": "unavailable"}, 503)
    return json_response({"status": "ok", "slots": dispatcher.queue.slots, **backlog})


@router.get("/metrics", response_class=Response)
async def metrics(request: Request) -> Response:
    """Metrics, in Prometheus's text format."""
    dispatcher = get_dispatcher(request)
    UNFINISHED_GAUGE.clear()
    with contextlib.suppress(Unavailable):
        counts = await asyncio.to_thread(dispatcher.store.backlog)
        for state, count in (counts | {"unstored": len(dispatcher.unstored)}).items():
            UNFINISHED_GAUGE.labels(state).set(count)
    text = prometheus_client.generate_latest()
    return Response(text, media_type="text/plain; version=0.0.4; charset=utf-8")
