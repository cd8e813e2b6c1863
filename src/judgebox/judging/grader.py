"""A package's own grader, which gives a group its verdict and its score."""

import re
from dataclasses import dataclass

from judgebox.errors import HostError
from judgebox.files.text import printable
from judgebox.judging.programs.builder import Runnable
from judgebox.judging.scoring import Grade
from judgebox.judging.verdicts import explain_failure
from judgebox.limits import ResolvedLimits
from judgebox.results import Status, Verdict

_NAMES = {Verdict.RE: "RTE", Verdict.MLE: "RTE", Verdict.OLE: "WA"}
_GRADE = re.compile(rb"\s*(AC|WA|TLE|RTE|MLE|OLE)\s+([-+]?[\d.]{1,40}(?:[eE][-+]?\d{1,2})?)\s*")


@dataclass(frozen=True, slots=True)
class CustomGrader:
    """Reads a line for each member of a group, as in `AC 10`, and prints one for the group."""

    program: Runnable
    limits: ResolvedLimits

    def __call__(self, arguments: tuple[str, ...], grades: list[Grade]) -> Grade:
        """Return the group's grade. Raises `HostError` if the grader fails."""
        text = "".join(f"{_NAMES.get(x.verdict, x.verdict)} {x.score}\n" for x in grades)
        run = self.program.run(self.program.job(self.limits, arguments, stdin=[text.encode()]))
        if run.status != Status.OK:
            raise HostError(f"{self.program.label} {explain_failure(run, self.limits)}")
        found = _GRADE.fullmatch(line := run.stdout_blob.head(200))
        if not found or found[2].count(b".") > 1 or not found[2].strip(b"+-."):
            raise HostError(f'{self.program.label} printed "{printable(line)}", which is no grade')
        word = found[1].decode()
        original = (x.verdict for x in grades if _NAMES.get(x.verdict) == word)
        return Grade(next(original, None) or Verdict(word.replace("RTE", "RE")), float(found[2]))
