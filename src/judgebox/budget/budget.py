"""`Budget`, the public interface of this package."""

import contextlib
import os
import signal
import threading
from collections.abc import Callable, Mapping, Sequence
from typing import Self

from judgebox.arguments import StrPath, command_words, text_of, variables_of
from judgebox.budget import statistics
from judgebox.budget.account import UNKNOWN
from judgebox.budget.answers import watcher
from judgebox.budget.channel import Message
from judgebox.budget.limits import resolve_budget
from judgebox.budget.running import run_step
from judgebox.budget.tool.client import WatchdogClient, under_watchdog
from judgebox.budget.tool.output import Destination, line_by_line
from judgebox.budget.tool.queries import Queries, Query
from judgebox.errors import InputError
from judgebox.limits import Limits
from judgebox.results import Run
from judgebox.units import MiB

MAX_ANSWER = 8192

_HEAP_SHARE = 11 / 30
"""As much again goes to native memory, and the rest to the tool itself and to headroom."""
_open: set[int] = set()
"""The processes that are within a budget's block."""


class Budget:
    """Limits for this process and its descendants, enforced early enough to give an answer.

    Use it in a `with` block. Numbers are seconds and bytes; text may have a unit. The defaults are
    15 GB, 900 s of CPU time, 16/15 of that in wall time, and 4 cores; a tighter cgroup wins.
    `cpu_used` is time that other processes spent before this one. `stats` is a JSON file to merge
    a `resources` section into. The headrooms say how far ahead of the limits to act.

    As a last resort, the recorded answer or `UNKNOWN` is printed and the process exits with 0.
    """

    def __init__(
        self,
        *,
        memory: float | str | None = None,
        cpu_time: float | str | None = None,
        wall_time: float | str | None = None,
        cores: int | None = None,
        cpu_used: float | str = 0,
        stats: StrPath | None = None,
        memory_headroom: float | str | None = None,
        time_headroom: float | str | None = None,
    ) -> None:
        given = Limits(memory=memory, cpu_time=cpu_time, wall_time=wall_time, cores=cores)
        self._limits = resolve_budget(given, cpu_used, memory_headroom, time_headroom)
        self._stats = None if stats is None else os.path.realpath(text_of(stats, "stats"))
        self._stack = contextlib.ExitStack()
        self._lock = threading.Lock()
        self._queries: dict[int, Queries] = {}
        self._open_client: WatchdogClient | None = None
        self._owner = 0
        self._last_state: Message | None = None

    def __enter__(self) -> Self:
        if self._owner or os.getpid() in _open:
            raise InputError("a process has one budget at a time, and each is entered only once")
        if self._stats:
            statistics.load(self._stats)
        self._open_client = self._stack.enter_context(under_watchdog(self._limits, self._stats))
        self._owner = os.getpid()
        _open.add(self._owner)
        return self

    def __exit__(self, kind: type[BaseException] | None, *details: object) -> None:
        if os.getpid() != self._owner:
            return
        with self._stack:
            _open.discard(self._owner)
            failed = kind is not None and not issubclass(kind, SystemExit)
            if failed:
                limit = "memory" if kind is MemoryError else None
                self._client.notify("cut_short", what="tool", limit=limit, detail=repr(kind))
            exhausted = self.exhausted
            state = self._client.call("close", ending="error" if failed else "finished")
            self._last_state, self._open_client = state | {"exhausted": exhausted}, None
            if queries := self._queries.get(self._owner):
                queries.close()

    @property
    def _client(self) -> WatchdogClient:
        if not self._open_client:
            raise InputError("this budget is not open; use it within `with Budget(...) as budget:`")
        return self._open_client

    @property
    def limits(self) -> Limits:
        """The limits in force."""
        return Limits(**{name: getattr(self._limits, name) for name in self._limits.sources})

    @property
    def exhausted(self) -> bool:
        """Whether time is so nearly up that the tool should conclude."""
        return bool(self._last_state["exhausted"]) if self._last_state else self._client.exhausted

    def run(
        self,
        command: Sequence[StrPath],
        *,
        cpu_time: float | str | None = None,
        wall_time: float | str | None = None,
        memory: float | str | None = None,
        on_line: Callable[[str], object] | None = None,
        stdout: Destination = None,
        cwd: StrPath | None = None,
        env: Mapping[str, str] | None = None,
    ) -> Run:
        """Run a step, within limits of its own if any are given. Once `exhausted`, none starts.

        Its output passes to this process's, or to the path, descriptor or file `stdout`, and the
        run keeps the last 64 KiB. `on_line` gets each line of stdout. `env` adds to the variables.
        Raises `JudgeboxError` for a command that cannot start.
        """
        return run_step(
            self._client,
            command_words(command),
            Limits(cpu_time=cpu_time, wall_time=wall_time, memory=memory),
            watch=line_by_line(on_line) if on_line else None,
            stdout=stdout,
            cwd=None if cwd is None else text_of(cwd, "cwd"),
            env=None if env is None else variables_of(env),
        )

    def interruptible(
        self, interrupt: Callable[[], object]
    ) -> contextlib.AbstractContextManager[Query]:
        """Return a block for a query, which another thread stops by calling `interrupt`.

        An exception from a query that was interrupted, or a `MemoryError`, ends only the block.
        """
        if not callable(interrupt):
            raise InputError(f"interruptible takes a function to call, not {interrupt!r}")
        client = self._client
        with self._lock:
            if os.getpid() not in self._queries:
                self._queries[os.getpid()] = Queries(client)
        return self._queries[os.getpid()].watch(interrupt)

    def record(self, answer: str) -> None:
        """Keep an answer that is valid even if the rest is cut short, such as a violation."""
        if not (isinstance(answer, str) and 0 < len(answer) <= MAX_ANSWER):
            raise InputError(
                f"an answer must be text of 1 to {MAX_ANSWER:,} characters, not {answer!r:.80}"
            )
        self._client.notify("record", answer=answer)

    def incomplete(self, reason: str) -> None:
        """Note that some work was left undone, so that `conclude` makes no claim."""
        self._client.notify("cut_short", what="tool", limit=None, detail=str(reason)[:200])

    def conclude(self, claim: str) -> str:
        """Return the recorded answer; else `claim` if nothing was cut short; else `UNKNOWN`."""
        state = self._last_state or self._client.call("conclude")
        return state.get("answer") or (claim if state.get("complete") else UNKNOWN)

    def jvm_options(self, *, short_lived: bool = True) -> list[str]:
        """Return options that keep one JVM within the budget, and that spend little CPU time."""
        cores = min(self._limits.cores, len(os.sched_getaffinity(0)))
        return [
            f"-Xmx{max(int(self._limits.memory * _HEAP_SHARE) // MiB, 8)}m",
            f"-XX:ActiveProcessorCount={cores}",
            "-XX:+UseSerialGC",
            "-XX:+ExitOnOutOfMemoryError",
            "-XX:-UsePerfData",
            *(["-XX:TieredStopAtLevel=1"] if short_lived else []),
        ]


def run_tool(budget: Budget, command: list[str], answer: str | None) -> Run:
    """Enter a budget, and run a whole tool in it. A line that matches `answer` is recorded."""
    watch = watcher(answer, lambda line: budget.record(line[:MAX_ANSWER])) if answer else None
    with budget:
        previous = signal.signal(signal.SIGTERM, lambda *_: budget._client.notify("terminate"))
        try:
            return run_step(budget._client, command, Limits(), watch=watch, is_tool=True)
        finally:
            signal.signal(signal.SIGTERM, previous)
