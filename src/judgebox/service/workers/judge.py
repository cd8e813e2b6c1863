"""Judges a job on this machine, and turns the judgement into its outcome."""

from collections.abc import Sequence
from dataclasses import replace

from judgebox.errors import Cancelled, HostError, InputError, Unavailable
from judgebox.judging.options import JudgeOptions
from judgebox.judging.problem_judge import ProblemJudge
from judgebox.judging.programs.builder import ProgramBuilder
from judgebox.judging.programs.toolchains import toolchain_for
from judgebox.languages import catalog
from judgebox.languages.overrides import Overrides
from judgebox.languages.submission import Submission
from judgebox.problems.cases import read_cases
from judgebox.problems.comparison import Comparison
from judgebox.problems.problem import Problem
from judgebox.results import Judgement
from judgebox.sandbox.cancel import Cancellation
from judgebox.sandbox.runner import Runner
from judgebox.service.job import Job, Json, Outcome, judge_error
from judgebox.service.storage.problem_cache import ProblemCache
from judgebox.service.storage.storage import Storage
from judgebox.service.telemetry import log_event, log_failure
from judgebox.service.workers.collector import ResultCollector
from judgebox.service.workers.database_lease import DatabaseLease
from judgebox.service.workers.scripts import LAUNCHER, launcher, with_build_script
from judgebox.service.workers.worker import run_job


class Judge:
    """Judges jobs, for any number of threads. Runs cannot see the files of `storage`."""

    def __init__(self, runner: Runner, toolchains: Overrides, storage: Storage) -> None:
        self._builder, self._storage = ProgramBuilder(runner, toolchains, storage.hidden), storage
        self._problems = ProblemCache(storage.cache_folder, storage.problems.archive)

    def judge_stored(self, token: str, cancel: Cancellation) -> Outcome | None:
        """Judge a queued submission under a lease. Return the outcome if it was stored."""
        lease = DatabaseLease(self._storage.submissions, token)
        return run_job(lease, lambda job: self.judge(token, job, lease.progress, cancel), cancel)

    def judge(self, token: str, job: Job, tests: list[Json], cancel: Cancellation) -> Outcome:
        """Judge a job, appending to `tests` as they end.

        Raises `Cancelled` and `Unavailable`. Any other error gives JE.
        """
        collector = ResultCollector(job, tests)
        try:
            outcome = collector.outcome(self._judgement(job, collector, cancel))
        except (Cancelled, Unavailable):
            raise
        except (InputError, HostError) as error:
            outcome = judge_error(job.language, str(error))
        except Exception as error:
            log_failure("the judge failed", error, id=token)
            outcome = judge_error(job.language, "the judge failed; the server's log says how")
        log_event("judged", id=token, language=job.language, verdict=outcome.verdict)
        return outcome

    def _judgement(self, job: Job, collector: ResultCollector, cancel: Cancellation) -> Judgement:
        cancel.check()
        builder = replace(self._builder, cancel=cancel, max_limits=job.max_limits)
        judge = ProblemJudge(builder, *problem_and_options(job, self._problems))
        return judge.judge(_submission_of(job, builder), collector)


def installed_languages(
    runner: Runner, toolchains: Overrides, only: Sequence[str] = ()
) -> dict[str, str]:
    """Return the version of each language that can be judged here.

    Raises `HostError` if there is no sandbox, or no toolchain for a language that was named.
    """
    versions, _ = {}, runner.isolation
    for name in [catalog.named(x).name for x in only] or catalog.languages():
        try:
            versions[name] = toolchain_for(runner, catalog.named(name), toolchains).version
        except HostError:
            if only or name in toolchains:
                raise
    return versions


def _submission_of(job: Job, builder: ProgramBuilder) -> Submission:
    language, building = with_build_script(catalog.named(job.language), job), job.build_options
    name, source, fixed_name = f"main{language.source_extensions()[0]}", job.source, None
    while name in job.include or name in job.data:
        name = f"_{name}"
    if job.run_script:
        fixed_name, source = LAUNCHER, launcher(job.run_script)
    elif variant := job.variant:
        language, fixed_name = variant.apply(language), variant.source_name
        if variant.compatibility_flags:
            flags = variant.flags_for(builder.executor(language).toolchain.version)
            building = replace(building, options=flags + building.options)
    return Submission(
        label="the source",
        language=language,
        files={fixed_name or name: source},
        included=job.include,
        data=job.data,
        entry=job.options.entry,
        single=not fixed_name,
        building=building,
    )


def problem_and_options(job: Job, stored: ProblemCache) -> tuple[Problem, JudgeOptions]:
    """Return what to judge a job on, and how. A stored problem's checker overrides `tolerance`."""
    if not job.archive:
        return _inline_problem(job), job.options
    problem = stored.problem(job.archive, raw_input=job.options.raw_input)
    has_checker = problem.checking.checkers or problem.checking.interactor
    return problem, replace(job.options, tolerance=None) if has_checker else job.options


def _inline_problem(job: Job) -> Problem:
    problem = read_cases(test.case() for test in job.tests * job.runs)
    if not (job.arguments or job.collect or job.merges_stderr or job.by_lines):
        return problem
    tests = [
        replace(
            test,
            arguments=job.arguments,
            collect=job.collect,
            merges_stderr=job.merges_stderr,
            comparison=Comparison(spacing="trimmed" if job.by_lines else "tokens"),
        )
        for test in problem.tests
    ]
    return Problem(tests)
