"""Submitting, waiting, following and cancelling."""

import contextlib
import hashlib
import json
from collections.abc import AsyncIterator
from functools import partial

import msgspec
from fastapi import APIRouter, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, ValidationError

from judgebox.errors import InputError
from judgebox.judging import asserts
from judgebox.judging.terms import require_allowed
from judgebox.languages import catalog
from judgebox.limits import Limits
from judgebox.problems.cases import read_cases
from judgebox.service.desk import Busy, Desk, check
from judgebox.service.http.native import models
from judgebox.service.http.native.problems import summary_of
from judgebox.service.http.wire import Refusal, body_of, bytes_of, desk_of, explain, hang_up, reply
from judgebox.service.order import InlineTest, Json, Order, Output
from judgebox.service.settings import require_within
from judgebox.service.store import Record
from judgebox.service.telemetry import timestamp

MAX_KEY = 200

router = APIRouter(prefix="/api/v1/submissions", tags=["Native"], responses=models.ERRORS)

_KEY = {"name": "Idempotency-Key", "in": "header", "schema": {"type": "string"}}


class _Query(BaseModel):
    wait: bool = False
    base64: bool = False


@router.post(
    "", status_code=201, response_model=models.Submission, openapi_extra={"parameters": [_KEY]}
)
async def submit(
    request: Request, body: models.NewSubmission, wait: bool = False, base64: bool = False
) -> Response:
    """Hand in a submission.

    With `wait`, the reply comes once it is judged. With `base64`, the source, the files, the tests
    and the outputs are base64. The same request with the same `Idempotency-Key` gives the same
    submission again, with the status 200.
    """
    desk = desk_of(request)
    record = new = Record.of(await _order(desk, body, base64))
    if (key := request.headers.get("idempotency-key")) is not None:
        if not (0 < len(key) <= MAX_KEY and key.isprintable()):
            raise InputError(f"an Idempotency-Key is from 1 to {MAX_KEY} printable characters")
        stated = json.dumps([body.model_dump(exclude_defaults=True), base64], sort_keys=True)
        new.key, new.fingerprint = key, hashlib.sha256(stated.encode()).hexdigest()
        record = await desk.submit_once(new)
        if record.fingerprint != new.fingerprint:
            raise Refusal(409, "that Idempotency-Key came with another request; use a new one")
        record = await desk.final(record, hang_up(request)) if wait else record
    elif wait:
        record = await desk.decide(new, hang_up(request), keep=True)
    else:
        await desk.submit([new])
    status = 201 if record.token == new.token else 200
    return reply(_view(record, base64), status, {"Location": f"{router.prefix}/{record.token}"})


async def submit_directly(request: Request) -> Response:
    """Call `submit` as FastAPI would."""
    try:
        query = _Query.model_validate(dict(request.query_params))
    except ValidationError as error:
        raise InputError(explain(error.errors())) from None
    return await submit(request, await body_of(request, models.NewSubmission), **vars(query))


@router.get("/{id}", response_model=models.Submission)
async def show(request: Request, id: str, wait: bool = False, base64: bool = False) -> Response:
    """A submission as it stands or, with `wait`, once it is done or cancelled."""
    record = await _find(desk := desk_of(request), id)
    return reply(_view(await desk.final(record, hang_up(request)) if wait else record, base64))


@router.get("/{id}/events", response_class=StreamingResponse)
async def follow(request: Request, id: str, base64: bool = False) -> Response:
    """Server-sent events: `state` at each change, `test` for each test, and last `result`."""
    record = await _find(desk := desk_of(request), id)
    last = request.headers.get("last-event-id", "")
    events = _events(desk, record, int(last) if last.isdecimal() and len(last) < 9 else 0, base64)
    headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
    return StreamingResponse(events, headers=headers, media_type="text/event-stream")


@router.post("/{id}/cancel", response_model=models.Submission)
async def cancel(request: Request, id: str) -> Response:
    """Stop a submission. One that is done stays as it is."""
    await _find(desk := desk_of(request), id)
    await desk.cancel(id)
    return reply(_view(await _find(desk, id), False))


async def _find(desk: Desk, token: str) -> Record:
    if record := await desk.get(token):
        return record
    raise Refusal(404, "there is no such submission; its result may have expired")


async def _order(desk: Desk, body: models.NewSubmission, base64: bool) -> Order:
    read = partial(bytes_of, is_base64=base64)
    order = Order(
        dialect="native",
        language=desk.language(body.language),
        source=read(body.source, "source"),
        limits=Limits(**vars(body.limits) if body.limits else {}),
        most=desk.settings.most,
        include={name: read(text, name) for name, text in body.files.items()},
        entry=body.entry,
        all=body.all,
        tolerance=body.tolerance,
        warm=body.warm,
        preload=desk.settings.preload,
    )
    require_within(order.limits, order.most, "the")
    if body.problem is None:
        order.tests = [
            InlineTest(
                read(case.input, "an input"),
                None if case.answer is None else read(case.answer, "an answer"),
                case.name,
                None if case.code is None else read(case.code, "a test's code"),
            )
            for case in ([models.Case.model_construct()] if body.tests is None else body.tests)
        ]
        tests = read_cases(test.case() for test in order.tests).tests
        asserts.require_python(catalog.named(order.language), tests)
    elif body.tests is not None:
        raise InputError("there are both tests and a problem; give one")
    else:
        summary = await summary_of(desk, body.problem)
        require_allowed(catalog.named(order.language), summary["languages"])
        order.archive = summary["digest"]
    check(order)
    return order


def _view(record: Record, base64: bool) -> Json:
    def shown(test: Json, output: Output) -> Json:
        streams = {"stdout": output.stdout, "stderr": output.stderr}
        texts = {name: x if base64 else x.decode(errors="replace") for name, x in streams.items()}
        return test | texts | {"stdout_truncated": output.stdout_truncated}

    judgement = None
    if outcome := record.outcome:
        tests = list(map(shown, outcome.judgement["tests"], outcome.outputs))
        judgement = outcome.judgement | {"tests": tests}
    return {
        "id": record.token,
        "state": record.state,
        "language": record.language,
        "created_at": timestamp(record.created_at),
        "finished_at": record.finished_at and timestamp(record.finished_at),
        "progress": record.progress,
        "judgement": judgement,
    }


async def _events(desk: Desk, first: Record, sent: int, base64: bool) -> AsyncIterator[bytes]:
    def event(name: str, data: object, more: str = "") -> bytes:
        return f"event: {name}\n{more}data: ".encode() + msgspec.json.encode(data) + b"\n\n"

    state = None
    with contextlib.suppress(Busy):  # The client comes back, and says what it has had.
        async for record in desk.follow(first):
            if record.state != state and not record.is_final:
                yield event("state", {"state": (state := record.state)})
            tests = record.outcome.judgement["tests"] if record.outcome else record.progress
            for test in tests[sent:]:
                yield event("test", test, f"id: {(sent := sent + 1)}\n")
            yield event("result", _view(record, base64)) if record.is_final else b":\n\n"
