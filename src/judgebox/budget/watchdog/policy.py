"""Decides what to stop, and when, as the limits come near."""

import os
import time
from collections.abc import Callable

from judgebox.budget.account import Account
from judgebox.budget.watchdog.memory_monitor import USUAL_GROWTH, MemoryMonitor, Pressure
from judgebox.budget.watchdog.steps import Step

_GRACE = 1.0
"""How long memory may stay too high, and a step's other processes may outlive its first."""
_ANSWER_TIME = 0.2
"""The time that a tool gets to answer, after the start or after a step is killed."""
_TICK = 0.5


class GiveUp(Exception):
    """The tool must end now. The argument names the limit."""


class Policy:
    """Checks the limits. `interrupt` stops the queries; closing `alarm` says that time is up."""

    def __init__(
        self, account: Account, steps: list[Step], interrupt: Callable[[str], None], alarm: int
    ) -> None:
        self._account, self._steps = account, steps
        self._interrupt, self._alarm = interrupt, alarm
        self._monitors = account.monitors()
        self.exhausted: str | None = None
        """The limit that has come too near for new work."""
        self._next_tick = 0.0
        self._tick = _TICK
        self._grace_until = time.monotonic() + _ANSWER_TIME
        self._deadline = float("inf")
        self._high_since: float | None = None
        self._tolerated: dict[MemoryMonitor, float] = {}

    def add_step(self, step: Step) -> None:
        """Watch a step that has started."""
        self._steps.append(step)
        self._tick = 0.02
        self._next_tick = min(self._next_tick, time.monotonic() + self._tick)

    def remove_step(self, step: Step) -> None:
        """Forget a step whose processes have all ended."""
        self._steps.remove(step)
        self._account.tree.peak = max(self._account.tree.peak, step.tree.peak)
        if step.killed:
            self._grace_until = time.monotonic() + _ANSWER_TIME
            for monitor in self._monitors:
                monitor.due = 0

    def check(self) -> float:
        """Make the checks that are due, and return the seconds until the next. Raises `GiveUp`."""
        now = time.monotonic()
        if due := [monitor for monitor in self._monitors if monitor.due <= now]:
            for monitor in due:
                monitor.sample(now)
            self._check_memory(now)
        if self._next_tick <= now:
            self._tick = min(2 * self._tick, _TICK)
            delay = min([self._tick, self._check_time(now), *map(self._check_step, self._steps)])
            self._next_tick = now + max(delay, 0.01)
        return min(self._next_tick, *(monitor.due for monitor in self._monitors)) - time.monotonic()

    def wind_down(self, limit: str) -> None:
        """Stop the steps and queries, and let no new one start."""
        if self.exhausted:
            return
        self.exhausted = limit
        self._account.cut_short("tool", limit, "exhausted")
        if limit == "signal":
            limits = self._account.limits
            soft, hard = limits.time_thresholds(limits.wall_time, 0)
            self._deadline, self._next_tick = time.monotonic() + hard - soft, 0
        os.close(self._alarm)
        for step in self._steps:
            self._stop(step, limit, "budget", sigterm=step.request["is_tool"])
        self._interrupt(limit)

    def _stop(self, step: Step, limit: str, cause: str, *, sigterm: bool = False) -> None:
        if step.killed:
            return
        (step.terminate if sigterm else step.kill)()
        if not step.stop:
            step.stop = limit, cause
            self._account.cut_short("step", limit, step.request["label"])

    def _check_memory(self, now: float) -> None:
        monitor = max(self._monitors, key=lambda monitor: monitor.pressure)
        if monitor.pressure < Pressure.ACT:
            self._high_since = None
            if monitor.pressure and not self._steps:
                self._interrupt("memory")
            return
        # What a dead step held takes a while to come back.
        freeing = any(step.killed for step in self._steps)
        if freeing and monitor.used <= self._tolerated.get(monitor, monitor.used):
            return
        if alive := [step for step in self._steps if not step.killed]:
            largest = max(alive, key=lambda step: step.tree.memory())
            self._stop(largest, "memory", "budget")
            monitor.sample(now)
            self._tolerated = {
                each: each.used + each.thresholds.last / 2 for each in self._monitors
            }
            return
        self._interrupt("memory")
        self._high_since = self._high_since or now
        if monitor.pressure == Pressure.LAST or now - self._high_since > _GRACE:
            raise GiveUp("memory")

    def _check_time(self, now: float) -> float:
        """Return the seconds before the next threshold could be reached."""
        account, limits = self._account, self._account.limits
        account.update()
        delay = self._deadline - now
        overdue = "signal" if delay <= 0 else None
        for limit, speed in (("cpu_time", account.cores), ("wall_time", 1)):
            used = getattr(account, limit)
            soft, hard = limits.time_thresholds(getattr(limits, limit), account.tree.lower_bound)
            if used >= soft:
                self.wind_down(limit)
            overdue = overdue or (limit if used >= hard else None)
            delay = min(delay, ((hard if self.exhausted else soft) - used) / speed)
        if overdue:
            if any(not step.killed for step in self._steps):
                self._grace_until = now + _GRACE
            for step in self._steps:
                self._stop(step, overdue, "budget")
            if now >= self._grace_until:
                raise GiveUp(overdue)
        return delay

    def _check_step(self, step: Step) -> float:
        """Hold a step to its own budget, and return the seconds before it could pass that."""
        own, delay = step.request["limits"], _TICK
        age = time.monotonic() - step.started
        lingers = step.outcome and age > step.outcome["wall_time"] + _GRACE
        if lingers and not (step.stop or step.killed):
            self._account.cut_short("step", None, f"left running: {step.request['label']}")
            step.kill()
        if step.killed or step.outcome:
            return delay
        held = step.tree.memory(own["memory"] or float("inf"))
        for limit, used, speed in (
            ("cpu_time", step.cpu_time(), self._account.cores),
            ("wall_time", age, 1),
            ("memory", held, USUAL_GROWTH),
        ):
            if own[limit]:
                if used >= own[limit]:
                    self._stop(step, limit, "step_budget")
                delay = min(delay, (own[limit] - used) / speed)
        return delay
