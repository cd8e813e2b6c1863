"""Verifying packages, with the submissions of all of them sharing the workers."""

import threading
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

from judgebox.errors import HostError, InputError
from judgebox.judging.court import Court
from judgebox.judging.hearing import Inquiry
from judgebox.judging.options import Options
from judgebox.judging.programs import submission_from
from judgebox.languages import catalog
from judgebox.languages.overrides import Overrides
from judgebox.limits import Limits, resolve_limits
from judgebox.problems.expectation import Expectation, JurySubmission, with_tags
from judgebox.problems.packages import Opener
from judgebox.results import CaseResult, Verdict
from judgebox.sandbox.cancel import Cancellation
from judgebox.sandbox.runner import Runner
from judgebox.verifying import agreement, timing
from judgebox.verifying.outcome import Entrant, Verification

_NOT_CODE = (
    ".md",
    ".txt",
    ".json",
    ".yaml",
    ".desc",
    ".class",
    ".o",
    ".exe",
    ".pyc",
    ".out",
    ".in",
)
_PACKAGES_AT_ONCE = 4


@dataclass(frozen=True, slots=True, kw_only=True)
class Request:
    """What the caller asks of every package."""

    limits: Limits
    toolchains: Overrides
    jobs: int
    only: Sequence[str] = ()
    """Globs for the submissions to show. Those that set the time limit are judged anyway."""
    all: bool = False


def verify(
    runner: Runner,
    packages: Sequence[tuple[str, Opener]],
    request: Request,
    progress: Callable[[int, int], None],
) -> Generator[Verification, None, None]:
    """Yield each package's verification, in order. `progress` gets what is done and the total."""
    cancel, _ = Cancellation(), runner.isolation  # With no sandbox, this raises.
    with (
        ThreadPoolExecutor(request.jobs) as workers,
        ThreadPoolExecutor(max(request.jobs, _PACKAGES_AT_ONCE)) as clerks,
    ):
        tally = _Tally(progress)
        try:
            cases = [_Package(name, runner, request, cancel, tally) for name, _ in packages]
            for case, (_, opener) in zip(cases, packages, strict=True):
                case.open(opener)
            yield from clerks.map(lambda case: case.verify(workers), cases)
        finally:
            cancel.cancel()
            for pool in (clerks, workers):
                pool.shutdown(wait=False, cancel_futures=True)


class _Tally:
    def __init__(self, progress: Callable[[int, int], None]) -> None:
        self._progress, self._lock = progress, threading.Lock()
        self._done = self._total = 0

    def add(self, *, done: int = 0, total: int = 0) -> None:
        with self._lock:
            self._done, self._total = self._done + done, self._total + total
            self._progress(self._done, self._total)


class _Package:
    def __init__(
        self, name: str, runner: Runner, request: Request, cancel: Cancellation, tally: _Tally
    ) -> None:
        self._result = Verification(name)
        self._runner, self._request, self._cancel, self._tally = runner, request, cancel, tally
        self._wanted: list[JurySubmission] = []
        self._setters: list[JurySubmission] = []

    def open(self, opener: Opener) -> None:
        result = self._result
        try:
            problem = opener()
            jury = list(filter(_is_code, problem.jury()))
        except InputError as error:
            result.errors.append(str(error))
            return
        result.name, result.problem = problem.name, problem
        result.time_limit = self._request.limits.cpu_time or problem.limits.cpu_time
        self._court = Court(self._runner, problem, self._request.toolchains, self._cancel)
        self._wanted = [each for each in jury if self._is_wanted(each.path)]
        if all(test.name.startswith("sample/") for test in problem.tests):
            result.errors.append(f"{result.name} has no tests in data/secret; generate them")
        if not jury:
            result.errors.append(f"{result.name} has no submissions; add an accepted one")
        if self._wanted and not result.time_limit:
            self._setters = [each for each in jury if timing.bounds_from_below(each.expectation)]
        self._tally.add(total=len({each.path for each in (*self._wanted, *self._setters)}))

    def _is_wanted(self, path: str) -> bool:
        names = (
            path,
            path.rpartition("/")[2],
            path.partition("/")[0],
            f"{self._result.name}/{path}",
        )
        globs = self._request.only
        return not globs or any(fnmatchcase(name, glob) for name in names for glob in globs)

    def verify(self, workers: ThreadPoolExecutor) -> Verification:
        result = self._result
        if not self._wanted:
            return result
        first = dict(
            zip(
                (x.path for x in self._setters),
                workers.map(self._judge, self._setters),
                strict=True,
            )
        )
        if not result.time_limit:
            self._derive_limit(first)
        # One that may be too slow on some tests has yet to be held to the limit there.
        done = {
            x.path: first[x.path] for x in self._setters if not timing.may_be_slow(x.expectation)
        }
        self._tally.add(total=sum(x.path in first.keys() - done.keys() for x in self._wanted))
        rest = [each for each in self._wanted if each.path not in done]
        done |= zip((each.path for each in rest), workers.map(self._judge, rest), strict=True)
        result.entrants = [done[each.path] for each in self._wanted]
        for entrant in filter(lambda each: each.path in first, result.entrants):
            if (judged := entrant.judgement) and judged.limits.cpu_time != result.time_limit:
                limits = replace(judged.limits, cpu_time=result.time_limit, wall_time=None)
                entrant.judgement = replace(judged, limits=limits)
        if any(each.judgement for each in result.entrants):
            try:
                self._court.staff()
            except HostError as error:
                result.errors.append(str(error))
        return result

    def _derive_limit(self, judged: dict[str, Entrant]) -> None:
        times = [
            test.cpu_time or 0
            for each in self._setters
            if (judgement := judged[each.path].judgement)
            for test in timing.binding_tests(each.expectation, judgement.tests)
        ]
        result = self._result
        if times:
            result.time_limit = timing.derive(max(times), self._court.problem.timing)
            result.derived = True
        else:
            result.time_limit = resolve_limits().cpu_time
            result.errors.append(
                f"{result.name} states no time limit, and no accepted submission ran to give one; "
                "state it with -t"
            )

    def _judge(self, jury: JurySubmission) -> Entrant:
        entrant = Entrant(jury.path, jury.expectation.label)
        try:
            self._hear(jury, entrant)
        except HostError as error:
            entrant.skipped = str(error)
        except InputError as error:
            entrant.objections.append(str(error))
        self._tally.add(done=1)
        return entrant

    def _hear(self, jury: JurySubmission, entrant: Entrant) -> None:
        problem, code = self._court.problem, jury.code
        expected = with_tags(jury.expectation, code)
        entrant.expected = expected.label
        known = code.language in catalog.languages() if code.language else None
        if not (known or (known is None and _has_known_language(jury))):
            raise HostError("judgebox does not know its language; add a definition for it")
        limit = self._result.time_limit
        options = Options(limits=replace(self._request.limits, cpu_time=limit or timing.UNTIMED))
        inquiry = Inquiry(
            lambda results: self._goes_on(expected, results),
            margin=problem.timing.slow_margin if limit and timing.should_be_slow(expected) else 1,
            keeps_output=False,
            may_be_old=True,
        )
        judged = entrant.judgement = self._court.judge(
            submission_from(code), options, None, inquiry
        )
        entrant.objections += agreement.objections(expected, judged, problem)
        entrant.warnings += timing.warnings(expected, judged, problem.timing)
        is_short = expected.share == "full" and agreement.has_best_score(judged, problem) is False
        if is_short and not entrant.objections:
            entrant.warnings.append(f"it scores {judged.score:g}, which is not the best")
        entrant.time_only = bool(entrant.objections) and agreement.turns_on_time(expected, judged)

    def _goes_on(self, expected: Expectation, results: Sequence[CaseResult]) -> bool:
        """Time-outs are dear, so a clear one ends the search unless the jury asks for more."""
        if self._request.all or any(demand.stated for demand in expected.demands):
            return True
        problem, limit = self._court.problem, self._result.time_limit or timing.UNTIMED
        if (
            expected.tolerated
            and not problem.scoring
            and agreement.may_yet_agree(expected, results)
        ):
            return True
        slow = [result for result in results if result.verdict == Verdict.TLE]
        if slow:
            narrow = all(timing.is_narrow(each, limit, problem.timing) for each in slow)
            return narrow and timing.should_be_slow(expected)
        return any(demand.score is None for demand in expected.demands)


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
