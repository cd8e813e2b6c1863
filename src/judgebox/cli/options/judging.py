"""The options that say how to judge."""

from optparse import Values
from typing import Any, cast

from judgebox.cli.options.limits import add_limit_options, read_limits
from judgebox.cli.parser import Parser
from judgebox.errors import InputError
from judgebox.judging.options import Options
from judgebox.languages import catalog
from judgebox.limits import Limits


def add_judging_options(parser: Parser) -> None:
    """Add an option for each field of `Options`, the limits included."""
    add_limit_options(parser)
    add = parser.add_option_group("Judging").add_option
    switch: dict[str, Any] = {"action": "store_true", "default": False}
    add("--language", metavar="NAME", help="The language. Default: by the file's extension.")
    add("--entry", metavar="NAME", help="The main file or class, if ambiguous.")
    add("--include", action="append", metavar="PATH", help="Add starter files or a jar.")
    add("--all", **switch, help="Continue after a failing test.")
    add("--tolerance", type="float", metavar="X", help="Absolute or relative error in numbers.")
    add("--checker", metavar="FILE", help="The source of an output checker.")
    add("--root", metavar="DIR", help="Let a package's links lead into DIR.")
    add("--raw-input", **switch, help="Keep a BOM, CRLF or UTF-16 in the inputs.")
    add("--warm", action="store_true", help="Fork Python from a started interpreter, as in batch.")
    add("--cold", action="store_false", dest="warm", help="Start Python afresh for each run.")
    add("--preload", action="append", metavar="MODULE", help="Import this in warm Python.")
    add("--time-factors", **switch, help="Multiply the time limits by the language's factor.")
    add(
        "--language-limit",
        action="append",
        dest="language_limits",
        metavar="LANGUAGE:LIMITS",
        help="Limits for one language, as in java:cpu-time=3,memory=1GiB.",
    )


def read_judging_options(args: Values) -> Options:
    """Return the options that were given."""
    given = {name: getattr(args, name, None) for name in Options.__annotations__}
    given["limits"] = read_limits(args)
    given["language_limits"] = _parse_language_limits(args.language_limits or [])
    return cast(Options, {name: value for name, value in given.items() if value is not None})


def _parse_language_limits(texts: list[str]) -> dict[str, Limits]:
    """Read `LANGUAGE:LIMIT=VALUE,...`. A language's entries merge, and the last value wins."""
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
