"""Two runs in boxes of their own, each with its stdout piped straight to the other's stdin.

We hold both pipes open for reading, so neither side gets a SIGPIPE: what it writes after the other
has gone is read here and dropped. We also hold the program's stdout, so the interactor sees its end
only once the program's ending is recorded. The interactor's stdout is its own, since some close it
to end the input, and then read the answer.
"""

import contextlib
import fcntl
import os
import select
import threading
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from judgebox.errors import Cancelled, HostError
from judgebox.linux import memory_file
from judgebox.results import Run, Status
from judgebox.sandbox.boxes.box import BoxError
from judgebox.sandbox.cancel import Cancellation
from judgebox.sandbox.execution.attempt import HostOutOfMemory
from judgebox.sandbox.job import Job, Peer
from judgebox.sandbox.runner import TRIES, Runner, admit_together
from judgebox.units import MiB

_EXIT_GRACE = 3
"""Seconds in which an interactor whose stdout has closed counts as having been exiting."""


class InteractiveRuns(NamedTuple):
    """How both sides ended. Neither has a `stdout`, and the output limit holds for stderr alone."""

    program: Run
    interactor: Run
    program_ended_first: bool


def run_interactive(
    runner: Runner,
    program: Job,
    interactor: Job,
    *,
    is_final: Callable[[Run], bool],
    cancel: Cancellation | None = None,
) -> InteractiveRuns:
    """Run both to their ends. Raises `InputError`, `HostError` or `Cancelled`.

    If `is_final` holds for the interactor's run, a program that is still running is killed, and
    has the cause `interactor`. A program that fails takes the interactor with it.
    """
    tries = 1
    while True:
        try:
            with (
                admit_together(program, interactor, cancel=cancel),
                contextlib.ExitStack() as stack,
            ):
                return _Session(runner, is_final, stack).run(program, interactor, cancel)
        except (BoxError, HostOutOfMemory):
            if tries == TRIES:
                raise
            tries += 1
        except OSError as error:
            raise HostError(f"the host could not carry out the interactive run: {error}") from error


class _Session:
    def __init__(
        self, runner: Runner, is_final: Callable[[Run], bool], stack: contextlib.ExitStack
    ) -> None:
        self._runner, self._is_final, self._stack = runner, is_final, stack
        self._ready, self._abort = threading.Barrier(2), Cancellation()
        self._over = threading.Event(), threading.Event()
        self._runs: dict[int, Run] = {}
        self._interactor_left = False
        self._errors: list[BaseException] = []
        waits = self._own(memory_file("waits"))
        pipes = self._pipe(), self._pipe()
        halts = self._own(os.eventfd(0)), self._own(os.eventfd(0))
        self._peers = [
            Peer(side, pipes[side][0], pipes[1 - side][1], halts[side], waits, self._wait_for_start)
            for side in (0, 1)
        ]

    def _own(self, fd: int) -> int:
        self._stack.callback(os.close, fd)
        return fd

    def _pipe(self) -> tuple[int, int]:
        source, sink = map(self._own, os.pipe())
        os.fchmod(source, 0o666)  # for /dev/stdin and /dev/stdout under any user
        with contextlib.suppress(OSError):
            fcntl.fcntl(source, fcntl.F_SETPIPE_SZ, MiB)
        return source, sink

    def _wait_for_start(self) -> None:
        try:
            self._ready.wait()
        except threading.BrokenBarrierError:
            raise Cancelled("the other side could not start") from None

    def run(self, program: Job, interactor: Job, cancel: Cancellation | None) -> InteractiveRuns:
        if cancel:
            cancel.attach(self._abort.cancel)
            self._stack.callback(cancel.detach, self._abort.cancel)
        sides = [
            threading.Thread(target=self._run_side, args=(job, peer), daemon=True)
            for job, peer in zip((program, interactor), self._peers, strict=True)
        ]
        try:
            for side in sides:
                side.start()
            for side in sides:
                side.join()
        except BaseException as error:
            self._fail(error)
            for side in filter(threading.Thread.is_alive, sides):
                side.join()
            raise
        if self._errors:
            raise self._errors[0]
        first, second = self._peers
        program_ended_first = first.ended < second.ended and not self._interactor_left
        return InteractiveRuns(self._runs[0], self._runs[1], program_ended_first)

    def _fail(self, error: BaseException) -> None:
        self._errors.append(error)
        self._ready.abort()
        self._abort.cancel()

    def _run_side(self, job: Job, peer: Peer) -> None:
        try:
            run = self._runs[peer.side] = self._runner.run(replace(job, peer=peer), self._abort)
            failed = self._is_final(run) if peer.side else run.status != Status.OK
            if failed and not peer.side and _has_no_writer(peer.stdin):
                # The input may have ended only because the interactor did, which then came first.
                self._interactor_left = self._over[1].wait(_EXIT_GRACE)
            if failed:
                os.eventfd_write(self._peers[1 - peer.side].halt, 1)
        except BaseException as error:
            self._fail(error)
        peer.close_stdout()
        self._over[peer.side].set()
        self._drain(peer.stdin, until=self._over[1 - peer.side])

    @staticmethod
    def _drain(source: int, until: threading.Event) -> None:
        events = select.poll()
        events.register(source, select.POLLIN)
        # A process that the caller forked meanwhile could keep the end of the file from coming.
        while not until.is_set() and not (events.poll(100) and not os.read(source, MiB)):
            pass


def _has_no_writer(pipe: int) -> bool:
    events = select.poll()
    events.register(pipe, select.POLLHUP)
    return bool(events.poll(0))
