"""From a record to a Judge0 submission."""

from collections.abc import Mapping, Sequence
from statistics import fmean

from judgebox.limits import Limits, ResolvedLimits, resolve_limits
from judgebox.results import Status, Verdict, signal_number
from judgebox.service.http.judge0.forms import TEXTS, Form
from judgebox.service.http.judge0.numbers import MULTI_FILE, STATUSES, title_of
from judgebox.service.order import Json, Order, Output
from judgebox.service.store import Record
from judgebox.service.telemetry import timestamp
from judgebox.units import KiB

USUAL = ("token", "time", "memory", "stdout", "stderr", "compile_output", "message", "status")
PER_PROCESS = tuple(f"enable_per_process_and_thread_{x}_limit" for x in ("time", "memory"))
OF_THE_ORDER = (*Form.model_fields, *PER_PROCESS, "language")
FIELDS = (
    *(*USUAL, *OF_THE_ORDER),
    *("status_id", "wall_time", "exit_code", "exit_signal", "created_at", "finished_at"),
)

_BY_VERDICT = {"AC": 3, "RAN": 3, "WA": 4, "TLE": 5, "CE": 6, "OLE": 8, "MLE": 12, "JE": 13}
_BY_SIGNAL = {"SIGSEGV": 7, "SIGXFSZ": 8, "SIGFPE": 9, "SIGABRT": 10, None: 11}


def view(
    record: Record, fields: Sequence[str], versions: Mapping[str, str], *, is_base64: bool
) -> Json:
    """Return some fields of a submission. Raises `UnicodeDecodeError` where they need base64."""
    known = _of_the_result(record) | (_of_the_order(record.order, versions) if record.order else {})
    shown = {name: known.get(name) for name in fields}
    for name, value in shown.items():
        if isinstance(value, bytes):
            shown[name] = (value if is_base64 else value.decode()) or None
    return shown


def callback_body(record: Record) -> Json:
    """Return what a callback carries."""
    return view(record, USUAL, {}, is_base64=True)


def limit_fields(stated: Limits, most: ResolvedLimits) -> Json:
    """Return the limits that come of those stated."""
    limits = resolve_limits(stated, maximum=most)
    return {
        "cpu_time_limit": limits.cpu_time,
        "cpu_extra_time": 0.0,
        "wall_time_limit": limits.wall_time,
        "memory_limit": limits.memory // KiB,
        "stack_limit": limits.memory // KiB,
        "max_processes_and_or_threads": limits.processes,
        "max_file_size": min(limits.output, limits.disk) // KiB,
    } | dict.fromkeys(PER_PROCESS, False)


def _of_the_order(order: Order, versions: Mapping[str, str]) -> Json:
    number, [test] = order.echo["language_id"], order.tests
    source = None if number == MULTI_FILE else order.source
    limits = limit_fields(order.limits, order.most)
    return {
        **order.echo,
        **dict(zip(TEXTS, (source, test.input, test.answer), strict=True)),
        **{name: str(x) if isinstance(x, float) else x for name, x in limits.items()},
        "language": {"id": number, "name": title_of(number, versions)},
    }


def _of_the_result(record: Record) -> Json:
    status, message = {"queued": 1, "running": 2}.get(record.state, 13), ""
    fields: Json = {
        "token": record.token,
        "created_at": timestamp(record.created_at),
        "finished_at": record.finished_at and timestamp(record.finished_at),
    }
    if outcome := record.outcome:
        judgement = outcome.judgement
        verdict, message, tests = judgement["verdict"], judgement["message"], judgement["tests"]
        status = _BY_VERDICT.get(verdict) or _BY_SIGNAL.get(tests[-1]["signal"], 12)
        said = judgement["compile_output"] or message * (verdict == Verdict.CE)
        fields["compile_output"] = said.encode()
        if verdict not in (Verdict.CE, Verdict.JE):
            fields |= _of_the_runs(tests, outcome.outputs[-1])
            message = _message(tests[-1])
    elif record.state == "cancelled":
        message = "it was cancelled"
    return fields | {
        "message": message.encode(),
        "status_id": status,
        "status": {"id": status, "description": STATUSES[status]},
    }


def _of_the_runs(tests: list[Json], output: Output) -> Json:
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
