"""Telling a package by its content, and finding those of a contest."""

import os
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from judgebox.errors import InputError
from judgebox.files.entry import is_junk, label_of, reading
from judgebox.files.text import printable
from judgebox.files.tree import ANYWHERE, LinkScope, Tree, is_tree, open_tree
from judgebox.problems.plain import hidden_paths, read_plain
from judgebox.problems.problem import Problem

MAX_DEPTH = 4

_MANIFESTS = {"problem.yaml", "domjudge-problem.ini"}
_PARTS = {"submissions", "generators", "statement", "problem_statement", "output_validators"}
_PARTS |= {"output_validator", ".timelimit"}

Opener = Callable[[], Problem]


def format_of(names: Collection[str]) -> str | None:
    """Return `icpc` or `polygon` for a folder with these names at its top."""
    tops = set(names)
    if (tops & _MANIFESTS and tops & {"data", *_PARTS}) or ("data" in tops and tops & _PARTS):
        return "icpc"
    return "polygon" if "problem.xml" in tops else None


def reach_of(named: Path, root: Path | None) -> LinkScope:
    """Return where a package's links may lead: the named folder, its repository, and `root`."""
    if root and not root.is_dir():
        raise InputError(f"--root {label_of(root)} is no folder; check the path")
    real = named.resolve()
    repository = next((x for x in (real, *real.parents) if os.path.lexists(x / ".git")), real)
    return LinkScope(
        (real, repository, *([root.resolve()] if root else [])),
        f"{label_of(named)} and its repository; if that is meant, allow a folder with --root",
    )


def read_problem(path: Path, root: Path | None, *, raw_input: bool) -> Problem:
    """Return a package's problem, or else that of a plain folder or zip."""
    tree, kind = open_problem(path, root)
    return _read(tree, kind, raw_input) if kind else read_plain(tree, raw_input=raw_input)


def open_problem(path: Path, root: Path | None) -> tuple[Tree, str | None]:
    """Return the files that a problem is read from, and its format unless it is plain."""
    if not path.is_dir():
        return (tree := open_tree(path)), format_of(_tops(tree))
    if kind := format_of(_listing(path)):
        return _open_package(path, kind, reach_of(path, root)), kind
    return open_tree(path, reach=ANYWHERE), None


def find_packages(path: Path, root: Path | None) -> list[tuple[str, Opener]]:
    """Return the name of each package in a folder or a zip, with what reads it."""
    if not is_tree(path):
        raise InputError(f"{label_of(path)} is neither a folder nor a zip; give a package")
    found = list(_in_folder(path, reach_of(path, root), 0) if path.is_dir() else _in_zip(path))
    if not found:
        raise InputError(
            f"{label_of(path)} holds no package with a problem.yaml or a problem.xml; "
            "for a plain folder of tests, use `judgebox judge`"
        )
    return found


def _in_folder(path: Path, reach: LinkScope, depth: int) -> Iterator[tuple[str, Opener]]:
    names = _listing(path)
    if kind := format_of(names):
        yield printable(Path(os.path.abspath(path)).name), partial(_read_folder, path, kind, reach)
        return
    for child in (path / name for name in names if not (is_junk(name) or name.startswith("."))):
        if child.is_symlink() and not reach.allows(Path(os.path.realpath(child))):
            if child.is_dir() or child.suffix in (".zip", ".kpp"):
                raise InputError(f"{label_of(child)} links outside {reach.refusal}")
        elif child.is_dir() and depth < MAX_DEPTH:
            yield from _in_folder(child, reach, depth + 1)
        elif child.suffix in (".zip", ".kpp") and child.stem not in names and child.is_file():
            try:
                yield from _in_zip(child)
            except InputError as error:
                yield printable(child.stem), partial(_raise, error)


def _in_zip(path: Path) -> Iterator[tuple[str, Opener]]:
    def search(tree: Tree, depth: int) -> Iterator[tuple[str, Opener]]:
        tops = _tops(tree)
        if kind := format_of(tops):
            yield _name_of(tree), partial(_read, tree, kind, False)
            return
        for top in sorted(tops - tree.files.keys()) if depth < MAX_DEPTH else ():
            inner = Tree(f"{tree.label}/{printable(top)}", tree.path, tree.below(top))
            yield from search(inner, depth + 1)

    return search(open_tree(path), 0)


def _raise(error: InputError) -> Problem:
    raise error


def _listing(path: Path) -> list[str]:
    with reading(label_of(path)):
        return sorted(os.listdir(path))


def _tops(tree: Tree) -> set[str]:
    return {name.partition("/")[0] for name in tree.files}


def _name_of(tree: Tree) -> str:
    return os.path.basename(os.path.abspath(tree.label)).removesuffix(".zip").removesuffix(".kpp")


def _read_folder(path: Path, kind: str, reach: LinkScope) -> Problem:
    return _read(_open_package(path, kind, reach), kind, False)


def _open_package(path: Path, kind: str, reach: LinkScope) -> Tree:
    from judgebox.problems import polygon
    from judgebox.problems.icpc import package

    only = package.is_read if kind == "icpc" else polygon.is_read
    return open_tree(path, reach=reach, only=only)


def _read(tree: Tree, kind: str, raw_input: bool) -> Problem:
    from judgebox.problems.icpc.package import read_package
    from judgebox.problems.polygon import PolygonReader

    if kind == "icpc":
        problem = read_package(tree)
    elif "problem.xml" in tree.files:
        problem = PolygonReader(tree, raw_input=raw_input).read()
    else:
        raise InputError(f"{tree.label}/problem.xml is a folder; rename it")
    return replace(problem, name=problem.name or _name_of(tree), paths=hidden_paths(tree))
