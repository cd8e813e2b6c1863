"""The options that choose the sandbox and the toolchains."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from optparse import Values
from typing import TYPE_CHECKING

from judgebox.cli.parser import Parser
from judgebox.errors import InputError
from judgebox.languages.overrides import overrides_from_environment, parse_overrides

if TYPE_CHECKING:
    from judgebox.judging.programs.builder import ProgramBuilder
    from judgebox.sandbox.runner import Runner


def add_sandbox_options(parser: Parser) -> None:
    """Add the settings of a `Sandbox`."""
    add = parser.add_option_group("Sandbox").add_option
    help = "What confines a run: auto, namespaces, bwrap, landlock or none."
    add("--isolation", metavar="NAME", default="auto", envvar="JUDGEBOX_ISOLATION", help=help)
    help = "What limits and measures a run: auto, cgroup2, cgroup1 or poll."
    add("--limiter", metavar="NAME", default="auto", envvar="JUDGEBOX_LIMITER", help=help)
    help = "With the poll limiter, also cap the address space, a little above the memory limit."
    add("--cap-address-space", action="store_true", envvar="JUDGEBOX_CAP_ADDRESS_SPACE", help=help)
    help = "Use this executable or prefix, not the one on PATH. Adds to JUDGEBOX_TOOLCHAIN."
    add("--toolchain", action="append", metavar="LANGUAGE=PATH", help=help)
    help = "Use this container image, or `docker save` archive, as the root."
    add("--image", metavar="NAME", envvar="JUDGEBOX_IMAGE", help=help)


def open_runner(args: Values) -> "closing[Runner]":
    """Return the runner that the options describe, for a `with` block."""
    from judgebox.api.command import make_runner

    return closing(
        make_runner(args.isolation, args.limiter, bool(args.cap_address_space), args.image or None)
    )


@contextmanager
def open_builder(args: Values) -> "Iterator[ProgramBuilder]":
    """Yield what builds and runs programs on the sandbox and the toolchains of the options."""
    from judgebox.judging.programs.builder import ProgramBuilder

    toolchains = read_toolchains(args)
    with open_runner(args) as runner:
        yield ProgramBuilder(runner, toolchains)


def read_toolchains(args: Values) -> dict[str, str]:
    """Return the overrides in JUDGEBOX_TOOLCHAIN, with those of `--toolchain` on top."""
    return overrides_from_environment() | parse_overrides(args.toolchain or ())


def reject_sandbox_options(args: Values) -> None:
    """Raise `InputError` for a sandbox flag beside `--broker`: it would not reach the workers."""
    for name in ("isolation", "limiter", "cap_address_space", "toolchain", "image"):
        is_default = getattr(args, name) in (None, "", "auto")
        if not is_default and f"JUDGEBOX_{name.upper()}" not in os.environ:
            flag = f"--{name.replace('_', '-')}"
            raise InputError(f"with --broker the sandbox is the workers'; give {flag} to them")
