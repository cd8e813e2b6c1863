"""The application: the dialects, the page, and the routes for those who watch over it."""

import asyncio
import contextlib
from importlib.metadata import version
from pathlib import Path

import prometheus_client
from fastapi import APIRouter, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from judgebox.errors import Unavailable
from judgebox.service.desk import Desk
from judgebox.service.http import run_code
from judgebox.service.http.gate import Gate
from judgebox.service.http.judge0 import about as judge0_about
from judgebox.service.http.judge0 import routes as judge0
from judgebox.service.http.native import problems, submissions
from judgebox.service.http.wire import REFUSED, desk_of, explain, refusal_for, refuse, reply
from judgebox.service.telemetry import BACKLOG

_PAGE = Path(__file__).with_name("page")
_PAGE_POLICY = "default-src 'self'; img-src data:; base-uri 'none'; form-action 'none'"
_SHORTCUTS = {
    route.path: route
    for route in (
        Route(submissions.router.prefix, submissions.submit_directly),
        Route("/submissions", judge0.create),
        Route("/run_code", run_code.run_code),
    )
}
"""The busiest routes go round FastAPI's layers, which would take a fifth of the server's time."""

router = APIRouter(tags=["Operation"])


def application(desk: Desk) -> ASGIApp:
    """Return the application of one server."""
    app = FastAPIOffline(
        title="judgebox",
        version=version("judgebox"),
        redoc_url=None,
        static_url="/docs/files",
        redirect_slashes=False,
        swagger_ui_parameters={"validatorUrl": None},
        exception_handlers={RequestValidationError: _invalid, HTTPException: _no_route}
        | dict.fromkeys(REFUSED, _refused),
    )
    app.state.desk = desk
    for module in (submissions, run_code, judge0, problems, judge0_about):
        app.include_router(module.router)
    app.include_router(router)
    app.mount("/page", StaticFiles(directory=_PAGE))
    if desk.settings.token:
        schema = app.openapi()
        schema["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        schema["security"] = [{"token": []}]

    async def routed(scope: Scope, receive: Receive, send: Send) -> None:
        answer: ASGIApp = app
        if scope["method"] == "POST" and (route := _SHORTCUTS.get(scope["path"])):
            scope["app"], scope["route"] = app, route
            answer = await route.endpoint(Request(scope, receive))
        await answer(scope, receive, send)

    return Gate(routed, desk.settings)


async def _refused(request: Request, error: Exception) -> Response:
    return refusal_for(request.scope["path"], error)


async def _invalid(request: Request, error: RequestValidationError) -> Response:
    return refuse(request.scope["path"], 422, explain(error.errors()))


async def _no_route(request: Request, error: HTTPException) -> Response:
    return refuse(request.scope["path"], error.status_code, f"{error.detail}; see /docs")


@router.get("/", include_in_schema=False)
async def page() -> Response:
    """The page."""
    return FileResponse(_PAGE / "index.html", headers={"Content-Security-Policy": _PAGE_POLICY})


@router.get("/healthz")
async def health(request: Request) -> Response:
    """200 while the database, and the broker if there is one, answer; else 503."""
    desk = desk_of(request)
    try:
        backlog = await asyncio.to_thread(desk.store.backlog)
        await asyncio.to_thread(desk.queue.refresh)
    except Unavailable:  # Anyone may ask, so the reason is left to the log.
        return reply({"status": "unavailable"}, 503)
    return reply({"status": "ok", "slots": desk.queue.slots, **backlog})


@router.get("/metrics", response_class=Response)
async def metrics(request: Request) -> Response:
    """Metrics, in Prometheus's text format."""
    desk = desk_of(request)
    BACKLOG.clear()
    with contextlib.suppress(Unavailable):
        counts = await asyncio.to_thread(desk.store.backlog)
        for state, count in (counts | {"unstored": len(desk.unstored)}).items():
            BACKLOG.labels(state).set(count)
    text = prometheus_client.generate_latest()
    return Response(text, media_type="text/plain; version=0.0.4; charset=utf-8")
