"""The native routes for submissions: create, show, follow and cancel."""

import asyncio
import contextlib
import hashlib
import json
from collections.abc import AsyncIterator
from dataclasses import replace
from functools import partial

import msgspec
from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, ValidationError

from judgebox.errors import InputError, Unavailable
from judgebox.judging.applying import apply_options
from judgebox.judging.modes import require_judgeable
from judgebox.judging.options import OPTIONS, JudgeOptions
from judgebox.judging.submission_rules import require_allowed
from judgebox.languages import catalog
from judgebox.languages.flags import require_compiler
from judgebox.service.dispatcher import Dispatcher
from judgebox.service.http.native import models
from judgebox.service.http.native.problems import find_problem
from judgebox.service.http.requests import decode_field, describe_errors, get_dispatcher, parse_body
from judgebox.service.http.responses import NO_SUBMISSION, json_response
from judgebox.service.job import InlineTest, Job, Json, Output
from judgebox.service.settings import require_within
from judgebox.service.storage.submissions import StoredSubmission
from judgebox.service.telemetry import timestamp
from judgebox.service.workers.judge import problem_and_options

MAX_KEY = 200

router = APIRouter(prefix="/api/v1/submissions", tags=["Native"], responses=models.ERRORS)

_KEY = {"name": "Idempotency-Key", "in": "header", "schema": {"type": "string"}}
_HONOURED_BY_ALL = {"limits", "all", "warm", "entry", "tolerance"}
"""With no other options, a stored problem need not be opened to accept a submission."""


class _Query(BaseModel):
    wait: bool = False
    base64: bool = False


@router.post(
    "", status_code=201, response_model=models.Submission, openapi_extra={"parameters": [_KEY]}
)
async def submit(
    request: Request, body: models.NewSubmission, wait: bool = False, base64: bool = False
) -> Response:
    """Create a submission.

    With `wait`, the reply comes once it is judged. With `base64`, the source, the files, the tests
    and the outputs are base64. The same request with the same `Idempotency-Key` gives the same
    submission again, with the status 200.
    """
    dispatcher = get_dispatcher(request)
    submission = new = StoredSubmission.new(job := await _build_job(dispatcher, body, base64))
    if (key := request.headers.get("idempotency-key")) is not None:
        if not (0 < len(key) <= MAX_KEY and key.isprintable()):
            raise InputError(f"an Idempotency-Key is from 1 to {MAX_KEY} printable characters")
        requested = json.dumps([body.model_dump(exclude_defaults=True), base64], sort_keys=True)
        new.key, new.fingerprint = key, hashlib.sha256(requested.encode()).hexdigest()
        submission = await dispatcher.submit_once(new)
        if submission.fingerprint != new.fingerprint:
            raise HTTPException(409, "that Idempotency-Key came with another request; change it")
        if wait:
            submission = await dispatcher.wait(submission, request.receive)
    elif wait:
        submission = new = await dispatcher.submit_and_wait(job, request.receive, keep=True)
    else:
        await dispatcher.submit([new])
    status = 201 if submission.token == new.token else 200
    headers = {"Location": f"{router.prefix}/{submission.token}"}
    return json_response(_view(submission, base64), status, headers)


async def submit_directly(request: Request) -> Response:
    """Parse a request and call `submit`, bypassing FastAPI."""
    try:
        query = _Query.model_validate(dict(request.query_params))
    except ValidationError as error:
        raise InputError(describe_errors(error.errors())) from None
    return await submit(request, await parse_body(request, models.NewSubmission), **vars(query))


@router.get("/{id}", response_model=models.Submission)
async def show(request: Request, id: str, wait: bool = False, base64: bool = False) -> Response:
    """A submission's current state or, with `wait`, once it is done or cancelled."""
    submission = await _find(dispatcher := get_dispatcher(request), id)
    submission = await dispatcher.wait(submission, request.receive) if wait else submission
    return json_response(_view(submission, base64))


@router.get("/{id}/events", response_class=StreamingResponse)
async def follow(request: Request, id: str, base64: bool = False) -> Response:
    """Server-sent events: `state` at each change, `test` for each test, and last `result`."""
    submission = await _find(dispatcher := get_dispatcher(request), id)
    last = request.headers.get("last-event-id", "")
    sent = int(last) if last.isdecimal() and len(last) < 9 else 0
    events = _events(dispatcher.follow(submission), sent, base64)
    headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
    return StreamingResponse(events, headers=headers, media_type="text/event-stream")


@router.post("/{id}/cancel", response_model=models.Submission)
async def cancel(request: Request, id: str) -> Response:
    """Stop a submission. One that is done stays as it is."""
    await _find(dispatcher := get_dispatcher(request), id)
    await dispatcher.cancel(id)
    return json_response(_view(await _find(dispatcher, id), False))


async def _find(dispatcher: Dispatcher, token: str) -> StoredSubmission:
    if submission := await dispatcher.get(token):
        return submission
    raise HTTPException(404, NO_SUBMISSION)


async def _build_job(dispatcher: Dispatcher, body: models.NewSubmission, base64: bool) -> Job:
    read = partial(decode_field, is_base64=base64)
    stated = body.model_dump(include=OPTIONS.keys() - {"language"}, exclude_defaults=True)
    if "checker" in stated:
        stated["checker"] = {name: read(text, name) for name, text in stated["checker"].items()}
    options = JudgeOptions.from_json(stated)
    for limits in (options.limits, *(options.language_limits or {}).values()):
        require_within(limits, dispatcher.settings.max_limits, "the")
    job = Job(
        dialect="native",
        language=dispatcher.language(body.language),
        source=read(body.source, "source"),
        options=replace(options, preload=dispatcher.settings.preload) if options.warm else options,
        max_limits=dispatcher.settings.max_limits,
        include={name: read(text, name) for name, text in body.files.items()},
    )
    require_compiler(catalog.named(job.language), options.compile_flag)
    if body.problem is None:
        job.tests = [
            InlineTest(
                read(case.input, "an input"),
                None if case.answer is None else read(case.answer, "an answer"),
                case.name,
                None if case.code is None else read(case.code, "a test's code"),
            )
            for case in ([models.Case.model_construct()] if body.tests is None else body.tests)
        ]
        _require_judgeable(dispatcher, job)
    elif body.tests is not None:
        raise InputError("there are both tests and a problem; give one")
    elif options.checker:
        raise InputError("a checker could reveal a stored problem's tests; leave out checker")
    else:
        summary = await find_problem(dispatcher, body.problem)
        require_allowed(catalog.named(job.language), summary["languages"])
        job.archive = summary["digest"]
        if stated.keys() - _HONOURED_BY_ALL:
            await asyncio.to_thread(_require_judgeable, dispatcher, job)
    job.validate()
    return job


def _require_judgeable(dispatcher: Dispatcher, job: Job) -> None:
    """Refuse now the options and tests that a worker could only answer with JE."""
    problem = apply_options(*problem_and_options(job, dispatcher.problem_cache))
    require_judgeable(catalog.named(job.language), problem)


def _view(submission: StoredSubmission, base64: bool) -> Json:
    def with_output(test: Json, output: Output) -> Json:
        streams = {"stdout": output.stdout, "stderr": output.stderr}
        texts = {name: x if base64 else x.decode(errors="replace") for name, x in streams.items()}
        return test | texts | {"stdout_truncated": output.stdout_truncated}

    judgement = None
    if outcome := submission.outcome:
        tests = list(map(with_output, outcome.judgement["tests"], outcome.outputs))
        judgement = outcome.judgement | {"tests": tests}
    return {
        "id": submission.token,
        "state": submission.state,
        "language": submission.language,
        "created_at": timestamp(submission.created_at),
        "finished_at": submission.finished_at and timestamp(submission.finished_at),
        "progress": submission.progress,
        "judgement": judgement,
    }


async def _events(
    updates: AsyncIterator[StoredSubmission], sent: int, base64: bool
) -> AsyncIterator[bytes]:
    def event(name: str, data: object, more: str = "") -> bytes:
        return f"event: {name}\n{more}data: ".encode() + msgspec.json.encode(data) + b"\n\n"

    state = None
    with contextlib.suppress(Unavailable):  # The client can resume with Last-Event-ID.
        async for submission in updates:
            if submission.state != state and not submission.is_final:
                yield event("state", {"state": (state := submission.state)})
            outcome = submission.outcome
            for test in (outcome.judgement["tests"] if outcome else submission.progress)[sent:]:
                yield event("test", test, f"id: {(sent := sent + 1)}\n")
            yield event("result", _view(submission, base64)) if submission.is_final else b":\n\n"
