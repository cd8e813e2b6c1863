"""Verifying packages, with the submissions of all of them sharing the workers."""

import threading
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from fnmatch import fnmatchcase

from judgebox.errors import HostError, InputError
from judgebox.judging.options import JudgeOptions
from judgebox.judging.problem_judge import ProblemJudge
from judgebox.judging.programs.builder import ProgramBuilder, submission_from
from judgebox.judging.submission_judge import ExcerptObserver
from judgebox.languages import catalog
from judgebox.limits import ResolvedLimits, resolve_limits
from judgebox.problems.expectation import Expectation, JurySubmission, with_tags
from judgebox.problems.loading import Opener
from judgebox.problems.problem import Problem
from judgebox.results import CaseResult, Verdict
from judgebox.sandbox.cancel import Cancellation
from judgebox.verifying import agreement, timing
from judgebox.verifying.results import SubmissionReport, Verification

_NOTES = (".md", ".txt", ".json", ".yaml", ".desc")
_NOT_CODE = (*_NOTES, ".class", ".o", ".exe", ".pyc", ".out", ".in")
_PACKAGES_AT_ONCE = 4


def verify(
    builder: ProgramBuilder,
    packages: Sequence[tuple[str, Opener]],
    options: JudgeOptions,
    jobs: int,
    only: Sequence[str],
    progress: Callable[[int, int], None],
) -> Generator[Verification, None, None]:
    """Yield each package's verification, in order. `progress` gets what is done and the total.

    `only` has globs for the submissions to show. Those that set the time limit are judged anyway.
    """
    options.refuse(["submission"], "a package says this of each of its submissions")
    cancel, _ = Cancellation(), builder.runner.isolation  # With no sandbox, this raises.
    builder, counter = replace(builder, cancel=cancel), _ProgressCounter(progress)
    with (
        ThreadPoolExecutor(jobs) as workers,
        ThreadPoolExecutor(max(jobs, _PACKAGES_AT_ONCE)) as package_threads,
    ):
        try:
            verifiers = [_PackageVerifier(name, options, only, counter) for name, _ in packages]
            for verifier, (_, opener) in zip(verifiers, packages, strict=True):
                verifier.open(builder, opener)
            yield from package_threads.map(lambda each: each.verify(workers), verifiers)
        finally:
            cancel.cancel()
            for pool in (package_threads, workers):
                pool.shutdown(wait=False, cancel_futures=True)


class _ProgressCounter:
    def __init__(self, progress: Callable[[int, int], None]) -> None:
        self._progress, self._lock = progress, threading.Lock()
        self._done = self._total = 0

    def add(self, *, done: int = 0, total: int = 0) -> None:
        with self._lock:
            self._done, self._total = self._done + done, self._total + total
            self._progress(self._done, self._total)


class _PackageVerifier:
    def __init__(
        self, name: str, options: JudgeOptions, only: Sequence[str], counter: _ProgressCounter
    ) -> None:
        self._result = Verification(name)
        self._options, self._only, self._counter = options, only, counter
        self._wanted: list[JurySubmission] = []
        self._time_setters: list[JurySubmission] = []

    def open(self, builder: ProgramBuilder, opener: Opener) -> None:
        result = self._result
        try:
            problem = opener(raw_input=self._options.raw_input)
            self._problem_judge = ProblemJudge(builder, problem, self._options)
            jury = list(filter(_is_code, problem.jury()))
            result.name, result.problem = problem.name, problem
            self._problem_judge.programs.require_toolchains()
        except (InputError, HostError) as error:
            result.lacks_toolchain = isinstance(error, HostError)
            result.errors.append(str(error))
            return
        result.time_limit = self._options.limits.cpu_time or problem.limits.cpu_time
        self._wanted = [each for each in jury if self._is_wanted(each.path)]
        if all(test.name.startswith("sample/") for test in problem.tests):
            result.errors.append(f"{result.name} has no tests in data/secret; generate them")
        if not jury:
            result.errors.append(f"{result.name} has no submissions; add an accepted one")
        if self._wanted and not result.time_limit:
            if self._options.time_factors or self._options.language_limits:
                cure = "state one with -t, or leave out --time-factors and --language-limit"
                result.errors.append(f"{result.name} has its time limit derived; {cure}")
                self._wanted = []
                return
            self._time_setters = [
                each for each in jury if timing.bounds_from_below(each.expectation)
            ]
        self._counter.add(total=len({each.path for each in (*self._wanted, *self._time_setters)}))

    def _is_wanted(self, path: str) -> bool:
        parts = path.split("/")
        names, globs = (path, parts[0], parts[-1], f"{self._result.name}/{path}"), self._only
        return not globs or any(fnmatchcase(name, glob) for name in names for glob in globs)

    def verify(self, workers: ThreadPoolExecutor) -> Verification:
        result = self._result
        if not self._wanted:
            return result
        first = {report.path: report for report in workers.map(self._judge, self._time_setters)}
        if not result.time_limit:
            self._derive_limit(first)
        # One that may be too slow on some tests has yet to be held to the limit there.
        final = {x.path for x in self._time_setters if not timing.may_be_slow(x.expectation)}
        rest = [each for each in self._wanted if each.path not in final]
        self._counter.add(total=sum(each.path in first for each in rest))
        reports = first | {report.path: report for report in workers.map(self._judge, rest)}
        result.submissions = [reports[each.path] for each in self._wanted]
        for report in filter(lambda each: each.path in first, result.submissions):
            if (judged := report.judgement) and judged.limits.cpu_time != result.time_limit:
                limits = replace(judged.limits, cpu_time=result.time_limit, wall_time=None)
                report.judgement = replace(judged, limits=limits)
        if any(each.judgement for each in result.submissions):
            try:
                self._problem_judge.programs.build()
            except HostError as error:
                result.errors.append(str(error))
        return result

    def _derive_limit(self, judged: dict[str, SubmissionReport]) -> None:
        times = [
            test.cpu_time or 0
            for each in self._time_setters
            if (judgement := judged[each.path].judgement)
            for test in timing.binding_tests(each.expectation, judgement.tests)
        ]
        result = self._result
        if times:
            result.time_limit = timing.derive(max(times), self._problem_judge.problem.timing)
            result.derived = True
        else:
            result.time_limit = resolve_limits().cpu_time
            result.errors.append(
                f"{result.name} states no time limit, and no accepted submission ran to give one; "
                "state it with -t"
            )

    def _judge(self, jury: JurySubmission) -> SubmissionReport:
        report = SubmissionReport(jury.path, jury.expectation.label)
        try:
            self._judge_into(jury, report)
        except HostError as error:
            report.skipped = str(error)
        except InputError as error:
            report.objections.append(str(error))
        self._counter.add(done=1)
        return report

    def _judge_into(self, jury: JurySubmission, report: SubmissionReport) -> None:
        problem, code = self._problem_judge.problem, jury.code
        expected = with_tags(jury.expectation, code)
        report.expected = expected.label
        known = code.language in catalog.languages() if code.language else None
        if not (known or (known is None and _has_known_language(jury))):
            raise HostError("judgebox does not know its language; add a definition for it")
        limit = self._result.time_limit
        limits = replace(self._options.limits, cpu_time=limit or timing.PROVISIONAL_LIMIT)
        is_slow = limit and timing.should_be_slow(expected)
        judged = report.judgement = self._problem_judge.with_limits(limits).judge(
            submission_from(code),
            _JuryObserver(expected, problem),
            time_margin=problem.timing.slow_margin if is_slow else 1,
            legacy_code=True,
        )
        report.objections += agreement.objections(expected, judged, problem)
        report.warnings += timing.warnings(expected, judged, problem.timing)
        is_short = expected.share == "full" and agreement.has_best_score(judged, problem) is False
        if is_short and not report.objections:
            report.warnings.append(f"it scores {judged.score:g}, which is not the best")
        report.time_only = bool(report.objections) and agreement.depends_on_speed(expected, judged)


class _JuryObserver(ExcerptObserver):
    """Runs tests after a failure for as long as they can show more about the expectation."""

    def __init__(self, expected: Expectation, problem: Problem) -> None:
        self._expected, self._problem, self._limit = expected, problem, 0.0

    def compiling(self, language: str, limits: ResolvedLimits, test_names: list[str]) -> None:
        self._limit = limits.cpu_time

    def wants_more(self, results: Sequence[CaseResult]) -> bool:
        """Time-outs are slow to run, so a clear one is the last test unless the jury wants more."""
        expected, problem = self._expected, self._problem
        if any(requirement.stated for requirement in expected.requirements):
            return True
        tolerates = expected.tolerated and not problem.scoring
        if tolerates and agreement.can_still_agree(expected, results):
            return True
        if slow := [result for result in results if result.verdict == Verdict.TLE]:
            narrow = all(timing.is_narrow(each, self._limit, problem.timing) for each in slow)
            return narrow and timing.should_be_slow(expected)
        return any(requirement.score is None for requirement in expected.requirements)


def _is_code(jury: JurySubmission) -> bool:
    """Leave out notes, and programs that somebody compiled in place."""
    if not jury.code.single:
        return True
    name = jury.path.rpartition("/")[2].lower()
    if name.endswith(_NOT_CODE) or name in ("readme", "makefile"):
        return False
    return bool(catalog.of_file(name)) or not any(
        b"\0" in x[:1024] for x in jury.code.files().values()
    )


def _has_known_language(jury: JurySubmission) -> bool:
    files = jury.code.files()
    is_script = jury.code.single and "." not in jury.path.rpartition("/")[2]
    return any(map(catalog.of_file, files)) or (
        is_script and all(x[:2] == b"#!" for x in files.values())
    )
