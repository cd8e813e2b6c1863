"""`judgebox doctor`."""

import textwrap
from dataclasses import asdict

import typer

from judgebox.cli import options


def doctor(json: options.Json = False) -> None:
    """Show what confines and limits runs here, and what would make it stronger."""
    from judgebox.sandbox.diagnosis import diagnose

    diagnosis = diagnose()
    if json:
        from json import dumps

        print(dumps(asdict(diagnosis), indent=2))
    else:
        print(f"In force: isolation {diagnosis.isolation}, limiter {diagnosis.limiter}\n")
        width = max(len(check.name) for check in diagnosis.checks)
        for check in diagnosis.checks:
            lead = f"{'ok' if check.ok else 'no'}  {check.name:<{width}}  "
            print(lead + check.detail)
            if check.fix:
                print(textwrap.indent(f"fix: {check.fix}", " " * len(lead)))
    raise typer.Exit(0 if diagnosis.isolation else 3)
