"""`judgebox serve`."""

import contextlib
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from judgebox.cli.options import SandboxOptions
from judgebox.cli.parameters import Group, Option
from judgebox.cli.serving import StorageOptions, require_extra, setting
from judgebox.errors import InputError
from judgebox.limits import MAX_SECONDS, Limits, ResolvedLimits, resolve_limits
from judgebox.units import parse_duration, parse_size

if TYPE_CHECKING:
    from judgebox.sandbox.runner import Runner
    from judgebox.service.queue import Queue
    from judgebox.service.settings import Settings
    from judgebox.service.vault import Vault


class MaxOptions(Group, panel="The most that a caller may ask for"):
    """The operator's limits."""

    max_cpu_time: Annotated[str, setting("--max-cpu-time", "TIME", "CPU time of a test.")] = "60s"
    max_wall_time: Annotated[
        str | None, setting("--max-wall-time", "TIME", "Elapsed time. Default: 2 x CPU time + 1s.")
    ] = None
    max_memory: Annotated[str, setting("--max-memory", "SIZE", "Resident memory.")] = "2GiB"
    max_output: Annotated[
        str,
        Option(
            "--max-output",
            "--max-output-limit",
            metavar="SIZE",
            help="Size of stdout.",
            envvar="JUDGEBOX_MAX_OUTPUT",
        ),
    ] = "64MiB"
    max_disk: Annotated[str, setting("--max-disk", "SIZE", "Size of files written.")] = "256MiB"
    max_processes: Annotated[int, setting("--max-processes", "N", "Processes and threads.")] = 512
    max_cores: Annotated[
        int | None, setting("--max-cores", "N", "Pin each run to this many. Default: not pinned.")
    ] = None

    def limits(self) -> ResolvedLimits:
        """Return them all."""
        return resolve_limits(
            Limits(**{name.removeprefix("max_"): x for name, x in vars(self).items()})
        )


class ServerOptions(Group, panel="Server"):
    """The rest of the `Settings`."""

    host: Annotated[str, setting("--host", "ADDRESS", "Beyond loopback, it needs a token.")] = (
        "127.0.0.1"
    )
    port: Annotated[int, setting("--port", "PORT", "0 takes a free one.")] = 2358
    token: Annotated[str | None, setting("--token", "SECRET", "What every caller must send.")] = (
        None
    )
    admin_token: Annotated[
        str | None, setting("--admin-token", "SECRET", "Judge0's X-Auth-User. Default: the token.")
    ] = None
    max_body: Annotated[str, setting("--max-body", "SIZE", "Of a request.")] = "32MiB"
    max_batch: Annotated[int, setting("--max-batch", "N", "Submissions in a request.")] = 100
    max_queue: Annotated[int, setting("--max-queue", "N", "Unfinished submissions.")] = 10_000
    keep: Annotated[str, setting("--keep", "TIME", "How long results are kept.")] = "7d"
    drain: Annotated[str, setting("--drain", "TIME", "How long to go on after SIGTERM.")] = "30s"
    worker_wait: Annotated[
        str, setting("--worker-wait", "TIME", "How long submissions wait for a missing worker.")
    ] = "10min"
    callback_host: Annotated[
        list[str] | None, setting("--callback-host", "HOST[:PORT]", "Allow callbacks to this host.")
    ] = None
    preload: Annotated[
        list[str] | None, setting("--preload", "MODULE", "Have warm Python load this.")
    ] = None

    def settings(self, most: ResolvedLimits) -> "Settings":
        """Return the settings. Raises `InputError` for a bad one."""
        from judgebox.judging.warm import check_modules
        from judgebox.service.settings import Settings

        if not 0 <= self.port < 2**16:
            raise InputError(f"--port must be from 0 to 65535, not {self.port}")
        if min(self.max_batch, self.max_queue) < 1:
            raise InputError("--max-batch and --max-queue must be at least 1")
        for token in (self.token, self.admin_token):
            if token is not None and not re.fullmatch(r"[!-~]{1,1000}", token):
                raise InputError("a token is from 1 to 1,000 ASCII characters, with no space")
        for host in self.callback_host or ():
            if not re.fullmatch(r"[\w.:\[\]-]+", host):
                raise InputError(
                    f"--callback-host {host!r} is no host; write it as app or app:8000"
                )
        return Settings(
            host=self.host,
            port=self.port,
            token=self.token,
            admin_token=self.admin_token,
            most=most,
            max_body=parse_size(self.max_body, "--max-body"),
            max_batch=self.max_batch,
            max_queue=self.max_queue,
            keep=parse_duration(self.keep, "--keep"),
            drain=min(parse_duration(self.drain, "--drain", or_zero=True), MAX_SECONDS),
            worker_wait=parse_duration(self.worker_wait, "--worker-wait"),
            callback_hosts=frozenset(host.lower() for host in self.callback_host or ()),
            preload=check_modules(self.preload or ()),
        )


def serve(
    server: ServerOptions,
    most: MaxOptions,
    storage: StorageOptions,
    sandbox: SandboxOptions,
    problems: Annotated[
        str | None, setting("--problems", "DIR", "Store each folder and zip in DIR as a problem.")
    ] = None,
    jobs: Annotated[
        int | None, setting("--jobs", "N", "How many at once. Default: two for each core.")
    ] = None,
    broker: Annotated[
        str | None, setting("--broker", "URL", "Leave the judging to workers on this Redis.")
    ] = None,
) -> None:
    """Judge over HTTP: a native API, Judge0's, SandboxFusion's /run_code, and a web page."""
    require_extra("cluster" if broker else "server")
    from judgebox.service import server as http
    from judgebox.service.telemetry import start_logging
    from judgebox.service.vault import own_default_folder

    settings = server.settings(most.limits())
    start_logging()
    with contextlib.ExitStack() as stack:
        listener = stack.enter_context(http.listen(settings))
        if not (storage.data or storage.database or broker):
            storage.data = stack.enter_context(own_default_folder(listener.getsockname()[1]))
        vault = stack.enter_context(contextlib.closing(storage.vault()))
        if problems:
            vault.problems.put_folder(Path(problems), settings.most)
        if broker:
            from judgebox.cluster.queue import BrokerQueue

            sandbox.require_none_for_workers()
            queue: Queue = BrokerQueue(broker, vault.name, settings.worker_wait)
        else:
            queue = _threads(
                stack.enter_context(sandbox.runner()), sandbox.toolchains(), vault, settings, jobs
            )
        http.serve(listener, settings, vault, queue)


def _threads(
    runner: "Runner",
    toolchains: dict[str, str],
    vault: "Vault",
    settings: "Settings",
    jobs: int | None,
) -> "Queue":
    from judgebox.judging.many import check_jobs
    from judgebox.judging.programs import Builder
    from judgebox.service.judge import installed
    from judgebox.service.queue import Threads

    slots = check_jobs(jobs) * (2 if jobs is None else 1)
    languages = installed(runner, toolchains)
    Builder(runner, toolchains, vault.hidden, None).require_preload(settings.preload)
    return Threads(vault.store, vault.judge(runner, toolchains), languages, slots)
