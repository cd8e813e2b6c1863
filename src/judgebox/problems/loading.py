"""Loading a problem in whichever format it is, and finding the packages of a contest."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from judgebox.arguments import StrPath
from judgebox.errors import InputError
from judgebox.files.entry import label_of
from judgebox.files.folder import ANYWHERE, LinkScope, names_in
from judgebox.files.text import printable
from judgebox.files.tree import Tree, is_tree, open_tree
from judgebox.problems.cases import read_cases
from judgebox.problems.formats import Format, format_of, plain
from judgebox.problems.problem import Case, Problem

MAX_DEPTH = 4

Opener = Callable[..., Problem]
"""Reads a package that has been found. It takes the keyword `raw_input`."""


def load_problem(
    problem: StrPath | Iterable[Case], *, raw_input: bool = False, root: str | None = None
) -> Problem:
    """Read a package, a folder or a zip of tests, or cases. Raises `InputError` unless it is whole.

    Text in files is cleaned as it is read; `raw_input` keeps the bytes of the inputs. A package's
    links may lead into `root`.
    """
    if not isinstance(problem, str | os.PathLike):
        return read_cases(problem)
    if not os.fspath(problem):
        raise InputError("the path of the tests is empty; give a folder or a zip")
    tree, kind = open_problem(Path(os.fsdecode(problem)), root)
    return _read(tree, kind, raw_input=raw_input) if kind else plain.read(tree, raw_input=raw_input)


def _link_scope(named: Path, root: str | None) -> LinkScope:
    """Return where a package's links may lead: the named folder, its repository, and `root`."""
    if root and not os.path.isdir(root):
        raise InputError(f"--root {label_of(root)} is no folder; check the path")
    real = named.resolve()
    repository = next((x for x in (real, *real.parents) if os.path.lexists(x / ".git")), real)
    return LinkScope(
        (real, repository, *([Path(root).resolve()] if root else [])),
        f"{label_of(named)} and its repository; if that is meant, allow a folder with --root",
    )


def open_problem(path: Path, root: str | None) -> tuple[Tree, Format | None]:
    """Return the files that a problem is read from, and its format unless it is plain."""
    if not path.is_dir():
        return (tree := open_tree(path)), format_of(_tops(tree))
    if kind := format_of(names_in(path, hidden=True)):
        return open_tree(path, reach=_link_scope(path, root), only=kind.is_read), kind
    return open_tree(path, reach=ANYWHERE), None


def find_packages(path: Path, root: str | None) -> list[tuple[str, Opener]]:
    """Return the name of each package in a folder or a zip, with what reads it."""
    if not is_tree(path):
        raise InputError(f"{label_of(path)} is neither a folder nor a zip; give a package")
    found = list(_in_folder(path, _link_scope(path, root), 0) if path.is_dir() else _in_zip(path))
    if not found:
        raise InputError(
            f"{label_of(path)} holds no package with a problem.yaml or a problem.xml; "
            "for a plain folder of tests, use `judgebox judge`"
        )
    return found


def _in_folder(path: Path, links: LinkScope, depth: int) -> Iterator[tuple[str, Opener]]:
    names = names_in(path, hidden=True)
    if kind := format_of(names):
        yield printable(Path(os.path.abspath(path)).name), partial(_read_folder, path, kind, links)
        return
    for child in map(path.joinpath, names_in(path)):
        if child.is_symlink() and not links.allows(Path(os.path.realpath(child))):
            if child.is_dir() or child.suffix in (".zip", ".kpp"):
                raise InputError(f"{label_of(child)} links outside {links.refusal}")
        elif child.is_dir() and depth < MAX_DEPTH:
            yield from _in_folder(child, links, depth + 1)
        elif child.suffix in (".zip", ".kpp") and child.stem not in names and child.is_file():
            try:
                yield from _in_zip(child)
            except InputError as error:
                yield printable(child.stem), partial(_raise, error)


def _in_zip(path: Path) -> Iterator[tuple[str, Opener]]:
    def search(tree: Tree, depth: int) -> Iterator[tuple[str, Opener]]:
        tops = _tops(tree)
        if kind := format_of(tops):
            yield _name_of(tree), partial(_read, tree, kind)
            return
        for top in sorted(tops - tree.files.keys()) if depth < MAX_DEPTH else ():
            inner = Tree(f"{tree.label}/{printable(top)}", tree.path, tree.below(top))
            yield from search(inner, depth + 1)

    return search(open_tree(path), 0)


def _raise(error: InputError, **_: bool) -> Problem:
    raise error


def _tops(tree: Tree) -> set[str]:
    return {name.partition("/")[0] for name in tree.files}


def _name_of(tree: Tree) -> str:
    return os.path.basename(os.path.abspath(tree.label)).removesuffix(".zip").removesuffix(".kpp")


def _read_folder(path: Path, kind: Format, links: LinkScope, *, raw_input: bool) -> Problem:
    return _read(open_tree(path, reach=links, only=kind.is_read), kind, raw_input=raw_input)


def _read(tree: Tree, kind: Format, *, raw_input: bool) -> Problem:
    problem = kind.read(tree, raw_input=raw_input)
    return replace(problem, name=problem.name or _name_of(tree), paths=plain.hidden_paths(tree))
