"""Judge0's routes for submissions."""

import asyncio
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from fastapi import APIRouter, HTTPException, Request, Response
from pydantic import RootModel

from judgebox.languages.submission import MAX_SIZE
from judgebox.service.http import requests
from judgebox.service.http.judge0.forms import Form, InvalidForm, build_job
from judgebox.service.http.judge0.views import DEFAULT_FIELDS, FIELDS, JOB_FIELDS, view
from judgebox.service.http.middleware import matches_secret
from judgebox.service.http.requests import get_dispatcher, openapi_body, parse_body
from judgebox.service.http.responses import NO_SUBMISSION, json_response
from judgebox.service.job import Job, Json
from judgebox.service.storage.submissions import StoredSubmission
from judgebox.units import format_size

MAX_PAGE = 100

router = APIRouter(tags=["Judge0"])

_MAX_REPLY_RATIO = 4
_NOT_TEXT = "some fields of this submission are not UTF-8; ask with base64_encoded=true"
_Object = RootModel[dict[str, Any]]


class _Query:
    """A request's parameters, with the look-up and the view that they ask for.

    As in Rails, they may also be text in the body, and the query string overrides that.
    """

    def __init__(self, request: Request, body: Mapping[str, object] | None = None) -> None:
        query = {name: x for name, x in (body or {}).items() if isinstance(x, str)}
        query.update(request.query_params)
        self.dispatcher = get_dispatcher(request)
        self.is_base64 = query.get("base64_encoded", "").lower() == "true"
        self.waits = query.get("wait", "").lower() == "true"
        named = _split_commas(query.get("fields", ""))
        if unknown := [name for name in named if name not in (*FIELDS, "*")]:
            raise HTTPException(400, f"invalid fields: [{', '.join(unknown)[:200]}]")
        self._fields = FIELDS if "*" in named else named or DEFAULT_FIELDS

    async def find(self, tokens: Sequence[str]) -> list[StoredSubmission | None]:
        store, size = self.dispatcher.store, _MAX_REPLY_RATIO * self.dispatcher.settings.max_body
        if len(tokens) > 1 and await asyncio.to_thread(store.size, tokens) > size:
            raise HTTPException(413, f"these come to over {format_size(size)}; ask for fewer")
        with_jobs = not set(self._fields).isdisjoint(JOB_FIELDS)
        found = await asyncio.to_thread(store.get, tokens, with_jobs)
        ours = {token: each for token, each in found.items() if each.dialect == "judge0"}
        return list(map(ours.get, tokens))

    async def find_one(self, token: str) -> StoredSubmission:
        if submission := (await self.find([token]))[0]:
            return submission
        raise HTTPException(404, NO_SUBMISSION)

    def view(self, submission: StoredSubmission | None) -> Json | None:
        versions = self.dispatcher.queue.languages
        try:
            return view(submission, self._fields, versions, self.is_base64) if submission else None
        except UnicodeDecodeError:
            raise HTTPException(400, _NOT_TEXT) from None

    def require_batch(self, count: int) -> None:
        size = self.dispatcher.settings.max_batch
        if not 0 < count <= size:
            raise HTTPException(400, f"a batch has 1 to {size} items (--max-batch), not {count}")


@router.post("/submissions", status_code=201, openapi_extra=openapi_body(Form))
async def create(request: Request) -> Response:
    """Create a submission. The query takes `wait`, `base64_encoded` and `fields`."""
    query = _Query(request, body := await _read_fields(request))
    try:
        job = await _build_job(request, query, body | dict(request.query_params))
    except InvalidForm as error:
        return json_response(error.errors, 422)
    if not query.waits:
        await query.dispatcher.submit([submission := StoredSubmission.new(job)])
        return json_response({"token": submission.token}, 201)
    submission = await query.dispatcher.submit_and_wait(job, request.receive, keep=True)
    try:
        return json_response(query.view(submission), 201)
    except HTTPException as error:
        return json_response({"token": submission.token, "error": error.detail}, 201)


async def _read_fields(request: Request) -> Json:
    """Return the fields in a body, which is JSON or a form."""
    body = await request.body()
    if not body and "language_id" in request.query_params:
        return {}
    if requests.media_type(request.headers) in requests.FORM_TYPES:
        return await asyncio.to_thread(requests.parse_form, request.headers, body)
    return (await parse_body(request, _Object)).root


async def _build_job(request: Request, query: _Query, given: object) -> Job:
    make = partial(build_job, query.dispatcher, given, is_base64=query.is_base64)
    if not (isinstance(given, dict) and given.get("additional_files")):
        return make()
    job = await asyncio.to_thread(make)
    request.scope["reserve"](sum(map(len, (job.data | job.include).values())), MAX_SIZE)
    return job


@router.post("/submissions/batch", status_code=201, openapi_extra=openapi_body(_Object))
async def create_many(request: Request) -> Response:
    """Create the submissions in `{"submissions": [...]}`. Each gets a token, or its errors."""
    body = (await parse_body(request, _Object)).root
    query, given = _Query(request, body), body.get("submissions")
    query.require_batch(len(items := given if isinstance(given, list) else []))
    submissions, answers, unpacked = list[StoredSubmission](), list[object](), 0
    for item in items:
        try:
            submissions.append(StoredSubmission.new(job := await _build_job(request, query, item)))
            answers.append({"token": submissions[-1].token})
            unpacked += sum(map(len, (job.data | job.include).values()))
        except InvalidForm as error:
            answers.append(error.errors)
        if unpacked > MAX_SIZE:
            raise HTTPException(413, f"the zips hold over {format_size(MAX_SIZE)}; split the batch")
    if submissions:
        await query.dispatcher.submit(submissions)
    return json_response(answers, 201 if submissions else 422)


@router.get("/submissions/batch")
async def show_many(request: Request, tokens: str = "") -> Response:
    """The submissions with these tokens, in order, and null for one that is not known."""
    query = _Query(request)
    query.require_batch(len(listed := _split_commas(request.headers.get("tokens", tokens))))
    return json_response({"submissions": list(map(query.view, await query.find(listed)))})


@router.get("/submissions/{token}")
async def show(request: Request, token: str) -> Response:
    """One submission."""
    query = _Query(request)
    return json_response(query.view(await query.find_one(token)))


@router.get("/submissions")
async def show_all(request: Request, page: int = 1, per_page: int = 20) -> Response:
    """All submissions, the newest first. It needs `X-Auth-User`."""
    await authorize(request)
    if not (0 < page < 2**31 and 0 < per_page <= MAX_PAGE):
        raise HTTPException(400, f"page starts at 1, and per_page is from 1 to {MAX_PAGE}")
    query, start = _Query(request), (page - 1) * per_page
    tokens, count = await asyncio.to_thread(query.dispatcher.store.page, "judge0", start, per_page)
    pages = -(-count // per_page)
    meta = {
        "current_page": page,
        "next_page": page + 1 if page < pages else None,
        "prev_page": page - 1 or None,
        "total_pages": pages,
        "total_count": count,
    }
    views = [query.view(each) for each in await query.find(tokens) if each]
    return json_response({"submissions": views, "meta": meta})


@router.delete("/submissions/{token}")
async def delete(request: Request, token: str) -> Response:
    """Delete a submission that has its result. It needs `X-Auth-User`."""
    await authorize(request)
    query = _Query(request)
    if not (submission := await query.find_one(token)).is_final:
        raise HTTPException(400, "the submission cannot be deleted before it has its result")
    query.is_base64 = True
    await asyncio.to_thread(query.dispatcher.store.delete, token)
    return json_response(query.view(submission))


@router.post("/authenticate")
async def authenticate() -> Response:
    """200 if `X-Auth-Token` is right."""
    return Response()


@router.post("/authorize")
async def authorize(request: Request) -> Response:
    """200 if `X-Auth-User` is right."""
    settings = get_dispatcher(request).settings
    given = request.headers.get("x-auth-user") or request.query_params.get("X-Auth-User", "")
    if not ((secret := settings.admin_token or settings.token) and matches_secret(given, secret)):
        raise HTTPException(403, "send the --admin-token, or else the --token, as X-Auth-User")
    return Response()


def _split_commas(text: str) -> list[str]:
    return [word.strip() for word in text.split(",") if word.strip()]
