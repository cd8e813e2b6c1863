"""SandboxFusion's `POST /run_code`."""

import glob
import posixpath
from typing import Annotated

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, BeforeValidator, Field

from judgebox.errors import InputError
from judgebox.files.text import printable
from judgebox.judging.options import JudgeOptions
from judgebox.languages import catalog
from judgebox.languages.submission import BuildOptions
from judgebox.limits import MAX_SECONDS, Limits, exceeded
from judgebox.results import Status, Verdict, signal_number
from judgebox.sandbox.filesystem.collect import check_globs
from judgebox.service import variant
from judgebox.service.dispatcher import Dispatcher
from judgebox.service.http import requests
from judgebox.service.http.requests import decode_field, get_dispatcher, parse_body
from judgebox.service.http.responses import json_response
from judgebox.service.job import InlineTest, Job, Json, Outcome, Output
from judgebox.service.settings import format_limit
from judgebox.units import MiB

router = APIRouter(tags=["SandboxFusion"])

_TIMEOUTS = (Status.CPU_LIMIT, Status.WALL_LIMIT)
_KILLED = -9
_IGNORED_FILE = "IGNORE_THIS_FILE"

_VARIANTS = {
    "cpp": variant.gcc("c++17"),
    "csharp": variant.csharp("Program.cs", "-define:DEBUG;TRACE", implicit_usings=True),
    "go": variant.go(23),
    "java": variant.java(21, "-ea"),
    "python": variant.PYTHON,
    "ruby": variant.RUBY,
    "rust": variant.RUST,
    # SandboxFusion lacks these. They follow the others: no optimisation, and assertions on.
    "c": variant.gcc("gnu17"),
    "kotlin": variant.jvm("-ea"),
    "pascal": variant.pascal("-Sa"),
}


class RunCode(BaseModel):
    """Times are seconds. `files` maps a path in the work folder to base64."""

    code: str
    language: str
    stdin: str | None = None
    compile_timeout: float | None = Field(10, gt=0, allow_inf_nan=False)
    run_timeout: float | None = Field(10, gt=0, allow_inf_nan=False)
    memory_limit_MB: float | None = Field(-1, allow_inf_nan=False)
    files: Annotated[dict[str, str | None] | None, BeforeValidator(requests.limit_keys)] = None
    fetch_files: list[str] | None = Field(None, max_length=100)


@router.get("/v1/ping")
async def ping() -> str:
    """The health check."""
    return "pong"


@router.post("/run_code", openapi_extra=requests.openapi_body(RunCode))
async def run_code(request: Request) -> Response:
    """Compile and run a program. A full queue is a 504, which trainers retry."""
    dispatcher, body = get_dispatcher(request), await parse_body(request, RunCode)
    try:
        job = _build_job(dispatcher, body)
    except InputError as error:
        return json_response(_response_body("SandboxError", printable(str(error))))
    submission = await dispatcher.submit_and_wait(job, request.receive, keep=False)
    if not submission.outcome:
        return json_response(_response_body("SandboxError", "it was cancelled"))
    return json_response(_view(job, submission.outcome, body.fetch_files or []))


def _build_job(dispatcher: Dispatcher, body: RunCode) -> Job:
    seconds, mebibytes = min(body.run_timeout or 10, MAX_SECONDS), max(body.memory_limit_MB or 0, 0)
    limits = Limits(cpu_time=seconds, wall_time=seconds, memory=mebibytes * MiB or None)
    language, source = dispatcher.language(body.language), body.code.encode()
    files = {
        posixpath.normpath(name): decode_field(text, name, is_base64=True)
        for name, text in (body.files or {}).items()
        if text is not None and _IGNORED_FILE not in name
    }
    # SandboxFusion always links OpenSSL, which a host may lack.
    uses_openssl = language == "cpp" and any(b"openssl/" in x for x in (source, *files.values()))
    job = Job(
        dialect="run_code",
        language=language,
        variant=_VARIANTS.get(language),
        source=source,
        options=JudgeOptions(limits=limits, warm=True, preload=dispatcher.settings.preload),
        max_limits=dispatcher.settings.max_limits,
        tests=[InlineTest(decode_field(body.stdin or "", "stdin", is_base64=False))],
        build_options=BuildOptions(
            options=("-lssl", "-lcrypto") if uses_openssl else (),
            cpu_time=body.compile_timeout,
            checks_syntax=False,
        ),
        collect=tuple(glob.escape(posixpath.normpath(name)) for name in body.fetch_files or ()),
    )
    job.add_files(files)
    if language == "csharp":  # A project compiles every source in its folder.
        job.include |= {name: data for name, data in job.data.items() if name.endswith(".cs")}
    check_globs(job.collect)
    job.validate()
    return job


def _response_body(status: str, message: str, **more: object) -> Json:
    empty = dict.fromkeys(("compile_result", "run_result", "executor_pod_name"))
    return {"status": status, "message": message, **empty, "files": {}, **more}


def _view(job: Job, outcome: Outcome, wanted: list[str]) -> Json:
    judgement = outcome.judgement
    if judgement["verdict"] == Verdict.JE:
        return _response_body("SandboxError", judgement["message"])
    failed = judgement["verdict"] == Verdict.CE
    compiled = None
    if failed or catalog.named(job.language).compile.artifacts:
        diagnostics = judgement["compile_output"] or judgement["message"] * failed
        output = Output(stderr=diagnostics.encode())
        compiled = _result(outcome.compiler, outcome.compile_time, int(failed), output)
    if failed:
        return _response_body("Failed", judgement["message"], compile_result=compiled)
    [test], [output] = judgement["tests"], outcome.outputs
    ran = _result(test["status"], test["wall_time"], _return_code(test), output)
    is_limit = test["status"] not in (Status.OK, Status.NONZERO_EXIT, Status.SIGNAL)
    notes = [test["message"]] if is_limit else []
    for name, value in exceeded(job.options.limits, job.max_limits).items():
        notes.append(f"the server lowered {name} to {format_limit(name, value)}")
    found = ((name, output.files.get(posixpath.normpath(name))) for name in wanted)
    return _response_body(
        "Success" if test["status"] == Status.OK else "Failed",
        "; ".join(notes),
        compile_result=compiled,
        run_result=ran | {"cpu_time": test["cpu_time"]},
        files={name: data for name, data in found if data is not None},
    )


def _result(status: str | None, seconds: float, code: int, output: Output) -> Json:
    return {
        "status": "TimeLimitExceeded" if status in _TIMEOUTS else "Finished",
        "execution_time": seconds,
        "return_code": None if status in _TIMEOUTS else code,
        "stdout": output.stdout.decode(errors="replace"),
        "stderr": output.stderr.decode(errors="replace"),
    }


def _return_code(test: Json) -> int:
    """Return the exit code. It is never 0 for a run that went over a limit."""
    if test["signal"]:
        return -signal_number(test["signal"])
    return test["exit_code"] or (0 if test["status"] == Status.OK else _KILLED)
