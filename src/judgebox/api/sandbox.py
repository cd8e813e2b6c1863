"""The public `Sandbox`. What only judging or asyncio needs is imported on first use."""

from collections.abc import Callable, Coroutine, Iterable, Iterator, Mapping, Sequence
from contextvars import ContextVar, copy_context
from functools import wraps
from typing import TYPE_CHECKING, Any, ParamSpec, Self, TypeVar

from judgebox.api.command import make_job, make_runner
from judgebox.arguments import StrPath
from judgebox.errors import InputError
from judgebox.languages.overrides import check_overrides
from judgebox.limits import Limits
from judgebox.results import Judgement, Run
from judgebox.sandbox.cancel import Cancellation

if TYPE_CHECKING:
    from judgebox.judging.options import JudgeOptions
    from judgebox.languages.source import Source
    from judgebox.problems.problem import Case

P = ParamSpec("P")
T = TypeVar("T")

_cancellation: ContextVar[Cancellation | None] = ContextVar("cancellation", default=None)
"""How a coroutine stops the method that works for it."""


def _as_coroutine(method: Callable[P, T]) -> Callable[P, Coroutine[Any, Any, T]]:
    @wraps(method)
    async def coroutine(*args: P.args, **kwargs: P.kwargs) -> T:
        from judgebox.api.threads import in_thread

        def work(cancel: Cancellation) -> T:
            _cancellation.set(cancel)
            return method(*args, **kwargs)

        return await in_thread(lambda cancel: copy_context().run(work, cancel))

    coroutine.__name__ += "_async"
    coroutine.__qualname__ += "_async"
    coroutine.__doc__ = (
        f"Like `{method.__name__}`. Cancelling it kills the run, and awaits the clean-up."
    )
    return coroutine


class Sandbox:
    """Runs and judges under one isolation and one limiter, for any number of threads.

    It starts on first use. `auto` takes the strongest choice that works here, and never `none`.
    `toolchains` maps a language to the executable or prefix to use in place of the one on PATH.
    `cap_address_space` makes `poll` also refuse address space beyond the memory limit and a grace.
    `image` is a container image, or a `docker save` archive, to be the root of every run.
    """

    def __init__(
        self,
        *,
        isolation: str = "auto",
        limiter: str = "auto",
        cap_address_space: bool = False,
        toolchains: Mapping[str, StrPath] | None = None,
        image: StrPath | None = None,
    ) -> None:
        self._toolchains = check_overrides({} if toolchains is None else toolchains)
        self._runner = make_runner(isolation, limiter, cap_address_space, image)

    @property
    def isolation(self) -> str:
        """The isolation in force. Raises `JudgeboxError` if the host cannot give one."""
        return self._runner.isolation

    @property
    def limiter(self) -> str:
        """The limiter in force. Raises `JudgeboxError` if the host cannot give one."""
        return self._runner.limiter

    def run(
        self,
        command: Sequence[StrPath],
        *,
        files: Mapping[str, bytes | str] | None = None,
        stdin: bytes | str = b"",
        limits: Limits | None = None,
        dirs: Iterable[StrPath] = (),
        cwd: StrPath | None = None,
        env: Mapping[str, str] | None = None,
        collect: Iterable[str] = (),
    ) -> Run:
        """Run a command in a fresh work folder that holds `files`.

        `dirs` are the caller's paths to show, read-only unless written `PATH:rw`. `collect` has
        globs for the files to return in `Run.files`. What the program does is always a result;
        only the caller's or the host's fault raises `JudgeboxError`.
        """
        job = make_job(
            command,
            files=files,
            stdin=stdin,
            limits=limits,
            dirs=dirs,
            cwd=cwd,
            env=env,
            collect=collect,
            toolchains=None if self._runner.image else self._toolchains,
        )
        return self._runner.run(job, _cancellation.get())

    def judge(
        self, /, source: "StrPath | Source", problem: "StrPath | Iterable[Case]", **options: Any
    ) -> Judgement:
        """Judge a file, a folder, a zip or a `Source` on a package, plain tests, or cases.

        `limits` is a `Limits` for each test, and `language_limits` maps a language to its own.
        The other keywords are the options of `judgebox judge --help`, with `_` for `-`, as in
        `all=True`, `tolerance=1e-6` or `checker="check.cpp"`. A repeatable one takes a list.

        Raises `JudgeboxError` for bad input, and for a host with no toolchain or no sandbox.
        """
        from judgebox.judging.options import JudgeOptions

        return self._judge(
            source, problem, JudgeOptions.from_keywords(options), _cancellation.get()
        )

    def judge_many(
        self,
        /,
        pairs: "Iterable[tuple[StrPath | Source, StrPath | Iterable[Case]]]",
        *,
        jobs: int | None = None,
        **options: Any,
    ) -> Iterator[Judgement]:
        """Yield the judgement of each source and problem, in order, taking `pairs` as it goes.

        `jobs` are judged at once, by default one for each core. The options are those of `judge`,
        but Python runs warm unless `warm=False`. A bad pair raises when its turn comes.
        """
        from judgebox.judging.options import JudgeOptions
        from judgebox.judging.parallel import check_jobs, in_order

        checked = JudgeOptions.from_keywords({"warm": True} | options)

        def work(pair: Any, cancel: Cancellation) -> Judgement:
            if not (isinstance(pair, tuple | list) and len(pair) == 2):
                raise InputError(f"each pair must be (source, problem), not {pair!r:.80}")
            return self._judge(pair[0], pair[1], checked, cancel)

        return in_order(work, pairs, check_jobs(jobs))

    def _judge(
        self,
        source: "StrPath | Source",
        problem: "StrPath | Iterable[Case]",
        options: "JudgeOptions",
        cancel: Cancellation | None,
    ) -> Judgement:
        from judgebox.judging.problem_judge import ProblemJudge
        from judgebox.judging.programs.builder import ProgramBuilder

        builder = ProgramBuilder(self._runner, self._toolchains, cancel=cancel)
        return ProblemJudge.load(builder, problem, options).judge(source)

    run_async = _as_coroutine(run)
    judge_async = _as_coroutine(judge)

    def close(self) -> None:
        """Release the sandbox's processes and cgroups."""
        self._runner.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
