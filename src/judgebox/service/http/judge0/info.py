"""Judge0's informational routes: languages, statuses, configuration and workers."""

import asyncio
import os
import platform
from importlib.metadata import version

from fastapi import APIRouter, HTTPException, Request, Response

from judgebox.languages import catalog
from judgebox.languages.submission import MAX_SIZE
from judgebox.limits import Limits
from judgebox.service.http.judge0 import callbacks
from judgebox.service.http.judge0.forms import MAX_RUNS, TAKE_OPTIONS, field_maximums
from judgebox.service.http.judge0.ids import LANGUAGES, STATUSES, VARIANTS, title_of
from judgebox.service.http.judge0.views import PER_PROCESS, limit_fields
from judgebox.service.http.requests import get_dispatcher
from judgebox.service.http.responses import json_response
from judgebox.service.job import Json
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
    """The versions. `version` is that of the API, by which clients choose their language ids."""
    names = dict.fromkeys(("homepage", "source_code", "maintainer"), "")
    return json_response({"version": "1.13.1", **names, "judgebox": version("judgebox")})


@router.get("/languages")
async def languages(request: Request) -> Response:
    """The languages that a worker has."""
    available = (each for each in _languages(request) if not each["is_archived"])
    return json_response([{"id": each["id"], "name": each["name"]} for each in available])


@router.get("/languages/all")
async def all_languages(request: Request) -> Response:
    """Every language. One that no worker has is archived."""
    return json_response(_languages(request))


@router.get("/languages/{number}")
async def language(request: Request, number: int) -> Response:
    """One language."""
    for each in _languages(request):
        if each["id"] == number:
            own = VARIANTS[number].apply(catalog.named(LANGUAGES[number]))
            each["source_file"] = VARIANTS[number].source_name
            each["compile_cmd"] = " ".join(own.compile.command) if own.compile.artifacts else None
            return json_response(each | {"run_cmd": " ".join(own.run.command)})
    raise HTTPException(404, "there is no such language; GET /languages lists them")


def _languages(request: Request) -> list[Json]:
    versions = get_dispatcher(request).queue.languages
    return [
        {"id": number, "name": title_of(number, versions), "is_archived": name not in versions}
        for number, name in LANGUAGES.items()
    ]


@router.get("/statuses")
async def statuses() -> Response:
    """Every status."""
    return json_response([{"id": number, "description": text} for number, text in STATUSES.items()])


@router.get("/config_info")
async def config_info(request: Request) -> Response:
    """The defaults and the caps."""
    settings = get_dispatcher(request).settings
    return json_response(
        {
            **limit_fields(Limits(), settings.max_limits),
            **{f"max_{name}": value for name, value in field_maximums(settings.max_limits).items()},
            **{f"enable_{name}": True for name in _ON},
            **{f"allow_{name}": False for name in (*PER_PROCESS, "enable_network")},
            **dict.fromkeys(_OFF, False),
            "allowed_languages_for_compile_options": [catalog.named(x).title for x in TAKE_OPTIONS],
            "enable_callbacks": bool(settings.callback_hosts),
            "callbacks_max_tries": callbacks.MAX_TRIES,
            "callbacks_timeout": callbacks.TIMEOUT,
            "enable_submission_delete": bool(settings.admin_token or settings.token),
            "max_cpu_extra_time": 0,
            "max_stack_limit": settings.max_limits.memory // KiB,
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
    """The server's machine."""
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    machine = {"Architecture": platform.machine(), "CPU(s)": str(os.cpu_count())}
    return json_response(machine | {"Mem": f"{memory // MiB}M"})


@router.get("/workers")
async def workers(request: Request) -> Response:
    """How many submissions wait, and how many can be judged at once."""
    dispatcher = get_dispatcher(request)
    backlog, slots = await asyncio.to_thread(dispatcher.store.backlog), dispatcher.queue.slots
    working = min(slots, backlog["running"] + len(dispatcher.unstored))
    size = max(sum(backlog.values()) + len(dispatcher.unstored) - working, 0)
    counts = {"size": size, "available": slots, "idle": slots - working, "working": working}
    return json_response([{"queue": "default", **counts, "paused": 0, "failed": 0}])
