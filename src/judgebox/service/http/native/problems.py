"""The native routes for stored problems and languages."""

import asyncio

from fastapi import APIRouter, HTTPException, Request, Response

from judgebox.languages import catalog
from judgebox.service.dispatcher import Dispatcher
from judgebox.service.http.native import models
from judgebox.service.http.requests import get_dispatcher
from judgebox.service.http.responses import json_response
from judgebox.service.job import Json

router = APIRouter(prefix="/api/v1", tags=["Native"], responses=models.ERRORS)

_ZIP = {"application/zip": {"schema": {"type": "string", "format": "binary"}}}


async def find_problem(dispatcher: Dispatcher, name: str) -> Json:
    """Return a problem's summary, or refuse the request."""
    for summary in await asyncio.to_thread(dispatcher.problems.summaries, name):
        return summary
    raise HTTPException(404, f"there is no problem {name[:100]!r}; GET /api/v1/problems lists them")


@router.put(
    "/problems/{name}",
    response_model=models.Problem,
    openapi_extra={"requestBody": {"content": _ZIP}},
)
async def store_problem(request: Request, name: str) -> Response:
    """Store a zip of a package or of plain tests, replacing any problem of that name."""
    dispatcher, archive = get_dispatcher(request), await request.body()
    put, max_limits = dispatcher.problems.put, dispatcher.settings.max_limits
    return json_response(await asyncio.to_thread(put, name, archive, max_limits))


@router.get("/problems", response_model=list[models.Problem])
async def list_problems(request: Request) -> Response:
    """Every stored problem."""
    return json_response(await asyncio.to_thread(get_dispatcher(request).problems.summaries))


@router.get("/problems/{name}", response_model=models.Problem)
async def show_problem(request: Request, name: str) -> Response:
    """One stored problem. Its tests cannot be fetched."""
    return json_response(await find_problem(get_dispatcher(request), name))


@router.delete("/problems/{name}", status_code=204)
async def delete_problem(request: Request, name: str) -> Response:
    """Delete a problem. Submissions that have been accepted are still judged."""
    await find_problem(dispatcher := get_dispatcher(request), name)
    await asyncio.to_thread(dispatcher.problems.delete, name)
    return Response(status_code=204)


@router.get("/languages", response_model=list[models.Language])
async def list_languages(request: Request) -> Response:
    """Every language that the server knows."""
    versions = get_dispatcher(request).queue.languages
    languages = [
        {"name": name, "title": language.title, "extensions": language.extensions}
        | {"available": name in versions, "version": versions.get(name)}
        for name, language in catalog.languages().items()
    ]
    return json_response(languages)
