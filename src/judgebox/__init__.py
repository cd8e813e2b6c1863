"""Run untrusted code under exact limits, and judge it."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from judgebox.api.default import judge, judge_async, judge_many, run, run_async
    from judgebox.api.sandbox import Sandbox
    from judgebox.budget.budget import Budget
    from judgebox.errors import JudgeboxError
    from judgebox.languages.source import Source
    from judgebox.limits import Limits
    from judgebox.problems.problem import Case
    from judgebox.results import CaseResult, Judgement, Run, Status, Verdict

__all__ = [
    "Budget",
    "Case",
    "CaseResult",
    "JudgeboxError",
    "Judgement",
    "Limits",
    "Run",
    "Sandbox",
    "Source",
    "Status",
    "Verdict",
    "judge",
    "judge_async",
    "judge_many",
    "run",
    "run_async",
]

_MODULES = {
    "api.default": ("judge", "judge_async", "judge_many", "run", "run_async"),
    "api.sandbox": ("Sandbox",),
    "budget.budget": ("Budget",),
    "errors": ("JudgeboxError",),
    "languages.source": ("Source",),
    "limits": ("Limits",),
    "problems.problem": ("Case",),
    "results": ("CaseResult", "Judgement", "Run", "Status", "Verdict"),
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """Import each public name when it is first used, so that nobody pays for the others."""
        for module, names in _MODULES.items():
            if name in names:
                globals()[name] = getattr(import_module(f"{__name__}.{module}"), name)
                return globals()[name]
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
