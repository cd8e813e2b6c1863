"""A test in which the submission talks to the problem's interactor, each in its own sandbox."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from judgebox.blobs import Blob
from judgebox.judging.checkers.builtin.compare import Stream
from judgebox.judging.modes.base import Outcome, RunContext, run_passes
from judgebox.judging.programs.executor import with_runtime_memory_errors
from judgebox.languages.definition import Language
from judgebox.limits import MAX_SECONDS
from judgebox.problems.problem import Problem, Test
from judgebox.results import Verdict


def recognises(problem: Problem, test: Test) -> bool:
    return problem.checking.interactor is not None


def require(language: Language, problem: Problem) -> None:
    """Every language will do."""


def run(context: RunContext, test: Test) -> Outcome:
    return run_passes(context, test, partial(_run_pass, context, test))


def _run_pass(
    context: RunContext, test: Test, stdin: Stream, feedback: Mapping[str, bytes]
) -> Outcome:
    """Whichever side failed first is to blame: the other may only have lost its partner."""
    from judgebox.sandbox.interactive import run_interactive

    interactor, executor = context.programs.interactor, context.submission.executor
    assert interactor
    given = context.programs.checker_input(test, stdin, feedback, context.files)
    job, partner = context.job(test, ()), interactor.job(given, None)
    wall_time = min(partner.limits.wall_time + job.limits.wall_time, MAX_SECONDS)
    runs = run_interactive(
        executor.runner,
        job,
        replace(partner, limits=replace(partner.limits, wall_time=wall_time)),
        is_final=lambda run: interactor.result(run).verdict != Verdict.AC,
        cancel=executor.cancel,
    )
    run = context.normalised(with_runtime_memory_errors(context.submission.step, runs.program))
    failure = context.failure(run)
    if failure and (runs.program_ended_first or run.cpu_time > context.limits.cpu_time):
        return run, failure
    check = interactor.result(runs.interactor)
    if failure and check.verdict == Verdict.AC:
        return run, failure
    return run, context.programs.run_checkers(given, Blob(check.transcript), check)
