"""A batch's summary: counts, pass@k, and signs of a broken environment."""

import math
import re
from collections import Counter
from typing import Any

from judgebox.batch.output import Line
from judgebox.batch.tasks import id_of

_KS = (1, 5, 10, 100)
_MISSING = re.compile(r"ModuleNotFoundError: No module named '([\w]{1,80})")
_MAX_MODULES = 1000


def pass_at(k: int, samples: int, passes: int) -> float:
    """Return the chance that k of the samples, drawn without repeats, hold one that passes."""
    return 1 - math.comb(samples - passes, k) / math.comb(samples, k)


class Summary:
    """Counts lines. Its memory grows with the number of problems, not of samples."""

    def __init__(self) -> None:
        self.samples = self._passed = 0
        self._verdicts: Counter[str] = Counter()
        self._tried: Counter[str | None] = Counter()
        self._solved: Counter[str | None] = Counter()
        self._missing: Counter[str] = Counter()

    def add(self, line: Line) -> None:
        """Count a line. One that says nothing of its sample stays out of pass@k."""
        judgement = line["judgement"] or {}
        verdict = str(judgement.get("verdict", "error"))
        self.samples, self._passed = self.samples + 1, self._passed + bool(line["passed"])
        self._verdicts[verdict] += 1
        if verdict not in ("error", "JE") and "student" not in line:
            self._tried[key := id_of(line)] += 1
            self._solved[key] += bool(line["passed"])
        found = _MISSING.search(judgement.get("message", ""))
        if found and (found[1] in self._missing or len(self._missing) < _MAX_MODULES):
            self._missing[found[1]] += 1

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON form. There is a pass@k where every problem has k samples."""
        tried, solved = self._tried, self._solved
        # Samples with no id may each have a problem of their own.
        fewest = 1 if None in tried else min(tried.values(), default=0)
        ks = [k for k in _KS if k <= fewest]
        chances = {k: [pass_at(k, tried[key], solved[key]) for key in tried] for k in ks}
        many = max(self.samples // 100, min(3, self.samples))
        return {
            "samples": self.samples,
            "passed": self._passed,
            "problems": len(tried),
            "verdicts": dict(self._verdicts.most_common()),
            "pass_at_k": {str(k): math.fsum(each) / len(each) for k, each in chances.items()},
            "missing_modules": {name: n for name, n in self._missing.most_common(5) if n >= many},
        }
