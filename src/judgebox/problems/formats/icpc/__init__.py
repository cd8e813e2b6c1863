"""The ICPC and Kattis problem package: legacy, 2023-07-draft and 2025-09, with DOMjudge's keys."""

from collections.abc import Collection
from dataclasses import replace
from functools import partial

from judgebox.errors import InputError
from judgebox.files.text import printable
from judgebox.files.tree import Tree
from judgebox.problems.formats.icpc.data import DataReader
from judgebox.problems.formats.icpc.jury import read_jury
from judgebox.problems.formats.icpc.manifest import Manifest, language_of
from judgebox.problems.formats.icpc.names import with_valid_names, without_ignored
from judgebox.problems.formats.icpc.scoring import scoring_of
from judgebox.problems.problem import Group, Problem
from judgebox.problems.programs import HEADERS, program_source, programs_in
from judgebox.problems.rules import Checking, ProgramSource, SubmissionRules

_VALIDATORS = ("output_validator", "output_validators")
_PARTS = (
    *("problem.yaml", "domjudge-problem.ini", ".timelimit", "submissions.json", "data"),
    *(*_VALIDATORS, "graders", "include", "submissions"),
)
_NO_PROGRAMS = (*HEADERS, ".md", ".txt", ".o", ".ctd", ".viva", ".yaml", ".class", ".exe", ".pyc")
_MANIFESTS = {"problem.yaml", "domjudge-problem.ini"}
_SIGNS = {"submissions", "generators", "statement", "problem_statement", ".timelimit", *_VALIDATORS}


def recognises(names: set[str]) -> bool:
    """Any two will do of a manifest, `data` and another of the format's own folders."""
    return sum(not names.isdisjoint(each) for each in (_MANIFESTS, {"data"}, _SIGNS)) >= 2


def is_read(name: str) -> bool:
    """Tell whether a path in a package matters to judging. The format hides those with a dot."""
    top, *rest = name.split("/")
    if top == "generators":
        return rest in ([], ["generators.yaml"])
    return top in _PARTS and not any(part.startswith(".") for part in rest)


def read(tree: Tree, *, raw_input: bool) -> Problem:
    """Return the problem. Its inputs always keep their bytes, as the format says."""
    manifest = Manifest.of(tree)
    files = {name: entry for name, entry in tree.files.items() if is_read(name)}
    files, warnings = without_ignored(files, strict=manifest.is_2025)
    tree = replace(tree, files=files)
    checking = _checking(tree, manifest)
    root = DataReader(tree, manifest, len(checking.checkers) + bool(checking.interactor)).read()
    scoring = scoring_of(root, manifest) if "scoring" in manifest.traits else None
    languages = [language_of(x) for x in manifest.settings.words("languages") if x != "all"]
    included = {
        language_of(name): program_source(
            f"include/{printable(name)}", files, prepare=manifest.fill_bytes
        )
        for name, files in reversed(programs_in(tree.below("include")).items())
    }
    return Problem(
        (scoring or root).tests(),
        manifest.limits(),
        checking=checking,
        scoring=scoring,
        grader=_grader(tree, manifest) if scoring and _needs_grader(scoring) else None,
        submission_rules=SubmissionRules(
            included=included,
            languages=tuple(languages),
            code_size=manifest.code_size(),
            compiling=manifest.compilation_limits(),
        ),
        timing=manifest.timing(),
        warnings=warnings,
        jury=partial(read_jury, tree, manifest),
    )


def _checking(tree: Tree, manifest: Manifest) -> Checking:
    """Find the validators: a legacy package declares them, and a later one just has them."""
    traits = manifest.traits
    checking = Checking(
        limits=manifest.validation_limits(),
        shows_submission=not manifest.is_legacy,
        counts_stderr=manifest.is_2025 and manifest.limits().output is not None,
    )
    special = any(key in manifest.ini for key in ("special_compare", "special_run"))
    declared = special or not traits.isdisjoint({"custom", "interactive", "multi-pass"})
    if not declared and (manifest.is_legacy or "default" in traits):
        return checking
    validators = _programs(tree, _VALIDATORS[0], manifest, whole=True)
    validators = validators or _programs(tree, _VALIDATORS[1], manifest)
    if not validators and (declared or tree.below(_VALIDATORS[0])):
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


def _programs(
    tree: Tree, folder: str, manifest: Manifest, *, whole: bool = False
) -> list[ProgramSource]:
    """Return the programs in a folder. With `whole`, files at its top make it one program."""
    files = with_valid_names(tree.below(folder))
    loose = {name: entry for name, entry in files.items() if "/" not in name}
    sources = {name for name in loose if _is_program(name, loose)}
    if (whole and sources) or not sources.isdisjoint({"build", "run"}):
        return [program_source(folder, files, prepare=manifest.fill_bytes)]
    headers = {name: entry for name, entry in loose.items() if name.endswith(HEADERS)}
    return [
        program_source(
            f"{folder}/{printable(name)}", headers | entries, prepare=manifest.fill_bytes
        )
        for name, entries in programs_in(files).items()
        if name in sources or (name not in loose and any(_is_program(x, ()) for x in entries))
    ]


def _is_program(name: str, beside: Collection[str]) -> bool:
    """Tell a program from a note, a header, a grammar, or a binary beside its source."""
    if name.endswith(_NO_PROGRAMS) or name.upper() in ("README", "LICENSE", "MAKEFILE"):
        return False
    has_source = any(x.startswith(f"{name}.") and _is_program(x, ()) for x in beside)
    return name in ("build", "run") or not has_source


def _needs_grader(group: Group) -> bool:
    inner = (each for each in group.members if isinstance(each, Group))
    return group.rule.grader_arguments is not None or any(map(_needs_grader, inner))


def _grader(tree: Tree, manifest: Manifest) -> ProgramSource:
    graders = _programs(tree, "graders", manifest)
    if len(graders) != 1:
        raise InputError(
            f"{tree.label} asks for custom grading, and has {len(graders)} programs in graders/; "
            "it needs one"
        )
    return graders[0]
