"""`judgebox run`."""

import os
import sys
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

from judgebox.cli.options import LimitOptions, SandboxOptions
from judgebox.cli.parameters import Option, Rest
from judgebox.errors import InputError

if TYPE_CHECKING:
    from judgebox.results import Run
    from judgebox.sandbox.job import Job


def run(
    command: Annotated[list[str], Rest("COMMAND...")],
    limits: LimitOptions,
    sandbox: SandboxOptions,
    dirs: Annotated[
        list[str] | None,
        Option("--dir", metavar="PATH[:rw]", help="Show a folder, read-only unless :rw."),
    ] = None,
    cwd: Annotated[
        str | None, Option("--cwd", metavar="PATH", help="Start here. Default: the work folder.")
    ] = None,
    env: Annotated[
        list[str] | None, Option("--env", metavar="NAME=VALUE", help="Set a variable.")
    ] = None,
    collect: Annotated[
        list[str] | None,
        Option("--collect", metavar="GLOB", help="Copy files from the work folder to this one."),
    ] = None,
    report: Annotated[
        str | None, Option("--report", metavar="FILE.json", help="Write the result here.")
    ] = None,
) -> None:
    """Run a command under limits. Files that it names are visible to it, read-only."""
    from judgebox.api.command import make_job
    from judgebox.cli.pumps import passed_through

    job = make_job(
        command,
        limits=limits.limits(),
        dirs=dirs or (),
        env=dict(map(_variable, env or ())),
        collect=collect or (),
        toolchains=None if sandbox.image else sandbox.toolchains(),
    )
    job = replace(job, cwd=_start_folder(cwd, job))
    if any(map(os.path.isfile, job.command)):
        from judgebox.cli.named import with_named_files

        job = with_named_files(job)
    if report is not None:
        _check_report(report)
    if collect:
        os.getcwd()  # A deleted folder fails here, and not after the run.
    with passed_through() as (streams, stdin), sandbox.runner() as runner:
        result = runner.run(replace(job, streams=streams, stdin=stdin))
    if report:
        import json

        _save(report, json.dumps(result.to_dict(), indent=2).encode() + b"\n")
    for name, data in result.files.items():
        if data != job.files.get(name):
            _save_collected(name, data)
    print(f"judgebox: {_summary(result)}", file=sys.stderr)
    sys.exit(0 if result.status == "ok" else 1)


def _variable(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (name and equals):
        raise InputError(f"--env {text!r} is not NAME=VALUE; to pass yours on, write NAME=$NAME")
    return name, value


def _start_folder(cwd: str | None, job: "Job") -> str | None:
    """A relative path is the caller's own folder if that is shared, else in the work folder."""
    if cwd is None:
        return None
    from judgebox.sandbox.filesystem.mount_plan import is_inside

    for share in job.view.shares:
        if is_inside(outside := os.path.abspath(cwd), share.path):
            return outside
    return None if os.path.normpath(cwd) == "." else cwd


def _check_report(path: str) -> None:
    path = os.path.abspath(path)
    written = path if os.path.exists(path) else os.path.dirname(path)
    if os.path.isdir(path) or not os.access(written, os.W_OK):
        raise InputError(f"cannot write the report {path!r}; name a file in a writable folder")


def _save(path: str, data: bytes) -> None:
    try:
        with open(path, "wb") as file:
            file.write(data)
    except OSError as error:
        raise InputError(f"cannot write {path!r}: {error.strerror}") from None


def _save_collected(name: str, data: bytes) -> None:
    """Write below the current folder through no link: the program chose the name."""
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
    from judgebox.units import format_duration, format_size

    detail = {"nonzero_exit": f"code {result.exit_code}", "signal": result.signal}.get(
        result.status
    )
    details = ", ".join(filter(None, (detail, result.cause)))
    return (
        f"{result.status}{f' ({details})' if details else ''}, "
        f"cpu {format_duration(result.cpu_time)}, wall {format_duration(result.wall_time)}, "
        f"memory {format_size(result.peak_memory)} [{result.isolation}, {result.limiter}]"
    )
