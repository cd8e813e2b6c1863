"""What a Judge0 server says of itself."""

import asyncio
import os
import platform
from importlib.metadata import version

from fastapi import APIRouter, Request, Response

from judgebox.languages import catalog
from judgebox.languages.submission import MAX_SIZE
from judgebox.limits import Limits
from judgebox.service import callbacks
from judgebox.service.http.judge0.forms import MAX_RUNS, TAKE_OPTIONS, ceilings
from judgebox.service.http.judge0.numbers import LANGUAGES, STATUSES, title_of
from judgebox.service.http.judge0.views import PER_PROCESS, limit_fields
from judgebox.service.http.wire import Refusal, desk_of, reply
from judgebox.service.order import Json
from judgebox.units import KiB, MiB

router = APIRouter(tags=["Judge0"])

_ON = (
    "additional_files",
    "batched_submissions",
    "command_line_arguments",
    "compiler_options",
    "wait_result",
)
_OFF = ("enable_network", "maintenance_mode", "redirect_stderr_to_stdout", "use_docs_as_homepage")


@router.get("/about")
async def about() -> Response:
    """`version` is that of the API, by which clients choose their language ids."""
    names = dict.fromkeys(("homepage", "source_code", "maintainer"), "")
    return reply({"version": "1.13.1", **names, "judgebox": version("judgebox")})


@router.get("/languages")
async def languages(request: Request) -> Response:
    """The languages that a worker has."""
    return reply(
        [{"id": x["id"], "name": x["name"]} for x in _languages(request) if not x["is_archived"]]
    )


@router.get("/languages/all")
async def all_languages(request: Request) -> Response:
    """Every language. One that no worker has is archived."""
    return reply(_languages(request))


@router.get("/languages/{number}")
async def language(request: Request, number: int) -> Response:
    """One language."""
    for each in _languages(request):
        if each["id"] == number:
            own = catalog.named(LANGUAGES[number])
            steps = {"compile_cmd": own.compile, "run_cmd": own.run}
            commands = {name: " ".join(step.command) for name, step in steps.items()}
            commands |= {} if own.compile.artifacts else {"compile_cmd": ""}
            source = {"source_file": f"main{own.source_extensions()[0]}"}
            return reply(each | source | {name: text or None for name, text in commands.items()})
    raise Refusal(404, "there is no such language; GET /languages lists them")


def _languages(request: Request) -> list[Json]:
    versions = desk_of(request).queue.languages
    return [
        {"id": number, "name": title_of(number, versions), "is_archived": name not in versions}
        for number, name in LANGUAGES.items()
    ]


@router.get("/statuses")
async def statuses() -> Response:
    """Every status."""
    return reply([{"id": number, "description": text} for number, text in STATUSES.items()])


@router.get("/config_info")
async def config_info(request: Request) -> Response:
    """The defaults and the caps."""
    settings = desk_of(request).settings
    return reply(
        {
            **limit_fields(Limits(), settings.most),
            **{f"max_{name}": figure for name, figure in ceilings(settings.most).items()},
            **{f"enable_{name}": True for name in _ON},
            **{f"allow_{name}": False for name in (*PER_PROCESS, "enable_network")},
            **dict.fromkeys(_OFF, False),
            "allowed_languages_for_compile_options": [catalog.named(x).title for x in TAKE_OPTIONS],
            "enable_callbacks": bool(settings.callback_hosts),
            "callbacks_max_tries": callbacks.TRIES,
            "callbacks_timeout": callbacks.TIMEOUT,
            "enable_submission_delete": bool(settings.admin_token or settings.token),
            "max_cpu_extra_time": 0,
            "max_stack_limit": settings.most.memory // KiB,
            "max_extract_size": MAX_SIZE // KiB,
            "number_of_runs": 1,
            "max_number_of_runs": MAX_RUNS,
            "max_queue_size": settings.max_queue,
            "max_submission_batch_size": settings.max_batch,
            "submission_cache_duration": 0,
        }
    )


@router.get("/system_info")
async def system_info() -> Response:
    """The machine that answers."""
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return reply(
        {
            "Architecture": platform.machine(),
            "CPU(s)": str(os.cpu_count()),
            "Mem": f"{memory // MiB}M",
        }
    )


@router.get("/workers")
async def workers(request: Request) -> Response:
    """How many submissions wait, and how many can be judged at once."""
    desk = desk_of(request)
    backlog, slots = await asyncio.to_thread(desk.store.backlog), desk.queue.slots
    working = min(slots, backlog["running"] + len(desk.unstored))
    size = max(sum(backlog.values()) + len(desk.unstored) - working, 0)
    counts = {"size": size, "available": slots, "idle": slots - working, "working": working}
    return reply([{"queue": "default", **counts, "paused": 0, "failed": 0}])
