"""From the tests' results to the verdict and score of each group, and of the whole."""

import math
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from judgebox.errors import HostError
from judgebox.files.text import printable
from judgebox.judging.programs import Runnable
from judgebox.judging.protocols import Finding
from judgebox.judging.verdicts import explain_failure
from judgebox.limits import ResolvedLimits
from judgebox.problems.problem import Group, Test
from judgebox.problems.rules import Rule, Worth
from judgebox.results import CaseResult, GroupResult, Status, Verdict

_WORST_FIRST = (Verdict.JE, Verdict.RE, Verdict.MLE, Verdict.TLE, Verdict.OLE, Verdict.WA)
_FOR_GRADERS = {Verdict.RE: "RTE", Verdict.MLE: "RTE", Verdict.OLE: "WA"}
_GRADE = re.compile(rb"\s*(AC|WA|TLE|RTE|MLE|OLE)\s+([-+]?[\d.]{1,40}(?:[eE][-+]?\d{1,2})?)\s*")
_SLACK = 1e-9


class Grade(NamedTuple):
    """A test's or a group's result."""

    verdict: Verdict
    score: float


def score_of(worth: Worth, finding: Finding) -> float:
    """Return a test's score. Raises `HostError` where the checker's figure breaks the rules."""
    score, share, rule = finding.score, finding.multiplier, worth.figure
    figures = [each for each in (score, share) if each is not None]
    if figures and (rule == "forbidden" or (rule == "bounded" and finding.verdict != Verdict.AC)):
        raise HostError("the validator gave a score to a test that can have none")
    if finding.verdict != Verdict.AC:
        return worth.rejected
    if rule == "required" and score is None:
        raise HostError("the validator accepted, and wrote no score.txt")
    if rule == "ignored" or not figures:
        return worth.accepted
    if len(figures) > 1 or not 0 <= (share or 0) <= 1:
        raise HostError("the validator must give one score, or one multiplier from 0 to 1")
    if score is None or rule == "percent":
        return worth.accepted * figures[0] / (100 if rule == "percent" else 1)
    if rule == "bounded" and not 0 <= score <= worth.accepted + _SLACK:
        raise HostError(f"the validator gave {score:g}, and the test is worth {worth.accepted:g}")
    return score


class Grading:
    """Walks the groups. `goes_on` says whether to run a test that can no longer count."""

    def __init__(
        self,
        judge: Callable[[Test], CaseResult],
        goes_on: Callable[[], bool],
        grader: Runnable | None,
        limits: ResolvedLimits,
    ) -> None:
        self._judge, self._goes_on, self._grader, self._limits = judge, goes_on, grader, limits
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
            self._only_show(group.members)
            return Grade(failed.verdict, 0)
        return None

    def _only_show(self, members: Sequence[Test | Group]) -> None:
        for test in Group("", members, Rule()).tests():
            if self._goes_on():
                self.grade(test)

    def _grade_members(self, group: Group) -> Grade:
        rule, grades = group.rule, []
        for index, member in enumerate(group.members):
            grade = self.grade(member)
            if rule.ignores_sample and member.name == "sample" and len(group.members) > 1:
                continue
            grades.append(grade)
            if rule.stops and grade.verdict != Verdict.AC:
                self._only_show(group.members[index + 1 :])
                break
        if rule.grader_arguments is None:
            verdict, score = _verdict_of(rule, grades), _score_of(rule, grades)
        else:
            verdict, score = self._ask_grader(rule.grader_arguments, grades)
        score = float(f"{score:.12g}")
        if verdict == Verdict.AC and not rule.lowest - _SLACK <= score <= rule.highest + _SLACK:
            raise HostError(
                f"{group.name or 'the problem'} comes to a score of {score:g}, outside its range "
                f"of {rule.lowest:g} to {rule.highest:g}; mend the package's scoring"
            )
        return Grade(verdict, score)

    def _ask_grader(self, arguments: tuple[str, ...], grades: list[Grade]) -> Grade:
        assert self._grader
        text = "".join(f"{_FOR_GRADERS.get(x.verdict, x.verdict)} {x.score}\n" for x in grades)
        run = self._grader.run(self._grader.job(self._limits, arguments, stdin=[text.encode()]))
        if run.status != Status.OK:
            raise HostError(f"{self._grader.label} {explain_failure(run, self._limits)}")
        found = _GRADE.fullmatch(said := run.stdout_blob.head(200))
        if not found or found[2].count(b".") > 1 or not found[2].strip(b"+-."):
            raise HostError(f'{self._grader.label} printed "{printable(said)}", which is no grade')
        word = found[1].decode()
        told = (x.verdict for x in grades if _FOR_GRADERS.get(x.verdict) == word)
        return Grade(next(told, None) or Verdict(word.replace("RTE", "RE")), float(found[2]))


def _verdict_of(rule: Rule, grades: list[Grade]) -> Verdict:
    failures = [grade.verdict for grade in grades if grade.verdict != Verdict.AC]
    one_passed = len(failures) < len(grades)
    if not failures or rule.verdict == "always_accept" or (rule.accepts_any and one_passed):
        return Verdict.AC
    return failures[0] if rule.verdict == "first_error" else min(failures, key=_WORST_FIRST.index)


def _score_of(rule: Rule, grades: list[Grade]) -> float:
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
