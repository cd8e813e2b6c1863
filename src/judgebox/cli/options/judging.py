"""The flags that say how to judge, which are made from the fields of `JudgeOptions`."""

from optparse import Values
from typing import Any

from judgebox.cli.options.limits import add_limit_options, read_limits
from judgebox.cli.parser import Parser
from judgebox.errors import InputError
from judgebox.judging.options import OPTIONS, TYPES, JudgeOptions, flag_of
from judgebox.languages import catalog
from judgebox.limits import Limits

_KINDS: dict[object, dict[str, str]] = {
    bool: {"action": "store_true"},
    int | None: {"type": "int"},
    float | None: {"type": "float"},
    tuple[str, ...]: {"action": "append"},
    dict[str, Limits] | None: {"action": "append"},
}
"""How a flag is read, by the type of its field. Any other takes one word."""


def add_judging_options(parser: Parser) -> None:
    """Add a flag for each field of `JudgeOptions`, and one for each limit."""
    add_limit_options(parser)
    add = parser.add_option_group("Judging").add_option
    for name, option in OPTIONS.items():
        flag, _, opposite = flag_of(name).partition("/")
        if opposite:
            add(flag, dest=name, action="store_true", help=option.help)
            add(opposite, dest=name, action="store_false", help=f"The opposite of {flag}.")
        elif name != "limits":
            kind: dict[str, Any] = _KINDS.get(TYPES[name], {})
            add(flag, dest=name, metavar=option.metavar, help=option.help, **kind)


def read_judging_options(args: Values) -> JudgeOptions:
    """Return the options that were given."""
    given: dict[str, Any] = {name: getattr(args, name, None) for name in OPTIONS}
    given["limits"] = read_limits(args)
    given["language_limits"] = _parse_language_limits(args.language_limits or []) or None
    return JudgeOptions(**given)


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
