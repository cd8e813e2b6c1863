"""Run a command under limits. Files that it names are visible to it, read-only."""

import os
import sys
from dataclasses import replace
from optparse import Values
from typing import TYPE_CHECKING

from judgebox.cli.options.limits import add_limit_options, read_limits
from judgebox.cli.options.sandbox import add_sandbox_options, open_runner, read_toolchains
from judgebox.cli.output.files import check_writable, write_file
from judgebox.cli.parser import Parser
from judgebox.errors import InputError
from judgebox.units import format_duration, format_size

if TYPE_CHECKING:
    from judgebox.results import Run
    from judgebox.sandbox.job import Job


def add_arguments(parser: Parser) -> None:
    parser.add_command_argument()
    add = parser.add_option
    add("--dir", action="append", metavar="PATH[:rw]", help="Share a folder, read-only unless :rw.")
    add("--cwd", metavar="PATH", help="Start in this folder. Default: the work folder.")
    add("--env", action="append", metavar="NAME=VALUE", help="Set an environment variable.")
    add("--collect", action="append", metavar="GLOB", help="Copy files here from the work folder.")
    add("--report", metavar="FILE.json", help="Write the result here.")
    add_limit_options(parser)
    add_sandbox_options(parser)


def main(args: Values) -> int:
    from judgebox.api.command import make_job
    from judgebox.cli.commands.run.stdio import forward_stdio

    job = make_job(
        args.command,
        limits=read_limits(args),
        dirs=args.dir or (),
        env=dict(map(_parse_variable, args.env or ())),
        collect=args.collect or (),
        toolchains=None if args.image else read_toolchains(args),
    )
    job = replace(job, cwd=_start_folder(args.cwd, job))
    if any(map(os.path.isfile, job.command)):
        from judgebox.cli.commands.run.file_arguments import share_file_arguments

        job = share_file_arguments(job)
    if args.report is not None:
        check_writable(os.path.abspath(args.report), "the report")
    if args.collect:
        os.getcwd()  # A deleted folder fails here, and not after the run.
    with forward_stdio() as (streams, stdin), open_runner(args) as runner:
        result = runner.run(replace(job, streams=streams, stdin=stdin))
    if args.report:
        import json

        write_file(args.report, json.dumps(result.to_dict(), indent=2) + "\n", "the report")
    for name, data in result.files.items():
        if data != job.files.get(name):
            _save_collected(name, data)
    print(f"judgebox: {_summary(result)}", file=sys.stderr)
    return 0 if result.status == "ok" else 1


def _parse_variable(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (name and equals):
        raise InputError(f"--env {text!r} is not NAME=VALUE; to pass yours on, write NAME=$NAME")
    return name, value


def _start_folder(cwd: str | None, job: "Job") -> str | None:
    """Resolve `--cwd`: a folder of the host if that is shared, else one in the work folder."""
    if cwd is None:
        return None
    from judgebox.sandbox.filesystem.mount_plan import is_inside

    for share in job.view.shares:
        if is_inside(outside := os.path.abspath(cwd), share.path):
            return outside
    return None if os.path.normpath(cwd) == "." else cwd


def _save_collected(name: str, data: bytes) -> None:
    """Save a file below the current folder. The program chose its name, so follow no link."""
    *folders, leaf = name.split("/")
    flags = os.O_NOFOLLOW | os.O_NONBLOCK
    folder = os.open(".", os.O_PATH)
    try:
        for part in folders:
            if not os.access(part, os.F_OK, dir_fd=folder, follow_symlinks=False):
                os.mkdir(part, dir_fd=folder)
            outer, folder = folder, os.open(part, os.O_DIRECTORY | flags, dir_fd=folder)
            os.close(outer)
        mode = 0o777 if data.startswith((b"\x7fELF", b"#!")) else 0o666
        fd = os.open(leaf, os.O_WRONLY | os.O_CREAT | os.O_TRUNC | flags, mode, dir_fd=folder)
        with open(fd, "wb") as file:
            file.write(data)
    except OSError as error:
        raise InputError(
            f"cannot save the collected file {name!r}: {error.strerror}; "
            "run in a writable folder with no link or other file in its way"
        ) from None
    finally:
        os.close(folder)


def _summary(result: "Run") -> str:
    detail = {"nonzero_exit": f"code {result.exit_code}", "signal": result.signal}.get(
        result.status
    )
    details = ", ".join(filter(None, (detail, result.cause)))
    return (
        f"{result.status}{f' ({details})' if details else ''}, "
        f"cpu {format_duration(result.cpu_time)}, wall {format_duration(result.wall_time)}, "
        f"memory {format_size(result.peak_memory)} [{result.isolation}, {result.limiter}]"
    )
