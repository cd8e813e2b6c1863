"""From an order to its outcome, on this machine."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace

import msgspec

from judgebox.errors import HostError, InputError
from judgebox.judging.court import Court
from judgebox.judging.hearing import Inquiry, Observer
from judgebox.judging.options import Options, limits_for
from judgebox.judging.steps import build_limits
from judgebox.judging.toolchains import toolchain_for
from judgebox.languages import catalog
from judgebox.languages.definition import Build
from judgebox.languages.overrides import Overrides
from judgebox.languages.submission import Submission
from judgebox.limits import ResolvedLimits, capped, public_limits, resolve_limits
from judgebox.problems.cases import read_cases
from judgebox.problems.comparison import Comparison
from judgebox.problems.problem import Problem
from judgebox.problems.rules import Checking
from judgebox.results import CaseResult, Judgement
from judgebox.sandbox.cancel import Cancellation
from judgebox.sandbox.runner import Runner
from judgebox.service.keeper import Keeper
from judgebox.service.order import Json, Order, Outcome, failure

_IF_THERE = '[ ! -e "$0" ] || exec "$BASH" "$0"'
"""The self-test, which shows that a failure is not the toolchain's, has no script."""


class Progress(Observer):
    """The tests that have ended, for another thread to read."""

    def __init__(self) -> None:
        self.tests: list[Json] = []
        self.first_test: float | None = None

    def testing(self, name: str) -> None:
        self.first_test = self.first_test or time.monotonic()

    def tested(self, result: CaseResult) -> None:
        self.tests.append(result.to_dict())


class Judge:
    """`stored` gives the problem for a digest, and runs never see the paths in `hidden`."""

    def __init__(
        self,
        runner: Runner,
        toolchains: Overrides,
        stored: Callable[[str], Problem],
        hidden: tuple[str, ...],
    ) -> None:
        self._runner, self._toolchains = runner, toolchains
        self._stored, self._hidden = stored, hidden

    def outcome(self, order: Order, progress: Progress, cancel: Cancellation) -> Outcome:
        """Return the outcome, which is JE if it cannot be judged. Raises `Cancelled`."""
        start, keeper = time.monotonic(), Keeper(order)
        try:
            judgement = self._judgement(order, progress, keeper, cancel)
        except (InputError, HostError) as error:
            return failure(order.language, str(error))
        outcome = keeper.outcome(judgement)
        outcome.compile_time = (progress.first_test or time.monotonic()) - start
        return outcome

    def _judgement(
        self, order: Order, progress: Progress, keeper: Keeper, cancel: Cancellation
    ) -> Judgement:
        cancel.check()
        submission = submission_in(order)
        problem = (
            _tamed(self._stored(order.archive), order.most) if order.archive else _inline(order)
        )
        asked = Options(limits=order.limits)
        wanted = public_limits(limits_for(submission.language, problem, asked))
        limits = public_limits(resolve_limits(wanted, maximum=order.most))
        options = Options(
            limits=limits, tolerance=order.tolerance, warm=order.warm, preload=order.preload
        )
        inquiry = Inquiry(lambda _: order.all, keeps_output=not order.archive, trim=keeper.trim)
        court = Court(self._runner, replace(problem, paths=self._hidden), self._toolchains, cancel)
        return court.judge(submission, options, progress, inquiry)


def installed(runner: Runner, toolchains: Overrides, only: Sequence[str] = ()) -> dict[str, str]:
    """Return the version of each language that can be judged here.

    Raises `HostError` if there is no sandbox, or no toolchain for a language that was named.
    """
    versions, _ = {}, runner.isolation
    for name in only or catalog.languages():
        try:
            versions[name] = toolchain_for(runner, catalog.named(name), toolchains).version
        except HostError:
            if only or name in toolchains:
                raise
    return versions


def submission_in(order: Order) -> Submission:
    """Return an order's program."""
    language = catalog.named(order.language)
    if order.build_script:
        build = Build(("{bash}", "-c", _IF_THERE, order.build_script), artifacts=("**/*",))
        limits = capped(build_limits(build), order.most)
        sizes = {"memory": f"{limits.memory}B", "disk": f"{limits.disk}B"}
        build = msgspec.structs.replace(build, cpu_time=limits.cpu_time, **sizes)
        language = msgspec.structs.replace(language, compile=build)
    name = f"main{language.source_extensions()[0]}"
    while name in order.include or name in order.data:
        name = f"_{name}"
    return Submission(
        label="the source",
        language=language,
        files={name: order.source},
        included=order.include,
        data=order.data,
        entry=order.entry,
        single=True,
        building=order.building,
    )


def _inline(order: Order) -> Problem:
    problem = read_cases(test.case() for test in order.tests * order.runs)
    if not (order.arguments or order.collect or order.merges_stderr or order.by_lines):
        return problem
    tests = [
        replace(
            test,
            arguments=order.arguments,
            collect=order.collect,
            merges_stderr=order.merges_stderr,
            comparison=Comparison(by_lines=order.by_lines),
        )
        for test in problem.tests
    ]
    return Problem(tests)


def _tamed(problem: Problem, most: ResolvedLimits) -> Problem:
    """A package may raise its checker's and the compiler's limits only to the operator's."""
    usual = resolve_limits(Checking().limits)
    ceiling = replace(
        most, cpu_time=max(most.cpu_time, usual.cpu_time), memory=max(most.memory, usual.memory)
    )
    return replace(
        problem,
        checking=replace(problem.checking, limits=capped(problem.checking.limits, ceiling)),
        terms=replace(problem.terms, compiling=capped(problem.terms.compiling, most)),
    )
