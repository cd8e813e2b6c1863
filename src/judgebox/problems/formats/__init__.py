"""The formats of problem packages. A reader is a module with the functions of `Format`.

A folder or a zip that no format recognises is read as plain tests, by `plain`.
"""

from collections.abc import Collection
from typing import Protocol

from judgebox.files.tree import Tree
from judgebox.problems.formats import icpc, polygon
from judgebox.problems.problem import Problem


class Format(Protocol):
    """The reader of one format."""

    def recognises(self, names: set[str]) -> bool:
        """Tell whether a folder with these names at its top is a package of this format."""

    def is_read(self, name: str) -> bool:
        """Tell whether a path in a package can matter to judging. The rest is never listed."""

    def read(self, tree: Tree, *, raw_input: bool) -> Problem:
        """Return the problem. Raises `InputError` for what is missing, or cannot be honoured."""


FORMATS: tuple[Format, ...] = (icpc, polygon)
"""The first that recognises a folder reads it."""


def format_of(names: Collection[str]) -> Format | None:
    """Return the format of a folder with these names at its top, if it is a package."""
    return next((each for each in FORMATS if each.recognises(set(names))), None)
