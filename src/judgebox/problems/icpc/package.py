"""Reading a whole package."""

from dataclasses import replace
from functools import partial

from judgebox.errors import InputError
from judgebox.files.text import printable
from judgebox.files.tree import Tree
from judgebox.problems.icpc.data import DataReader
from judgebox.problems.icpc.jury import read_jury
from judgebox.problems.icpc.manifest import Manifest, language_of
from judgebox.problems.icpc.scoring import scoring_of
from judgebox.problems.problem import Group, Problem
from judgebox.problems.programs import HEADERS, code_of, programs_in
from judgebox.problems.rules import Checking, Code, Terms

_VALIDATORS = ("output_validator", "output_validators")
_PARTS = (
    *("problem.yaml", "domjudge-problem.ini", ".timelimit", "submissions.json", "data"),
    *(*_VALIDATORS, "graders", "include", "submissions"),
)
_NO_PROGRAMS = (*HEADERS, ".md", ".txt", ".o")


def is_read(name: str) -> bool:
    """Tell whether a path in a package matters to judging. The format hides those with a dot."""
    top, *rest = name.split("/")
    if top == "generators":
        return rest in ([], ["generators.yaml"])
    return top in _PARTS and not any(part.startswith(".") for part in rest)


def read_package(tree: Tree) -> Problem:
    """Return the problem. Raises `InputError`, which names the file, unless it is complete."""
    tree = replace(tree, files={name: x for name, x in tree.files.items() if is_read(name)})
    manifest = Manifest.of(tree)
    checking = _checking(tree, manifest)
    root = DataReader(tree, manifest, len(checking.checkers) + bool(checking.interactor)).read()
    scoring = scoring_of(root, manifest) if "scoring" in manifest.traits else None
    languages = [language_of(x) for x in manifest.settings.words("languages") if x != "all"]
    included = {
        language_of(name): code_of(f"include/{printable(name)}", files, prepare=manifest.fill_bytes)
        for name, files in reversed(programs_in(tree.below("include")).items())
    }
    return Problem(
        (scoring or root).tests(),
        manifest.limits(),
        checking=checking,
        scoring=scoring,
        grader=_grader(tree, manifest) if scoring and _needs_grader(scoring) else None,
        terms=Terms(
            included=included,
            languages=tuple(languages),
            code_size=manifest.code_size(),
            compiling=manifest.compilation_limits(),
        ),
        timing=manifest.timing(),
        jury=partial(read_jury, tree, manifest),
    )


def _checking(tree: Tree, manifest: Manifest) -> Checking:
    """A legacy package says whether it has a validator. A later one has the folder, or has not."""
    traits, checking = manifest.traits, Checking(limits=manifest.validation_limits())
    special = any(key in manifest.ini for key in ("special_compare", "special_run"))
    declared = special or not traits.isdisjoint({"custom", "interactive", "multi-pass"})
    if not declared and (manifest.is_legacy or "default" in traits):
        return checking
    validators = _programs(tree, _VALIDATORS[0], manifest, whole=True)
    validators = validators or _programs(tree, _VALIDATORS[1], manifest)
    if declared and not validators:
        folder = _VALIDATORS[manifest.is_legacy]
        raise InputError(
            f"{tree.label} is incomplete: it needs a custom validator, and has none in {folder}/; "
            "restore it"
        )
    checking = replace(checking, passes=manifest.passes())
    if "interactive" not in traits and "special_run" not in manifest.ini:
        return replace(checking, checkers=tuple(validators))
    if len(validators) > 1:
        raise InputError(f"{tree.label} is interactive and has several validators; keep one")
    return replace(checking, interactor=validators[0])


def _programs(tree: Tree, folder: str, manifest: Manifest, *, whole: bool = False) -> list[Code]:
    """Return the programs in a folder. With `whole`, files at its top make it one program."""
    files = tree.below(folder)
    loose = {name: entry for name, entry in files.items() if "/" not in name}
    if loose and (whole or not loose.keys().isdisjoint({"build", "run"})):
        return [code_of(folder, files, prepare=manifest.fill_bytes)]
    headers = {name: entry for name, entry in loose.items() if name.endswith(HEADERS)}
    return [
        code_of(f"{folder}/{printable(name)}", headers | entries, prepare=manifest.fill_bytes)
        for name, entries in programs_in(files).items()
        if not (name in loose and (name.endswith(_NO_PROGRAMS) or name.upper() == "README"))
    ]


def _needs_grader(group: Group) -> bool:
    inner = (each for each in group.members if isinstance(each, Group))
    return group.rule.grader_arguments is not None or any(map(_needs_grader, inner))


def _grader(tree: Tree, manifest: Manifest) -> Code:
    graders = _programs(tree, "graders", manifest)
    if len(graders) != 1:
        raise InputError(
            f"{tree.label} asks for custom grading, and has {len(graders)} programs in graders/; "
            "it needs one"
        )
    return graders[0]
