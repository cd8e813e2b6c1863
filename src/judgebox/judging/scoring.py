"""Scoring tests and groups by the problem's rules. Nothing here starts a program."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from judgebox.errors import HostError
from judgebox.judging.checkers.base import CheckResult
from judgebox.problems.problem import Group, Test
from judgebox.problems.rules import GroupRule, Points
from judgebox.results import GroupResult, Verdict

_WORST_FIRST = (Verdict.JE, Verdict.RE, Verdict.MLE, Verdict.TLE, Verdict.OLE, Verdict.WA)
_SLACK = 1e-9


class Grade(NamedTuple):
    """A test's or a group's result."""

    verdict: Verdict
    score: float
    share: float = 1
    """The part of its points that a checker gave a test."""


def grade_of(points: Points, check: CheckResult) -> Grade:
    """Return a test's grade. Raises `HostError` where the checker's own score breaks the rules."""
    score, share, rule = check.score, check.multiplier, points.checker_score
    figures = [each for each in (score, share) if each is not None]
    if figures and (rule == "forbidden" or (points.strict and check.verdict != Verdict.AC)):
        raise HostError("the validator gave a score to a test that can have none")
    if check.verdict != Verdict.AC:
        return Grade(check.verdict, points.rejected)
    if check.lacks_score:
        raise HostError("the checker gave points_info and no number of points; use quitp")
    if rule == "required" and score is None:
        raise HostError("the validator accepted, and wrote no score.txt")
    if rule == "ignored" or not figures:
        return Grade(Verdict.WA if check.fails_unscored else Verdict.AC, points.accepted)
    if len(figures) > 1 or not 0 <= (share or 0) <= 1:
        raise HostError("the validator must give one score, or one multiplier from 0 to 1")
    if score is not None and rule == "percent":
        share, score = max(score, 0) / 100, None
    if score is not None and (
        (points.strict and score < 0) or (rule == "bounded" and score > points.accepted + _SLACK)
    ):
        raise HostError(f"the validator gave {score:g}, and the test is worth {points.accepted:g}")
    # On a test that is worth nothing, no points are all that there is to get.
    earns_nothing = check.fails_unscored and (share == 0 or (score == 0 and points.accepted > 0))
    verdict = Verdict.WA if earns_nothing else Verdict.AC
    if share is None:
        return Grade(verdict, figures[0])
    return Grade(verdict, points.accepted * share, share)


def fails_without_scores(points: Points, check: CheckResult) -> bool:
    """Tell whether a partial result is WA, as it is on a problem that has no scores."""
    is_short = points.checker_score == "percent" and check.score is not None and check.score < 100
    return check.fails_unscored or is_short


class GroupScorer:
    """Walks the groups, and has `judge` run each test that counts.

    `wants_more` says whether to run a test that no longer does.
    """

    def __init__(
        self,
        judge: Callable[[Test], Grade],
        wants_more: Callable[[], bool],
        grader: Callable[[tuple[str, ...], list[Grade]], Grade] | None,
    ) -> None:
        self._judge, self._wants_more, self._grader = judge, wants_more, grader
        self.groups: dict[str, GroupResult] = {}
        self._verdicts: dict[str, Verdict] = {}
        """Of every group so far. One that was skipped has the failure that caused that."""

    def grade(self, member: Test | Group) -> Grade:
        """Return a grade. Raises `HostError` for a JE, after which no score would be right."""
        if isinstance(member, Test):
            return self._judge(member)
        grade = self._blocked(member) or self._grade_members(member)
        if member.name:
            self.groups[member.name] = GroupResult(member.name, grade.verdict, grade.score)
            self._verdicts[member.name] = grade.verdict
        return grade

    def _blocked(self, group: Group) -> Grade | None:
        """Skip a group if one that it requires has not passed. One with no tests has no verdict."""
        needed = (self._verdicts.get(name, Verdict.AC) for name in group.rule.requires)
        if failure := next((verdict for verdict in needed if verdict != Verdict.AC), None):
            self._skip(group.members, failure)
            return Grade(failure, 0)
        return None

    def _skip(self, members: Sequence[Test | Group], failure: Verdict) -> None:
        for member in members:
            if isinstance(member, Group):
                self._verdicts[member.name] = failure
                self._skip(member.members, failure)
            elif self._wants_more():
                self._judge(member)

    def _grade_members(self, group: Group) -> Grade:
        rule, grades = group.rule, []
        for index, member in enumerate(group.members):
            grade = self.grade(member)
            if rule.ignores_sample and member.name == "sample" and len(group.members) > 1:
                continue
            grades.append(grade)
            if rule.stops_on_failure and grade.verdict != Verdict.AC:
                self._skip(group.members[index + 1 :], grade.verdict)
                break
        if rule.grader_arguments is None:
            verdict, score = _verdict_of(rule, grades), _score_of(rule, grades)
        else:
            assert self._grader
            verdict, score, _ = self._grader(rule.grader_arguments, grades)
        score = float(f"{score:.12g}")
        if verdict == Verdict.AC and not rule.lowest - _SLACK <= score <= rule.highest + _SLACK:
            raise HostError(
                f"{group.name or 'the problem'} comes to a score of {score:g}, outside its range "
                f"of {rule.lowest:g} to {rule.highest:g}; mend the package's scoring"
            )
        return Grade(verdict, score)


def _verdict_of(rule: GroupRule, grades: list[Grade]) -> Verdict:
    failures = [grade.verdict for grade in grades if grade.verdict != Verdict.AC]
    one_passed = len(failures) < len(grades)
    if not failures or rule.verdict == "always_accept" or (rule.accepts_any and one_passed):
        return Verdict.AC
    return failures[0] if rule.verdict == "first_error" else min(failures, key=_WORST_FIRST.index)


def _score_of(rule: GroupRule, grades: list[Grade]) -> float:
    scores = [grade.score for grade in grades]
    all_passed = all(grade.verdict == Verdict.AC for grade in grades)
    match rule.score:
        case "all_or_nothing":
            return rule.highest if all_passed else 0
        case "complete" if all_passed:
            full = math.fsum(grade.score / grade.share for grade in grades if grade.share)
            return full * min(grade.share for grade in grades)
        case "complete":
            return 0
        case "min":
            return min(scores)
        case "max":
            return max(scores)
    return math.fsum(scores) / (len(scores) if rule.score == "avg" else 1)
