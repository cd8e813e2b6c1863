"""Show what confines and limits runs here, and what would make it stronger."""

import json
import textwrap
from dataclasses import asdict
from optparse import Values

from judgebox.cli.options import add_json_option
from judgebox.cli.parser import Parser


def add_arguments(parser: Parser) -> None:
    add_json_option(parser)


def main(args: Values) -> int:
    from judgebox.sandbox.diagnosis import diagnose

    diagnosis = diagnose()
    if args.json:
        print(json.dumps(asdict(diagnosis), indent=2))
    else:
        print(f"In force: isolation {diagnosis.isolation}, limiter {diagnosis.limiter}\n")
        width = max(len(check.name) for check in diagnosis.checks)
        for check in diagnosis.checks:
            prefix = f"{'ok' if check.ok else 'no'}  {check.name:<{width}}  "
            print(prefix + check.detail)
            if check.fix:
                print(textwrap.indent(f"fix: {check.fix}", " " * len(prefix)))
    return 0 if diagnosis.isolation else 3
