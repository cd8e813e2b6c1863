"""Stored problems, and languages."""

import asyncio

from fastapi import APIRouter, Request, Response

from judgebox.languages import catalog
from judgebox.service.desk import Desk
from judgebox.service.http.native import models
from judgebox.service.http.wire import Refusal, desk_of, reply
from judgebox.service.order import Json

router = APIRouter(prefix="/api/v1", tags=["Native"], responses=models.ERRORS)

_ZIP = {"application/zip": {"schema": {"type": "string", "format": "binary"}}}


async def summary_of(desk: Desk, name: str) -> Json:
    """Return a problem's summary, or refuse the request."""
    for summary in await asyncio.to_thread(desk.problems.summaries, name):
        return summary
    raise Refusal(404, f"there is no problem {name[:100]!r}; GET /api/v1/problems lists them")


@router.put(
    "/problems/{name}",
    response_model=models.Problem,
    openapi_extra={"requestBody": {"content": _ZIP}},
)
async def store_problem(request: Request, name: str) -> Response:
    """Store a zip of a package or of plain tests, in place of any that has the name."""
    desk, archive = desk_of(request), await request.body()
    return reply(await asyncio.to_thread(desk.problems.put, name, archive, desk.settings.most))


@router.get("/problems", response_model=list[models.Problem])
async def list_problems(request: Request) -> Response:
    """Every stored problem."""
    return reply(await asyncio.to_thread(desk_of(request).problems.summaries))


@router.get("/problems/{name}", response_model=models.Problem)
async def show_problem(request: Request, name: str) -> Response:
    """One stored problem. Its tests cannot be fetched."""
    return reply(await summary_of(desk_of(request), name))


@router.delete("/problems/{name}", status_code=204)
async def delete_problem(request: Request, name: str) -> Response:
    """Forget a problem. Submissions that have been accepted are still judged."""
    await summary_of(desk := desk_of(request), name)
    await asyncio.to_thread(desk.problems.delete, name)
    return Response(status_code=204)


@router.get("/languages", response_model=list[models.Language])
async def list_languages(request: Request) -> Response:
    """Every language that the server knows."""
    versions = desk_of(request).queue.languages
    return reply(
        [
            {
                "name": name,
                "title": language.title,
                "available": name in versions,
                "version": versions.get(name),
                "extensions": language.extensions,
            }
            for name, language in catalog.languages().items()
        ]
    )
