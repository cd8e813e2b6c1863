"""The options that several commands share. Each is declared here alone."""

import os
from contextlib import closing
from typing import TYPE_CHECKING, Annotated, Any, cast

from judgebox.cli.parameters import Group, Option
from judgebox.errors import InputError
from judgebox.languages import catalog
from judgebox.languages.overrides import overrides_from_environment, parse_overrides
from judgebox.limits import Limits

if TYPE_CHECKING:
    from judgebox.judging.options import Options
    from judgebox.sandbox.runner import Runner

Jobs = Annotated[
    int | None, Option("--jobs", metavar="N", help="How many at once. Default: one for each core.")
]
Json = Annotated[bool, Option("--json", help="Print one JSON document and nothing else.")]


class LimitOptions(Group, panel="Limits"):
    """The arguments of `Limits`, under the same names."""

    cpu_time: Annotated[
        str | None,
        Option("-t", "--cpu-time", metavar="TIME", help="CPU time, as in 2 or 500ms. Default: 5s."),
    ] = None
    wall_time: Annotated[
        str | None,
        Option("--wall-time", metavar="TIME", help="Elapsed time. Default: 2 x CPU time + 1s."),
    ] = None
    memory: Annotated[
        str | None,
        Option("-m", "--memory", metavar="SIZE", help="Resident memory. Default: 512MiB."),
    ] = None
    output: Annotated[
        str | None, Option("--output-limit", metavar="SIZE", help="Size of stdout. Default: 64MiB.")
    ] = None
    disk: Annotated[
        str | None, Option("--disk", metavar="SIZE", help="Size of files written. Default: 64MiB.")
    ] = None
    processes: Annotated[
        int | None, Option("--processes", metavar="N", help="Processes and threads. Default: 256.")
    ] = None
    cores: Annotated[
        int | None,
        Option("--cores", metavar="N", help="Pin to this many cores. Default: not pinned."),
    ] = None

    def limits(self) -> Limits:
        """Return the limits that were stated."""
        return Limits(**vars(self))


class JudgingOptions(Group, panel="Judging"):
    """The judge's `Options`, under the same names."""

    language: Annotated[
        str | None, Option("--language", metavar="NAME", help="Default: told by the extension.")
    ] = None
    entry: Annotated[
        str | None, Option("--entry", metavar="NAME", help="The main file or class, if ambiguous.")
    ] = None
    include: Annotated[
        list[str] | None, Option("--include", metavar="PATH", help="Add starter files or a jar.")
    ] = None
    all: Annotated[bool, Option("--all", help="Go on after a failing test.")] = False
    tolerance: Annotated[
        float | None,
        Option("--tolerance", metavar="X", help="Absolute or relative error in numbers."),
    ] = None
    checker: Annotated[
        str | None, Option("--checker", metavar="FILE", help="The source of an output checker.")
    ] = None
    root: Annotated[
        str | None, Option("--root", metavar="DIR", help="Let a package's links lead into DIR.")
    ] = None
    raw_input: Annotated[
        bool, Option("--raw-input", help="Keep a BOM, CRLF or UTF-16 in the inputs.")
    ] = False
    warm: Annotated[
        bool | None,
        Option(
            "--warm/--cold", help="Fork Python runs from a started interpreter. Default: in batch."
        ),
    ] = None
    preload: Annotated[
        list[str] | None,
        Option("--preload", metavar="MODULE", help="Have that interpreter load this."),
    ] = None
    time_factors: Annotated[
        bool, Option("--time-factors", help="Multiply the time limits by the language's factor.")
    ] = False
    language_limits: Annotated[
        list[str] | None,
        Option(
            "--language-limit",
            metavar="LANGUAGE:LIMITS",
            help="Limits for one language, as in java:cpu-time=3,memory=1GiB.",
        ),
    ] = None

    def options(self, limits: LimitOptions) -> "Options":
        """Return how to judge."""
        given = {name: value for name, value in vars(self).items() if value is not None}
        given["limits"] = limits.limits()
        given["language_limits"] = _parse_language_limits(self.language_limits or [])
        return cast("Options", given)


class SandboxOptions(Group, panel="Sandbox"):
    """The settings of a `Sandbox`."""

    isolation: Annotated[
        str,
        Option(
            "--isolation",
            metavar="NAME",
            help="What confines a run: auto, namespaces, bwrap, landlock or none.",
            envvar="JUDGEBOX_ISOLATION",
        ),
    ] = "auto"
    limiter: Annotated[
        str,
        Option(
            "--limiter",
            metavar="NAME",
            help="What caps and measures a run: auto, cgroup2, cgroup1 or poll.",
            envvar="JUDGEBOX_LIMITER",
        ),
    ] = "auto"
    cap_address_space: Annotated[
        bool,
        Option(
            "--cap-address-space",
            help="Under poll, also refuse address space beyond the memory limit and a grace.",
            envvar="JUDGEBOX_CAP_ADDRESS_SPACE",
        ),
    ] = False
    toolchain: Annotated[
        list[str] | None,
        Option(
            "--toolchain",
            metavar="LANGUAGE=PATH",
            help="Use this executable or prefix, not the one on PATH. Also JUDGEBOX_TOOLCHAIN.",
        ),
    ] = None
    image: Annotated[
        str,
        Option(
            "--image",
            metavar="NAME",
            help="Use this container image, or `docker save` archive, as the root.",
            envvar="JUDGEBOX_IMAGE",
        ),
    ] = ""

    def runner(self) -> "closing[Runner]":
        """Return a runner for a `with` block."""
        from judgebox.api.command import make_runner

        return closing(
            make_runner(self.isolation, self.limiter, self.cap_address_space, self.image or None)
        )

    def require_none_for_workers(self) -> None:
        """Raise `InputError` for an option that would be expected to reach the workers."""
        for name, usual in vars(SandboxOptions({})).items():
            if getattr(self, name) != usual and f"JUDGEBOX_{name.upper()}" not in os.environ:
                flag = f"--{name.replace('_', '-')}"
                raise InputError(f"with --broker the sandbox is the workers'; give {flag} to them")

    def toolchains(self) -> dict[str, str]:
        """Return the overrides in JUDGEBOX_TOOLCHAIN, with those of `--toolchain` on top."""
        return overrides_from_environment() | parse_overrides(self.toolchain or ())


def _parse_language_limits(texts: list[str]) -> dict[str, Limits]:
    """Read `LANGUAGE:LIMIT=VALUE,...`. Those for one language add up, and the last value holds."""
    stated: dict[str, dict[str, Any]] = {}
    for text in texts:
        language, _, pairs = text.partition(":")
        try:
            limits = dict(map(_parse_limit, pairs.split(",")))
            Limits(**limits)
            stated.setdefault(catalog.named(language.strip()).name, {}).update(limits)
        except InputError as error:
            raise InputError(f"--language-limit {text!r}: {error}") from None
    return {language: Limits(**limits) for language, limits in stated.items()}


def _parse_limit(pair: str) -> tuple[str, Any]:
    key, equals, value = map(str.strip, pair.partition("="))
    name = key.replace("-", "_").removesuffix("_limit")
    if not equals:
        raise InputError("write it as in java:cpu-time=3,memory=1GiB")
    if name not in Limits.__slots__:
        names = ", ".join(Limits.__slots__).replace("_", "-")
        raise InputError(f"there is no limit {key!r}; choose from {names}")
    is_count = name in ("processes", "cores") and value.isdecimal() and len(value) < 20
    return name, int(value) if is_count else value
