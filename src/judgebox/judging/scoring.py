"""Scoring tests and groups by the problem's rules. Nothing here starts a program."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from judgebox.errors import HostError
from judgebox.judging.checkers.base import CheckResult
from judgebox.problems.problem import Group, Test
from judgebox.problems.rules import GroupRule, Points
from judgebox.results import CaseResult, GroupResult, Verdict

_WORST_FIRST = (Verdict.JE, Verdict.RE, Verdict.MLE, Verdict.TLE, Verdict.OLE, Verdict.WA)
_SLACK = 1e-9


class Grade(NamedTuple):
    """A test's or a group's result."""

    verdict: Verdict
    score: float


def score_of(points: Points, check: CheckResult) -> float:
    """Return a test's score. Raises `HostError` where the checker's own score breaks the rules."""
    score, share, rule = check.score, check.multiplier, points.checker_score
    figures = [each for each in (score, share) if each is not None]
    if figures and (rule == "forbidden" or (rule == "bounded" and check.verdict != Verdict.AC)):
        raise HostError("the validator gave a score to a test that can have none")
    if check.verdict != Verdict.AC:
        return points.rejected
    if rule == "required" and score is None:
        raise HostError("the validator accepted, and wrote no score.txt")
    if rule == "ignored" or not figures:
        return points.accepted
    if len(figures) > 1 or not 0 <= (share or 0) <= 1:
        raise HostError("the validator must give one score, or one multiplier from 0 to 1")
    if score is None or rule == "percent":
        return points.accepted * figures[0] / (100 if rule == "percent" else 1)
    if rule == "bounded" and not 0 <= score <= points.accepted + _SLACK:
        raise HostError(f"the validator gave {score:g}, and the test is worth {points.accepted:g}")
    return score


class GroupScorer:
    """Walks the groups, and has `judge` run each test that counts.

    `wants_more` says whether to run a test that no longer does.
    """

    def __init__(
        self,
        judge: Callable[[Test], CaseResult],
        wants_more: Callable[[], bool],
        grader: Callable[[tuple[str, ...], list[Grade]], Grade] | None,
    ) -> None:
        self._judge, self._wants_more, self._grader = judge, wants_more, grader
        self.groups: dict[str, GroupResult] = {}

    def grade(self, member: Test | Group) -> Grade:
        """Return a grade. Raises `HostError` for a JE, after which no score would be right."""
        if isinstance(member, Test):
            result = self._judge(member)
            if result.verdict == Verdict.JE:
                raise HostError(result.message)
            return Grade(result.verdict, result.score or 0)
        grade = self._blocked(member) or self._grade_members(member)
        if member.name:
            self.groups[member.name] = GroupResult(member.name, *grade)
        return grade

    def _blocked(self, group: Group) -> Grade | None:
        needed = (self.groups[name] for name in group.rule.requires if name in self.groups)
        if failed := next((each for each in needed if each.verdict != Verdict.AC), None):
            self._run_uncounted(group.members)
            return Grade(failed.verdict, 0)
        return None

    def _run_uncounted(self, members: Sequence[Test | Group]) -> None:
        for test in Group("", members, GroupRule()).tests():
            if self._wants_more():
                self.grade(test)

    def _grade_members(self, group: Group) -> Grade:
        rule, grades = group.rule, []
        for index, member in enumerate(group.members):
            grade = self.grade(member)
            if rule.ignores_sample and member.name == "sample" and len(group.members) > 1:
                continue
            grades.append(grade)
            if rule.stops_on_failure and grade.verdict != Verdict.AC:
                self._run_uncounted(group.members[index + 1 :])
                break
        if rule.grader_arguments is None:
            verdict, score = _verdict_of(rule, grades), _score_of(rule, grades)
        else:
            assert self._grader
            verdict, score = self._grader(rule.grader_arguments, grades)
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
        case "sum_if_all":
            return math.fsum(scores) if all_passed else 0
        case "min":
            return min(scores)
        case "max":
            return max(scores)
    return math.fsum(scores) / (len(scores) if rule.score == "avg" else 1)
