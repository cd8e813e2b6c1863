"""Judge over HTTP: a native API, Judge0's, SandboxFusion's /run_code, and a web page."""

import re
from functools import partial
from optparse import Values
from typing import TYPE_CHECKING, Any

from judgebox.cli.extras import require_extra
from judgebox.cli.options import add_jobs_option
from judgebox.cli.options.limits import read_limits
from judgebox.cli.options.sandbox import (
    add_sandbox_options,
    open_runner,
    read_toolchains,
    reject_sandbox_options,
)
from judgebox.cli.options.service import add_setting, add_storage_options
from judgebox.cli.parser import Parser
from judgebox.errors import InputError
from judgebox.limits import MAX_SECONDS, resolve_limits
from judgebox.units import parse_duration, parse_size

if TYPE_CHECKING:
    from judgebox.service.settings import Settings


def add_arguments(parser: Parser) -> None:
    add_setting(parser, "--problems", "DIR", "Store each folder and zip in DIR as a problem.")
    add_setting(parser, "--broker", "URL", "Leave the judging to workers on this Redis.")
    add_jobs_option(parser, default="two", envvar="JUDGEBOX_JOBS")

    add = partial(add_setting, parser.add_option_group("Server"))
    add("--host", "ADDRESS", "Listen here. Beyond loopback, it needs a token.", default="127.0.0.1")
    add("--port", "PORT", "Listen on this port; 0 picks a free one.", type="int", default=2358)
    add("--token", "SECRET", "The token that every caller must send.")
    add("--admin-token", "SECRET", "Judge0's X-Auth-User. Default: the token.")
    add("--max-body", "SIZE", "Maximum size of a request.", default="32MiB")
    add("--max-batch", "N", "Maximum submissions in a request.", type="int", default=100)
    add("--max-queue", "N", "Maximum unfinished submissions.", type="int", default=10_000)
    add("--keep", "TIME", "How long results are kept.", default="7d")
    add("--drain", "TIME", "How long judging continues after SIGTERM.", default="30s")
    add("--worker-wait", "TIME", "How long submissions wait for a missing worker.", default="10min")
    add("--callback-host", "HOST[:PORT]", "Allow callbacks to this host.", action="append")
    add("--preload", "MODULE", "Import this in warm Python.", action="append")

    add = partial(add_setting, parser.add_option_group("Maximum limits that a caller may ask for"))
    add("--max-cpu-time", "TIME", "CPU time of a test.", default="60s")
    add("--max-wall-time", "TIME", "Elapsed time. Default: 2 x CPU time + 1s.")
    add("--max-memory", "SIZE", "Resident memory.", default="2GiB")
    add("--max-output --max-output-limit", "SIZE", "Size of stdout.", default="64MiB")
    add("--max-disk", "SIZE", "Size of files written.", default="256MiB")
    add("--max-processes", "N", "Processes and threads.", type="int", default=512)
    add("--max-cores", "N", "Pin each run to this many cores. Default: not pinned.", type="int")

    add_storage_options(parser)
    add_sandbox_options(parser)


def main(args: Values) -> None:
    require_extra("cluster" if args.broker else "server")
    from judgebox.service.server import serve

    settings = _read_settings(args)
    if args.broker:
        from judgebox.cluster.queue import BrokerQueue

        reject_sandbox_options(args)
        serve(settings, partial(BrokerQueue, args.broker))
    else:
        from judgebox.service.workers.queue import LocalQueue

        with open_runner(args) as runner:
            serve(settings, partial(LocalQueue, runner, read_toolchains(args)))


def _read_settings(args: Values) -> "Settings":
    from judgebox.judging.options import JudgeOptions
    from judgebox.service.settings import Settings

    if not 0 <= args.port < 2**16:
        raise InputError(f"--port must be from 0 to 65535, not {args.port}")
    if min(args.max_batch, args.max_queue) < 1:
        raise InputError("--max-batch and --max-queue must be at least 1")
    for token in (args.token, args.admin_token):
        if token is not None and not re.fullmatch(r"[!-~]{1,1000}", token):
            raise InputError("a token is from 1 to 1,000 ASCII characters, with no space")
    for host in args.callback_host or ():
        if not re.fullmatch(r"[\w.:\[\]-]+", host):
            raise InputError(f"--callback-host {host!r} is not a host; write it as app or app:8000")
    values: dict[str, Any] = vars(args) | {
        "max_limits": resolve_limits(read_limits(args, prefix="max_")),
        "max_body": parse_size(args.max_body, "--max-body"),
        "keep": parse_duration(args.keep, "--keep"),
        "drain": min(parse_duration(args.drain, "--drain", or_zero=True), MAX_SECONDS),
        "worker_wait": parse_duration(args.worker_wait, "--worker-wait"),
        "callback_hosts": frozenset(host.lower() for host in args.callback_host or ()),
        "preload": JudgeOptions(preload=args.preload).preload,
    }
    return Settings(**{name: values[name] for name in Settings.__slots__})
