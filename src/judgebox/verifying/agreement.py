"""Whether a judgement is what the jury expects. Pure functions."""

import math
from collections.abc import Iterator, Sequence

from judgebox.problems.expectation import OUTCOMES, Expectation, Requirement
from judgebox.problems.problem import Group, Problem, Test
from judgebox.results import CaseResult, Judgement, Verdict

_OUTCOMES_OF = {
    Verdict.RE: {"RTE"},
    Verdict.MLE: {"RTE"},
    Verdict.OLE: {"OLE", "WA", "RTE"},  # The format does not say, and judges differ.
}


def is_among(verdict: Verdict, outcomes: frozenset[str] | set[str]) -> bool:
    """Tell whether a verdict counts as one of the format's outcomes."""
    return not outcomes.isdisjoint(_OUTCOMES_OF.get(verdict, {verdict.value}))


def objections(expected: Expectation, judgement: Judgement, problem: Problem) -> Iterator[str]:
    """Yield each way in which a judgement is not as expected."""
    verdict, has_any = judgement.verdict, expected != Expectation()
    expects_ce = "CE" in (expected.verdicts or ())
    if verdict == Verdict.JE or (verdict == Verdict.CE and has_any and not expects_ce):
        yield f"it is {verdict}: {judgement.message}\n{judgement.compile_output[:600]}".rstrip()
    elif expected.verdicts is not None and not _is_met(expected, judgement):
        yield f"it is {verdict}{_where(judgement.tests, verdict)}, and not {expected.label}"
    elif verdict != Verdict.CE:
        for requirement in expected.requirements:
            yield from _unmet(requirement, judgement, problem)
        if not expected.requirements or expected.share == "partial":
            yield from _wrong_share(expected, judgement, problem)
        yield from _wrong_grades(expected, judgement)


def can_still_agree(expected: Expectation, tests: Sequence[CaseResult]) -> bool:
    """Tell whether every failure so far is one that may come before the expected one."""
    return bool(expected.verdicts) and all(
        is_among(test.verdict, expected.tolerated | {"AC"}) for test in tests
    )


def _is_met(expected: Expectation, judgement: Judgement) -> bool:
    wanted, tests = expected.verdicts or frozenset(), judgement.tests
    if is_among(judgement.verdict, wanted):
        return True
    passable = expected.tolerated | {"AC"}
    decisive = next((x for x in tests if not is_among(x.verdict, passable)), None)
    return judgement.score is None and bool(decisive and is_among(decisive.verdict, wanted))


def best_score(member: Group | Test) -> float | None:
    """Return the best possible score, if the problem states one."""
    if isinstance(member, Test):
        return member.points.accepted if member.points.checker_score != "required" else None
    rule = member.rule
    if math.isfinite(bound := rule.lowest if rule.minimises else rule.highest):
        return bound
    parts = [best_score(each) for each in member.members]
    adds_up = rule.score in ("sum", "complete") and rule.grader_arguments is None
    if not adds_up or rule.minimises or rule.ignores_sample or None in parts:
        return None
    return math.fsum(filter(None, parts))


def has_best_score(judgement: Judgement, problem: Problem) -> bool | None:
    """Tell whether a judgement has all the points, or None where that is not known."""
    best = best_score(problem.scoring) if problem.scoring else None
    return None if best is None else _is_within(judgement.score or 0, (best, best))


def _where(tests: Sequence[CaseResult], verdict: Verdict) -> str:
    name = next((test.name for test in tests if test.verdict == verdict), None)
    return f" on {name}" if name and verdict != Verdict.AC else ""


def _is_within(score: float, bounds: tuple[float, float]) -> bool:
    slack = 1e-6 * max(1, abs(score))
    return bounds[0] - slack <= score <= bounds[1] + slack


def _unmet(requirement: Requirement, judgement: Judgement, problem: Problem) -> Iterator[str]:
    tests = [test for test in judgement.tests if requirement.covers(test.name)]
    within = f" in {requirement.label}" if requirement.label else ""
    if not any(requirement.covers(test.name) for test in problem.tests):
        yield f"submissions.yaml names {requirement.label}, which matches no test"
        return
    if barred := next((x for x in tests if not is_among(x.verdict, requirement.permitted)), None):
        allowed = " or ".join(sorted(requirement.permitted))
        yield f"it is {barred.verdict} on {barred.name}, and may only be {allowed}"
    if requirement.required != OUTCOMES and not any(
        is_among(x.verdict, requirement.required) for x in tests
    ):
        yield f"it is never {' or '.join(sorted(requirement.required))}{within}"
    if requirement.message and not any(requirement.message in test.feedback for test in tests):
        yield f"the validator never says {requirement.message!r}{within}"
    if requirement.score:
        named = (
            x.score
            for x in judgement.groups
            if requirement.tests and requirement.tests.fullmatch(x.name)
        )
        for score in list(named) or [0] if requirement.tests else [judgement.score or 0]:
            if not _is_within(score, requirement.score):
                wanted = " to ".join(f"{bound:g}" for bound in dict.fromkeys(requirement.score))
                yield f"it scores {score:g}{within}, and not {wanted}"


def _wrong_share(expected: Expectation, judgement: Judgement, problem: Problem) -> Iterator[str]:
    counted = [test for test in judgement.tests if not test.name.startswith("sample/")]
    failed = next((test for test in counted if test.verdict != Verdict.AC), None)
    is_best = has_best_score(judgement, problem)
    if expected.share == "full" and failed and not is_best:
        yield f"it is {failed.verdict} on {failed.name}, and should pass every test"
    if expected.share != "partial":
        return
    if not problem.scoring:
        yield "it is partially accepted, but the problem has no scores"
    elif is_best:
        yield f"it has the best score, {judgement.score:g}, and should have a part"
    elif judgement.verdict != Verdict.AC and not judgement.score:
        yield f"it is {judgement.verdict}, with no score"


def _wrong_grades(expected: Expectation, judgement: Judgement) -> Iterator[str]:
    grades = [x.verdict for x in judgement.groups if x.name.count("/") == 1 and "secret/" in x.name]
    pairs = zip(grades, expected.grades, strict=False)
    alike = len(grades) == len(expected.grades) and all(is_among(x, {y}) for x, y in pairs)
    if expected.grades and not alike:
        yield f"its groups are {' '.join(grades)}, and not {' '.join(expected.grades)}"


def depends_on_speed(expected: Expectation, judgement: Judgement) -> bool:
    """Tell whether a disagreement is one that a faster or a slower machine could end."""
    failures = {test.verdict for test in judgement.tests} - {Verdict.AC}
    allowed = {"TLE", *(expected.verdicts or ()), *expected.grades}
    allowed |= {
        x
        for requirement in expected.requirements
        for x in requirement.permitted & requirement.required
    }
    if expected.share != "partial" and not all(is_among(each, allowed) for each in failures):
        return False
    wants_tle = "TLE" in (*(expected.verdicts or ()), *expected.grades) or any(
        requirement.required != OUTCOMES and "TLE" in requirement.required
        for requirement in expected.requirements
    )
    is_judged = judgement.verdict not in (Verdict.CE, Verdict.JE)
    return is_judged and (wants_tle or Verdict.TLE in failures)
