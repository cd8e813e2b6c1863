"""SandboxFusion's `POST /run_code`."""

import glob
import posixpath
from typing import Annotated

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, BeforeValidator, Field

from judgebox.errors import InputError
from judgebox.files.text import printable
from judgebox.languages import catalog
from judgebox.languages.submission import BuildOptions
from judgebox.limits import MAX_SECONDS, Limits, exceeded
from judgebox.results import Status, Verdict, signal_number
from judgebox.sandbox.filesystem.collect import check_globs
from judgebox.service.desk import Desk, check
from judgebox.service.http.wire import (
    body_of,
    bytes_of,
    desk_of,
    few,
    hang_up,
    reply,
    taking,
    with_files,
)
from judgebox.service.order import InlineTest, Json, Order, Outcome, Output
from judgebox.service.settings import shown
from judgebox.service.store import Record
from judgebox.units import MiB

router = APIRouter(tags=["SandboxFusion"])

_OUT_OF_TIME = (Status.CPU_LIMIT, Status.WALL_LIMIT)
_KILLED = -9


class RunCode(BaseModel):
    """Times are seconds. `files` maps a path in the work folder to base64."""

    code: str
    language: str
    stdin: str | None = None
    compile_timeout: float | None = Field(10, gt=0, allow_inf_nan=False)
    run_timeout: float | None = Field(10, gt=0, allow_inf_nan=False)
    memory_limit_MB: float | None = Field(-1, allow_inf_nan=False)
    files: Annotated[dict[str, str | None] | None, BeforeValidator(few)] = None
    fetch_files: list[str] | None = Field(None, max_length=100)


@router.get("/v1/ping")
async def ping() -> str:
    """The health check."""
    return "pong"


@router.post("/run_code", openapi_extra=taking(RunCode))
async def run_code(request: Request) -> Response:
    """Compile and run a program. A full queue is a 504, which trainers try again."""
    desk, body = desk_of(request), await body_of(request, RunCode)
    try:
        order = _order(desk, body)
    except InputError as error:
        return reply(_reply("SandboxError", printable(str(error))))
    record = await desk.decide(Record.of(order), hang_up(request), keep=False)
    if not record.outcome:
        return reply(_reply("SandboxError", "it was cancelled"))
    return reply(_view(order, record.outcome, body.fetch_files or []))


def _order(desk: Desk, body: RunCode) -> Order:
    seconds, mebibytes = min(body.run_timeout or 10, MAX_SECONDS), max(body.memory_limit_MB or 0, 0)
    order = Order(
        dialect="run_code",
        language=desk.language(body.language),
        source=bytes_of(body.code, "code", is_base64=False),
        limits=Limits(cpu_time=seconds, wall_time=seconds, memory=mebibytes * MiB or None),
        most=desk.settings.most,
        tests=[InlineTest(bytes_of(body.stdin or "", "stdin", is_base64=False))],
        building=BuildOptions(cpu_time=body.compile_timeout, checks_syntax=False),
        warm=True,
        preload=desk.settings.preload,
        collect=tuple(glob.escape(posixpath.normpath(name)) for name in body.fetch_files or ()),
    )
    given = {name: text for name, text in (body.files or {}).items() if text is not None}
    with_files(
        order, {posixpath.normpath(n): bytes_of(x, n, is_base64=True) for n, x in given.items()}
    )
    check_globs(order.collect)
    check(order)
    return order


def _reply(status: str, message: str, **more: object) -> Json:
    empty: Json = {
        "compile_result": None,
        "run_result": None,
        "executor_pod_name": None,
        "files": {},
    }
    return {"status": status, "message": message} | empty | more


def _view(order: Order, outcome: Outcome, wanted: list[str]) -> Json:
    judgement = outcome.judgement
    if judgement["verdict"] == Verdict.JE:
        return _reply("SandboxError", judgement["message"])
    failed = judgement["verdict"] == Verdict.CE
    compiled = None
    if failed or catalog.named(order.language).compile.artifacts:
        said = judgement["compile_output"] or judgement["message"] * failed
        compiled = _result(
            outcome.compiler, outcome.compile_time, int(failed), Output(stderr=said.encode())
        )
    if failed:
        return _reply("Failed", judgement["message"], compile_result=compiled)
    [test], [output] = judgement["tests"], outcome.outputs
    ran = _result(test["status"], test["wall_time"], _return_code(test), output)
    lowered = exceeded(order.limits, order.most).items()
    notes = [test["message"]] * (
        test["status"] not in (Status.OK, Status.NONZERO_EXIT, Status.SIGNAL)
    )
    notes += [f"the server lowered {name} to {shown(name, figure)}" for name, figure in lowered]
    found = ((name, output.files.get(posixpath.normpath(name))) for name in wanted)
    return _reply(
        "Success" if test["status"] == Status.OK else "Failed",
        "; ".join(notes),
        compile_result=compiled,
        run_result=ran | {"cpu_time": test["cpu_time"]},
        files={name: data for name, data in found if data is not None},
    )


def _result(status: str | None, seconds: float, code: int, output: Output) -> Json:
    return {
        "status": "TimeLimitExceeded" if status in _OUT_OF_TIME else "Finished",
        "execution_time": seconds,
        "return_code": None if status in _OUT_OF_TIME else code,
        "stdout": output.stdout.decode(errors="replace"),
        "stderr": output.stderr.decode(errors="replace"),
    }


def _return_code(test: Json) -> int:
    """A run that went over a limit may yet have exited with 0."""
    if test["signal"]:
        return -signal_number(test["signal"])
    return test["exit_code"] or (0 if test["status"] == Status.OK else _KILLED)
