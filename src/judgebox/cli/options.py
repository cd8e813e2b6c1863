"""The options that several commands share."""

from collections.abc import Iterable
from typing import Annotated

from judgebox.cli.parameters import Option
from judgebox.languages.overrides import overrides_from_environment, parse_overrides


def _limit(*flags: str, metavar: str, help: str) -> Option:
    return Option(*flags, metavar=metavar, help=help, panel="Limits")


def _host(flag: str, *, metavar: str, help: str, envvar: str | None = None) -> Option:
    return Option(flag, metavar=metavar, help=help, envvar=envvar, panel="Sandbox")


CpuTime = Annotated[
    str | None,
    _limit("-t", "--cpu-time", metavar="TIME", help="CPU time, as in 2 or 500ms. Default: 5s."),
]
WallTime = Annotated[
    str | None,
    _limit("--wall-time", metavar="TIME", help="Elapsed time. Default: twice the CPU time + 1s."),
]
Memory = Annotated[
    str | None,
    _limit("-m", "--memory", metavar="SIZE", help="Resident memory. Default: 512MiB."),
]
Output = Annotated[
    str | None, _limit("--output-limit", metavar="SIZE", help="Size of stdout. Default: 64MiB.")
]
Disk = Annotated[
    str | None, _limit("--disk", metavar="SIZE", help="Size of files written. Default: 64MiB.")
]
Processes = Annotated[
    int | None, _limit("--processes", metavar="N", help="Processes and threads. Default: 256.")
]
Cores = Annotated[
    int | None, _limit("--cores", metavar="N", help="Pin to this many cores. Default: not pinned.")
]
Isolation = Annotated[
    str,
    _host(
        "--isolation",
        metavar="NAME",
        help="What confines a run: auto, namespaces or none.",
        envvar="JUDGEBOX_ISOLATION",
    ),
]
Limiter = Annotated[
    str,
    _host(
        "--limiter",
        metavar="NAME",
        help="What caps and measures a run: auto, cgroup2, cgroup1 or poll.",
        envvar="JUDGEBOX_LIMITER",
    ),
]
Toolchain = Annotated[
    list[str] | None,
    _host(
        "--toolchain",
        metavar="LANGUAGE=PATH",
        help="Use this executable or prefix, not the one on PATH. Also JUDGEBOX_TOOLCHAIN.",
    ),
]
Json = Annotated[bool, Option("--json", help="Print one JSON document and nothing else.")]


def parse_toolchains(values: Iterable[str] | None) -> dict[str, str]:
    """Return the overrides in JUDGEBOX_TOOLCHAIN, with those of `--toolchain` on top."""
    return overrides_from_environment() | parse_overrides(values or ())
