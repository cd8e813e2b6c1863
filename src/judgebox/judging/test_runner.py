"""Compiling a submission in the sandbox, and running each test in its mode."""

from judgebox.judging import submission_rules
from judgebox.judging.applying import limits_for
from judgebox.judging.checkers.base import CheckResult
from judgebox.judging.modes import mode_of, require_judgeable
from judgebox.judging.modes.base import RunContext
from judgebox.judging.options import JudgeOptions
from judgebox.judging.problem_programs import ProblemPrograms
from judgebox.judging.programs.builder import ProgramBuilder, Runnable
from judgebox.judging.programs.compile import CompileError, Program, compile_program, unchecked
from judgebox.judging.programs.warm import can_be_warm, require_importable
from judgebox.languages.flags import with_compile_flags
from judgebox.languages.layout import lay_out
from judgebox.languages.submission import Submission
from judgebox.problems.problem import Test
from judgebox.results import Run, Status, Verdict


class SandboxTestRunner:
    """A `TestRunner`. Making one raises `InputError`, or `HostError` for a missing toolchain."""

    def __init__(
        self,
        builder: ProgramBuilder,
        programs: ProblemPrograms,
        submission: Submission,
        options: JudgeOptions,
        time_margin: float,
        legacy_code: bool,
    ) -> None:
        self._programs, self._label = programs, submission.label
        self._time_margin, self._legacy_code = time_margin, legacy_code
        self._max_limits = builder.max_limits
        rules = programs.problem.submission_rules
        self._too_large = submission_rules.why_too_large(rules, submission)
        submission = with_compile_flags(
            submission_rules.apply(rules, submission), options.compile_flag
        )
        self._layout, language = lay_out(submission), submission.language
        self._submitted = submission.files | submission.included
        require_judgeable(language, programs.problem)
        self._executor = builder.executor(language, submission.building.beside)
        self._preload = options.preload if options.warm and can_be_warm(language) else None
        require_importable(self._executor, self._preload or ())
        # A lone script that runs has compiled, and checking it first would cost more than its run.
        self._is_unchecked = self._preload is not None and len(self._layout.sources) == 1
        self.language, self.title = language.name, language.title
        self.limits = limits_for(language, programs.problem, options, builder.max_limits)
        self.isolation, self.limiter = builder.runner.isolation, builder.runner.limiter
        self.compile_output = ""

    def compile(self) -> None:
        if self._too_large:
            raise CompileError(self._too_large)
        program = unchecked(self._layout) if self._is_unchecked else self._compiled()
        self.compile_output, step = program.compile_output, self._executor.language.run
        runnable = Runnable(self._label, self._executor, step, program, self._preload)
        compiled = {n: data for n, data in program.files.items() if n not in self._layout.files}
        files = self._submitted | compiled
        self._context = RunContext(runnable, files, self.limits, self._programs, self._time_margin)

    def run(self, test: Test) -> tuple[Run, CheckResult]:
        run, check = mode_of(self._programs.problem, test).run(self._context, test)
        if self._is_unchecked and self._may_not_compile(run, check):
            self._compiled()
        self._is_unchecked = False
        return run, check

    def _compiled(self) -> Program:
        return compile_program(
            self._executor,
            self._layout,
            legacy_code=self._legacy_code,
            memory=self.limits.memory,
            max_limits=self._max_limits,
        )

    def _may_not_compile(self, run: Run, check: CheckResult) -> bool:
        """Tell whether a script may never have started. One that has fails with a traceback."""
        if self._programs.interactor and check.verdict != Verdict.AC:
            return True
        failed = run.status != Status.OK and check.verdict != Verdict.WA
        return failed and not run.stderr_blob.head(64).startswith(b"Traceback (most recent call")
