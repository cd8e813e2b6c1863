"""The judge of one problem, which every front door uses."""

import copy
from collections.abc import Iterable
from dataclasses import replace
from typing import Self

from judgebox.arguments import StrPath
from judgebox.judging.applying import apply_options
from judgebox.judging.options import JudgeOptions
from judgebox.judging.problem_programs import ProblemPrograms
from judgebox.judging.programs.builder import ProgramBuilder
from judgebox.judging.submission_judge import Observer, SubmissionJudge, TestRunner
from judgebox.judging.test_runner import SandboxTestRunner
from judgebox.languages.source import Source
from judgebox.languages.submission import Submission, load_submission
from judgebox.limits import Limits
from judgebox.problems.loading import load_problem
from judgebox.problems.problem import Case, Problem
from judgebox.results import Judgement


class ProblemJudge:
    """Judges any number of submissions on one problem, from any number of threads.

    The problem's checkers, interactor and grader are built once, when they are first needed.
    Making one raises `InputError` for options that cannot be honoured on the problem.
    """

    def __init__(self, builder: ProgramBuilder, problem: Problem, options: JudgeOptions) -> None:
        self.problem = apply_options(problem, options, builder.max_limits)
        self.options = options
        self._builder = builder.hiding(problem.paths)
        self.programs = ProblemPrograms(self._builder, self.problem)

    @classmethod
    def load(
        cls, builder: ProgramBuilder, problem: StrPath | Iterable[Case], options: JudgeOptions
    ) -> Self:
        """Return the judge of a package, of plain tests, or of a list of cases."""
        loaded = load_problem(problem, raw_input=options.raw_input, root=options.root)
        return cls(builder, loaded, options)

    def with_limits(self, limits: Limits) -> Self:
        """Return a judge that has other limits, and shares the programs that this one built."""
        judge = copy.copy(self)
        judge.options = replace(self.options, limits=limits)
        return judge

    def judge(
        self,
        submission: Submission | Source | StrPath,
        observer: Observer | None = None,
        *,
        time_margin: float = 1,
        legacy_code: bool = False,
    ) -> Judgement:
        """Compile a submission, run its tests in the sandbox, and return the judgement.

        A run may take `time_margin` times its limit before it is stopped, to show how slow it is.
        `legacy_code` is for a jury's submissions: see `compile_program`.

        Raises `InputError` for bad input, `HostError` for a host with no toolchain or no sandbox,
        and `Cancelled`. Any later fault of the host is the verdict JE.
        """
        if not isinstance(submission, Submission):
            submission = read_submission(submission, self.problem, self.options)
        self.programs.require_toolchains()
        runner = SandboxTestRunner(
            self._builder, self.programs, submission, self.options, time_margin, legacy_code
        )
        return self.judge_with(runner, observer)

    def judge_with(self, runner: TestRunner, observer: Observer | None = None) -> Judgement:
        """Return the judgement of the submission that `runner` compiles and runs."""
        observer = observer or Observer()
        return SubmissionJudge(self.programs, runner, observer, self.options.all).judge()


def read_submission(
    source: Source | StrPath, problem: Problem, options: JudgeOptions
) -> Submission:
    """Read a submission, without any of the problem's tests that lie in its folder."""
    return load_submission(
        source,
        language=options.language,
        entry=options.entry,
        include=options.include,
        skip=problem.paths,
    )
