"""The watchdog's process: it serves the tool's requests, and carries out what `Policy` decides."""

import contextlib
import os
import selectors
import signal
import socket
import sys
import time
from typing import NoReturn

from judgebox.budget import channel, statistics
from judgebox.budget.account import UNKNOWN, Account
from judgebox.budget.channel import EXIT_SIGNAL, Message
from judgebox.budget.watchdog.policy import GiveUp, Policy
from judgebox.budget.watchdog.steps import Step, reap, signal_all
from judgebox.errors import InputError
from judgebox.host import processes
from judgebox.linux import adopt_orphans

_EXIT_TIMEOUT = 2.0


def main() -> None:
    """Serve the channel whose descriptor is the last argument."""
    control = socket.socket(fileno=int(sys.argv[-1]))
    if hello := channel.receive(control)[0]:
        Watchdog(control, hello).serve()


class Watchdog:
    """The event loop. Each request brings a socket for its reply, so any thread can ask."""

    def __init__(self, control: socket.socket, hello: Message) -> None:
        self._control, self._stats = control, hello["stats"]
        self._tool: int = hello["tool"]
        self._account = Account(hello)
        self._answer_delivered = False
        """Whether the tool has asked for the recorded answer, to print it."""
        self._steps: list[Step] = []
        self._listeners: list[socket.socket] = []
        self._policy = Policy(self._account, self._steps, self._interrupt, hello["alarm"])
        self._events = selectors.PollSelector()
        self._events.register(control, selectors.EVENT_READ, self._handle_request)
        self._watch_children()

    def serve(self) -> NoReturn:
        """Serve until the budget is closed, the tool has exited, or the tool must be ended."""
        try:
            self._policy.check()
            self._acknowledge_start()
            while os.getppid() == self._tool:
                for key, _ in self._events.select(self._policy.check()):
                    if self._events.get_map().get(key.fd) is key:  # A handler may remove another.
                        key.data()
        except GiveUp as limit:
            self._give_up(str(limit))
        self._drain_requests()
        self._close("died", None)

    def _acknowledge_start(self) -> None:
        error = self._save("running")
        channel.send(self._control, {"error": error})
        if error:
            os._exit(1)

    def _stop_watching(self, step: Step) -> None:
        with contextlib.suppress(KeyError):
            self._events.unregister(step.reply)

    def _watch_children(self) -> None:
        adopt_orphans(True)
        source, sink = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        signal.set_wakeup_fd(sink, warn_on_full_buffer=False)
        signal.pthread_sigmask(signal.SIG_SETMASK, ())
        # Those that end processes are for the tool, and a step does not inherit a handler.
        for number in (signal.SIGCHLD, signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: None)

        def on_signal() -> None:
            os.read(source, 4096)
            self._reap()

        self._events.register(source, selectors.EVENT_READ, on_signal)

    def _handle_request(self) -> None:
        request, fds = channel.receive(self._control)
        if not request:
            self._close("died", None)
        reply = socket.socket(fileno=fds.pop(0)) if fds else None
        self._note(request)
        match request["do"], reply:
            case "close", _:
                self._close(request["ending"], reply)
            case "terminate", _:
                self._policy.wind_down("signal")
            case "run", socket.socket() as reply:
                self._start(request, reply, fds)
            case "listen", socket.socket() as reply:
                reply.setblocking(False)
                self._listeners.append(reply)
            case do, socket.socket() as reply:
                self._answer_delivered |= do == "conclude" and self._account.answer is not None
                with reply:
                    channel.send(reply, self._account.state() | {"limit": self._policy.exhausted})

    def _note(self, request: Message) -> None:
        if request["do"] == "record":
            self._account.answer = request["answer"]
        elif request["do"] == "cut_short":
            self._account.cut_short(request["what"], request["limit"], request["detail"])

    def _drain_requests(self) -> None:
        self._control.setblocking(False)
        with contextlib.suppress(BlockingIOError):
            while request := channel.receive(self._control)[0]:
                self._note(request)

    def _start(self, request: Message, reply: socket.socket, streams: list[int]) -> None:
        try:
            if limit := self._policy.exhausted:
                self._account.cut_short("step", limit, f"not started: {request['label']}")
                refusal: Message = {"refused": limit}
            else:
                step = Step(request, reply, streams)
                self._policy.add_step(step)
                self._events.register(reply, selectors.EVENT_READ, lambda: self._abandon(step))
                return
        except (OSError, ValueError) as error:
            refusal = {"error": getattr(error, "strerror", str(error))}
            refusal["about"] = getattr(error, "filename", None)
        finally:
            for fd in streams:
                os.close(fd)
        with reply:
            channel.send(reply, refusal)

    def _abandon(self, step: Step) -> None:
        """Kill a step whose caller has stopped waiting."""
        self._stop_watching(step)
        self._account.cut_short("step", None, f"abandoned: {step.request['label']}")
        step.kill()

    def _reap(self) -> None:
        for step in reap(self._steps):
            self._policy.remove_step(step)
            self._stop_watching(step)
            with step.reply:
                channel.send(step.reply, {**(step.outcome or {}), "stop": step.stop})

    def _interrupt(self, limit: str) -> None:
        for listener in list(self._listeners):
            try:
                listener.send(limit.encode(), socket.MSG_NOSIGNAL)
            except BlockingIOError:
                continue
            except OSError:
                self._listeners.remove(listener)
                listener.close()

    def _save(self, ending: str) -> str | None:
        """Write the statistics, and return what went wrong."""
        if self._stats:
            self._account.update()
            try:
                statistics.merge(self._stats, self._account.resources(ending))
            except InputError as error:
                return str(error)
        return None

    def _save_or_warn(self, ending: str) -> None:
        if error := self._save(ending):
            with contextlib.suppress(OSError):
                os.write(2, os.fsencode(f"judgebox: {error}\n"))

    def _close(self, ending: str, reply: socket.socket | None) -> NoReturn:
        for step in self._steps:
            if not step.killed:
                self._abandon(step)
        deadline = time.monotonic() + _EXIT_TIMEOUT
        while self._steps and time.monotonic() < deadline:
            self._reap()
            time.sleep(0.002)
        self._save_or_warn(ending)
        if ending != "finished" and self._account.answer and not self._answer_delivered:
            self._print_answer()
        if reply:
            channel.send(reply, self._account.state())
        os._exit(0)

    def _print_answer(self) -> None:
        with contextlib.suppress(OSError), open(1, "wb", closefd=False) as stdout:
            # The tool may have left a line unfinished.
            stdout.write(os.fsencode(f"\n{self._account.answer or UNKNOWN}\n"))

    def _give_up(self, limit: str) -> NoReturn:
        """Print the answer, then end the tool. A harness stops reading when the tool exits."""
        tool = processes.process(self._tool)
        if tool and not tool.has_terminal:  # A shell would take a stop for Ctrl-Z.
            signal_all([self._tool], signal.SIGSTOP)
        self._account.update()
        ours = {self._tool, os.getpid()}
        signal_all(processes.process_tree(self._tool).keys() - ours, signal.SIGKILL)
        self._drain_requests()
        self._account.cut_short("tool", limit, "ended by the watchdog")
        self._save_or_warn("gave_up")
        self._print_answer()
        signal_all([self._tool], EXIT_SIGNAL)
        signal_all([self._tool], signal.SIGCONT)
        deadline = time.monotonic() + _EXIT_TIMEOUT
        while os.getppid() == self._tool:
            if time.monotonic() > deadline:
                signal_all([self._tool], signal.SIGKILL)
            time.sleep(0.005)
        os._exit(0)
