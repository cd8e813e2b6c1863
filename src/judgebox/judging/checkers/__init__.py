"""How an output is judged: by the built-in comparison, or by a program of some convention."""

from judgebox.judging.checkers.base import Checker
from judgebox.judging.checkers.cms import CmsChecker
from judgebox.judging.checkers.icpc import IcpcChecker
from judgebox.judging.checkers.testlib import TestlibChecker
from judgebox.problems.programs import HEADERS

CHECKERS: dict[str, type[Checker]] = {
    "cms": CmsChecker,
    "testlib": TestlibChecker,
    "icpc": IcpcChecker,
}
"""By the name that `--checker-type` and `Checking.checker_type` have."""


def checker_type_of(files: dict[str, bytes]) -> str:
    """Return the first convention that recognises a checker's source, else ICPC's."""
    source = b"\n".join(data for name, data in files.items() if not name.endswith(HEADERS))
    return next((name for name, kind in CHECKERS.items() if kind.recognises(source)), "icpc")
