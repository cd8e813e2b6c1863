"""Applying a caller's options and an operator's maximum limits to a problem."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from judgebox.errors import InputError
from judgebox.judging.checkers import checker_type_of
from judgebox.judging.options import JudgeOptions, by_language, flag_of
from judgebox.languages.definition import Language
from judgebox.limits import MAX_SECONDS, Limits, ResolvedLimits, capped, resolve_limits
from judgebox.problems.comparison import Comparison
from judgebox.problems.problem import Problem, Test
from judgebox.problems.programs import source_with_headers
from judgebox.problems.rules import NO_LIMITS, Checking, ProgramSource

_DEFAULT_TIME = Limits(cpu_time=resolve_limits().cpu_time)


def apply_options(
    problem: Problem, options: JudgeOptions, max_limits: ResolvedLimits | None = None
) -> Problem:
    """Return the problem as it is to be judged. Raises `InputError` for options that clash."""
    if max_limits:
        problem = _within_maximum(problem, max_limits)
    if options.checker is not None:
        problem = replace(problem, checking=_own_checking(problem, options, max_limits))
    elif options.checker_type:
        raise InputError("--checker-type says how --checker is called; give both, or neither")
    if files := _stated(options, "input_file", "output_file"):
        if problem.checking.interactor:
            raise InputError(f"this problem is interactive; leave out {flag_of(min(files))}")
        problem = replace(problem, checking=replace(problem.checking, **files))
    if comparing := _stated(options, "tolerance", "compare", "ignore_case"):
        if problem.checking.checkers or problem.checking.interactor:
            flag = flag_of(min(comparing))
            raise InputError(f"a checker decides on this problem's outputs; leave out {flag}")
        problem = _with_tests(problem, lambda x: replace(x, comparison=_comparison(x, options)))
    return problem


def _stated(options: JudgeOptions, *names: str) -> dict[str, Any]:
    values = ((name, getattr(options, name)) for name in names)
    return {name: value for name, value in values if value is not None and value is not False}


def _comparison(test: Test, options: JudgeOptions) -> Comparison:
    """Return the test's comparison with the caller's changes. `exact` keeps nothing of it."""
    how = Comparison() if options.compare == "exact" else test.comparison
    spacing: Any = options.compare or how.spacing
    how = how._replace(spacing=spacing, ignores_case=how.ignores_case or options.ignore_case)
    return how.within(options.tolerance)


def limits_for(
    language: Language,
    problem: Problem,
    options: JudgeOptions,
    max_limits: ResolvedLimits | None = None,
) -> ResolvedLimits:
    """Return the limits of each test. A time stated for the language is never multiplied."""
    factor = language.time_factor if options.time_factors else 1
    return resolve_limits(
        (options.language_limits or {}).get(language.name),
        _multiplied(options.limits, factor),
        by_language(problem.language_limits, "the problem's limits").get(language.name),
        _multiplied(problem.limits, factor),
        _multiplied(_DEFAULT_TIME, factor),
        maximum=max_limits,
    )


def _multiplied(limits: Limits, factor: float) -> Limits:
    if factor == 1:
        return limits
    cpu_time, wall_time = (
        seconds and min(float(f"{seconds * factor:.12g}"), MAX_SECONDS)
        for seconds in (limits.cpu_time, limits.wall_time)
    )
    return replace(limits, cpu_time=cpu_time, wall_time=wall_time)


def _own_checking(
    problem: Problem, options: JudgeOptions, max_limits: ResolvedLimits | None
) -> Checking:
    checking, checker = problem.checking, options.checker
    if checking.interactor or checking.passes > 1:
        raise InputError("this problem needs its own validator; leave out --checker")
    assert checker is not None
    source = (
        source_with_headers(Path(checker))
        if isinstance(checker, str)
        else ProgramSource("the checker", checker.copy, single=len(checker) == 1)
    )
    return replace(
        checking,
        checker_type=options.checker_type or checker_type_of(source.files()),
        checkers=(source,),
        shows_submission=False,
        limits=capped(checking.limits, max_limits),
    )


def _with_tests(problem: Problem, change: Callable[[Test], Test]) -> Problem:
    scoring = problem.scoring and problem.scoring.with_tests(change)
    return replace(problem, tests=list(map(change, problem.tests)), scoring=scoring)


def _within_maximum(problem: Problem, maximum: ResolvedLimits) -> Problem:
    """Keep a package from raising its checker's or the compiler's limits above the operator's."""
    checking, rules = problem.checking, problem.submission_rules
    if not problem.programs() and rules.compiling == NO_LIMITS:
        return problem
    usual = resolve_limits(Checking().limits)
    cpu_time, memory = max(maximum.cpu_time, usual.cpu_time), max(maximum.memory, usual.memory)
    for_checkers = replace(maximum, cpu_time=cpu_time, memory=memory)
    return replace(
        problem,
        checking=replace(checking, limits=capped(checking.limits, for_checkers)),
        submission_rules=replace(rules, compiling=capped(rules.compiling, maximum)),
    )
