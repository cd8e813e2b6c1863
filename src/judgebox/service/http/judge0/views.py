"""Renders a stored submission in Judge0's format."""

from collections.abc import Mapping, Sequence
from statistics import fmean

from judgebox.limits import Limits, ResolvedLimits, resolve_limits
from judgebox.results import Status, Verdict, signal_number
from judgebox.service.http.judge0.forms import TEXT_FIELDS, Form
from judgebox.service.http.judge0.ids import MULTI_FILE, STATUSES, title_of
from judgebox.service.job import Job, Json, Output
from judgebox.service.storage.submissions import StoredSubmission
from judgebox.service.telemetry import timestamp
from judgebox.units import KiB

_OUTPUT_FIELDS = ("stdout", "stderr", "compile_output")
DEFAULT_FIELDS = ("token", "time", "memory", *_OUTPUT_FIELDS, "message", "status")
PER_PROCESS = tuple(f"enable_per_process_and_thread_{x}_limit" for x in ("time", "memory"))
JOB_FIELDS = (*Form.model_fields, *PER_PROCESS, "language")
FIELDS = (
    *(*DEFAULT_FIELDS, *JOB_FIELDS),
    *("status_id", "wall_time", "exit_code", "exit_signal", "created_at", "finished_at"),
)

_BY_VERDICT = {"AC": 3, "RAN": 3, "WA": 4, "TLE": 5, "CE": 6, "OLE": 8, "MLE": 12, "JE": 13}
_BY_SIGNAL = {"SIGSEGV": 7, "SIGXFSZ": 8, "SIGFPE": 9, "SIGABRT": 10, None: 11}


def view(
    submission: StoredSubmission,
    fields: Sequence[str],
    versions: Mapping[str, str],
    is_base64: bool,
) -> Json:
    """Return some fields of a submission. Raises `UnicodeDecodeError` where they need base64."""
    known = _result_fields(submission)
    known |= _job_fields(submission.job, versions) if submission.job else {}
    shown = {name: known.get(name) for name in fields}
    for name, value in shown.items():
        if isinstance(value, bytes):
            shown[name] = (value if is_base64 else value.decode()) or None
    return shown


def limit_fields(requested: Limits, max_limits: ResolvedLimits) -> Json:
    """Return Judge0's limit fields, with defaults for those not requested."""
    limits = resolve_limits(requested, maximum=max_limits)
    return {
        "cpu_time_limit": limits.cpu_time,
        "cpu_extra_time": 0.0,
        "wall_time_limit": limits.wall_time,
        "memory_limit": limits.memory // KiB,
        "stack_limit": limits.memory // KiB,
        "max_processes_and_or_threads": limits.processes,
        "max_file_size": min(limits.output, limits.disk) // KiB,
    } | dict.fromkeys(PER_PROCESS, False)


def _job_fields(job: Job, versions: Mapping[str, str]) -> Json:
    number, [test] = job.request_fields["language_id"], job.tests
    source = None if number == MULTI_FILE else job.source
    limits = limit_fields(job.options.limits, job.max_limits)
    return {
        **job.request_fields,
        **dict(zip(TEXT_FIELDS, (source, test.input, test.answer), strict=True)),
        **{name: str(x) if isinstance(x, float) else x for name, x in limits.items()},
        "language": {"id": number, "name": title_of(number, versions)},
    }


def _result_fields(submission: StoredSubmission) -> Json:
    status, message = {"queued": 1, "running": 2}.get(submission.state, 13), ""
    fields: Json = {
        "token": submission.token,
        "created_at": timestamp(submission.created_at),
        "finished_at": submission.finished_at and timestamp(submission.finished_at),
    }
    if outcome := submission.outcome:
        judgement = outcome.judgement
        verdict, message, tests = judgement["verdict"], judgement["message"], judgement["tests"]
        status = _BY_VERDICT.get(verdict) or _BY_SIGNAL.get(tests[-1]["signal"], 12)
        diagnostics = judgement["compile_output"] or message * (verdict == Verdict.CE)
        if outcome.compiler in (Status.CPU_LIMIT, Status.WALL_LIMIT):
            diagnostics = "Compilation time limit exceeded."
        fields["compile_output"] = diagnostics.encode()
        if verdict not in (Verdict.CE, Verdict.JE):
            fields |= _run_fields(tests, outcome.outputs[-1])
            message = _message(tests[-1])
    elif submission.state == "cancelled":
        message = "it was cancelled"
    return fields | {
        "message": message.encode(),
        "status_id": status,
        "status": {"id": status, "description": STATUSES[status]},
    }


def _run_fields(tests: list[Json], output: Output) -> Json:
    last = tests[-1]
    return {
        "time": f"{fmean(test['cpu_time'] for test in tests):.3f}",
        "wall_time": f"{fmean(test['wall_time'] for test in tests):.3f}",
        "memory": int(fmean(test["peak_memory"] for test in tests)) // KiB,
        "exit_code": last["exit_code"],
        "exit_signal": last["signal"] and signal_number(last["signal"]),
        "stdout": output.stdout,
        "stderr": output.stderr,
    }


def _message(test: Json) -> str:
    match test["status"]:
        case Status.NONZERO_EXIT:
            return f"Exited with error status {test['exit_code']}"
        case Status.SIGNAL:
            return f"Caught fatal signal {signal_number(test['signal'])}"
        case Status.CPU_LIMIT:
            return "Time limit exceeded"
        case Status.WALL_LIMIT:
            return "Time limit exceeded (wall clock)"
        case Status.MEMORY_LIMIT | Status.OUTPUT_LIMIT:
            return f"{test['status'].replace('_', ' ').capitalize()} exceeded: {test['message']}"
    return ""
