"""List the languages, and the toolchains found for them."""

import json
from optparse import Values
from typing import TYPE_CHECKING, Any

from judgebox.cli.options import add_json_option
from judgebox.cli.options.sandbox import add_sandbox_options, open_builder
from judgebox.cli.parser import Parser
from judgebox.errors import HostError
from judgebox.languages import catalog

if TYPE_CHECKING:
    from judgebox.judging.programs.builder import ProgramBuilder
    from judgebox.languages.definition import Language


def add_arguments(parser: Parser) -> None:
    parser.add_option("--test", action="store_true", help="Judge a small program in each language.")
    add_json_option(parser)
    add_sandbox_options(parser)


def main(args: Values) -> int:
    with open_builder(args) as builder:
        rows = [_describe(builder, each, args.test) for each in catalog.languages().values()]
    if args.json:
        print(json.dumps(rows, indent=2))
    else:
        _print_table(rows)
    return 3 if any(row.get("self_test") is False for row in rows) else 0


def _describe(builder: "ProgramBuilder", language: "Language", test: bool) -> dict[str, Any]:
    try:
        toolchain = builder.executor(language).toolchain
        version, detail = toolchain.version, next(iter(toolchain.tools.values()))
    except HostError as error:
        version, detail = None, str(error)
    row: dict[str, Any] = {
        "name": language.name,
        "available": version is not None,
        "version": version,
        "extensions": language.extensions,
        "detail": detail,
    }
    if test:
        from judgebox.judging.selftest import self_test

        fault = self_test(builder, language.name) if row["available"] else None
        row.update(self_test=fault is None if row["available"] else None, detail=fault or detail)
    return row


def _print_table(rows: list[dict[str, Any]]) -> None:
    outcomes = {True: "self-test passed: ", False: "self-test FAILED: ", None: ""}
    table = [
        (
            row["name"],
            row["version"] or "missing",
            " ".join(row["extensions"]),
            outcomes[row.get("self_test")] + row["detail"],
        )
        for row in rows
    ]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for cells in table:
        print("  ".join(map(str.ljust, cells, widths)).rstrip())
