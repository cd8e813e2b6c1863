"""The public face of a runner. What only judging or asyncio needs is imported on first use."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Self

from judgebox.api.command import StrPath, make_job
from judgebox.languages.overrides import check_overrides
from judgebox.limits import Limits
from judgebox.results import Judgement, Run
from judgebox.sandbox.cancel import Cancellation
from judgebox.sandbox.runner import Runner

if TYPE_CHECKING:
    from judgebox.languages.source import Source
    from judgebox.problems.problem import Case


class Sandbox:
    """Runs and judges under one isolation and one limiter, for any number of threads.

    It starts on first use. `auto` takes the strongest choice that works here, and never `none`.
    `toolchains` maps a language to the executable or prefix to use in place of the one on PATH.
    """

    def __init__(
        self,
        *,
        isolation: str = "auto",
        limiter: str = "auto",
        toolchains: Mapping[str, StrPath] | None = None,
    ) -> None:
        self._toolchains = check_overrides({} if toolchains is None else toolchains)
        self._runner = Runner(isolation=isolation, limiter=limiter)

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
            toolchains=self._toolchains,
        )
        return self._runner.run(job)

    async def run_async(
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
        """Like `run`. Cancelling it kills the run, and waits for the clean-up."""
        from judgebox.api.threads import in_thread

        def work(cancel: Cancellation) -> Run:
            job = make_job(
                command,
                files=files,
                stdin=stdin,
                limits=limits,
                dirs=dirs,
                cwd=cwd,
                env=env,
                collect=collect,
                toolchains=self._toolchains,
            )
            return self._runner.run(job, cancel)

        return await in_thread(work)

    def judge(
        self,
        source: "StrPath | Source",
        problem: "StrPath | Iterable[Case]",
        *,
        limits: Limits | None = None,
        language: str | None = None,
        entry: str | None = None,
        include: Iterable[StrPath] = (),
        all: bool = False,
        tolerance: float | None = None,
        raw_input: bool = False,
    ) -> Judgement:
        """Judge a file, a folder, a zip or a `Source` on a folder or zip of tests, or on cases.

        `entry` names the main file or class, and `include` adds starter files or jars. Judging
        stops at the first failure unless `all`. `tolerance` is the absolute or relative error
        allowed in numbers. `raw_input` keeps the bytes of input files as they are.

        Raises `JudgeboxError` for bad input, and for a host with no toolchain or no sandbox.
        """
        from judgebox.judging.judge import Options, judge

        options = Options(
            limits=limits,
            language=language,
            entry=entry,
            include=include,
            all=all,
            tolerance=tolerance,
            raw_input=raw_input,
        )
        return judge(self._runner, source, problem, options, self._toolchains)

    async def judge_async(
        self,
        source: "StrPath | Source",
        problem: "StrPath | Iterable[Case]",
        *,
        limits: Limits | None = None,
        language: str | None = None,
        entry: str | None = None,
        include: Iterable[StrPath] = (),
        all: bool = False,
        tolerance: float | None = None,
        raw_input: bool = False,
    ) -> Judgement:
        """Like `judge`. Cancelling it kills the run in progress, and waits for the clean-up."""
        from judgebox.api.threads import in_thread
        from judgebox.judging.judge import Options, judge

        options = Options(
            limits=limits,
            language=language,
            entry=entry,
            include=include,
            all=all,
            tolerance=tolerance,
            raw_input=raw_input,
        )
        return await in_thread(
            lambda cancel: judge(
                self._runner, source, problem, options, self._toolchains, cancel=cancel
            )
        )

    def close(self) -> None:
        """Release the sandbox's processes and cgroups."""
        self._runner.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
