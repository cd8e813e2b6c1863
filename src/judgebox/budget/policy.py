"""What is stopped, and when, as the limits come near."""

import time
from collections.abc import Callable

from judgebox.budget.account import Account
from judgebox.budget.gauge import USUAL_GROWTH, Gauge, Pressure
from judgebox.budget.steps import Step

_GRACE = 1.0
"""How long memory may stay too high, and a step's other processes may outlive its first."""
_LAST_WORDS = 0.2
"""The least time that a tool gets to answer for itself, after the start or a step's last moment."""
_TICK = 0.5


class GiveUp(Exception):
    """The tool must end now."""

    def __init__(self, limit: str) -> None:
        self.limit = limit


class Policy:
    """`interrupt` reaches the running queries, and `alarm` tells the tool that time is up."""

    def __init__(
        self,
        account: Account,
        steps: list[Step],
        interrupt: Callable[[str], None],
        alarm: Callable[[], None],
    ) -> None:
        self._account, self._steps = account, steps
        self._interrupt, self._alarm = interrupt, alarm
        self._gauges = account.gauges()
        self.exhausted: str | None = None
        """The limit that has come too near for new work."""
        self._next_tick = 0.0
        self._tick = _TICK
        self._spared_until = time.monotonic() + _LAST_WORDS
        self._deadline = float("inf")
        self._pressed_since: float | None = None
        self._tolerated: dict[Gauge, float] = {}

    def admit(self, step: Step) -> None:
        """Watch a step that has started."""
        self._steps.append(step)
        self._tick = 0.02
        self._next_tick = min(self._next_tick, time.monotonic() + self._tick)

    def dismiss(self, step: Step) -> None:
        """Forget a step of which nothing is left."""
        self._steps.remove(step)
        self._account.peak_memory = max(self._account.peak_memory, step.peak)
        if step.killed:
            self._spared_until = time.monotonic() + _LAST_WORDS
            for gauge in self._gauges:
                gauge.due = 0

    def check(self) -> float:
        """Make the checks that are due, and return the seconds until the next. Raises `GiveUp`."""
        now = time.monotonic()
        if due := [gauge for gauge in self._gauges if gauge.due <= now]:
            for gauge in due:
                gauge.look(now)
            self._check_memory(now)
        if self._next_tick <= now:
            self._tick = min(2 * self._tick, _TICK)
            patience = min([self._tick, self._check_time(now), *map(self._check_step, self._steps)])
            self._next_tick = now + max(patience, 0.01)
        return min(self._next_tick, *(gauge.due for gauge in self._gauges)) - time.monotonic()

    def wind_down(self, limit: str) -> None:
        """Stop the steps and queries, and let no new one start."""
        if self.exhausted:
            return
        self.exhausted = limit
        self._account.cut_short("tool", limit, "exhausted")
        if limit == "signal":
            terms = self._account.terms
            soft, hard = terms.time_marks(terms.wall_time, 0)
            self._deadline, self._next_tick = time.monotonic() + hard - soft, 0
        self._alarm()
        for step in self._steps:
            self._stop(step, limit, "budget", gently=step.request["gently"])
        self._interrupt(limit)

    def _stop(self, step: Step, limit: str, cause: str, *, gently: bool = False) -> None:
        if step.killed:
            return
        (step.terminate if gently else step.kill)()
        if not step.stop:
            step.stop = limit, cause
            self._account.cut_short("step", limit, step.request["label"])

    def _check_memory(self, now: float) -> None:
        gauge = max(self._gauges, key=lambda gauge: gauge.pressure)
        if gauge.pressure < Pressure.ACT:
            self._pressed_since = None
            if gauge.pressure and not self._steps:
                self._interrupt("memory")
            return
        # What a dead step held takes a while to come back.
        freeing = any(step.killed for step in self._steps)
        if freeing and gauge.used <= self._tolerated.get(gauge, gauge.used):
            return
        if alive := [step for step in self._steps if not step.killed]:
            largest = max(alive, key=lambda step: step.memory(float("inf")))
            self._stop(largest, "memory", "budget")
            gauge.look(now)
            self._tolerated = {each: each.used + each.marks.last / 2 for each in self._gauges}
            return
        self._interrupt("memory")
        self._pressed_since = self._pressed_since or now
        if gauge.pressure == Pressure.LAST or now - self._pressed_since > _GRACE:
            raise GiveUp("memory")

    def _check_time(self, now: float) -> float:
        """Return the seconds before the next mark could be reached."""
        account, terms = self._account, self._account.terms
        account.update()
        patience = self._deadline - now
        overdue = "signal" if patience <= 0 else None
        for limit, speed in (("cpu_time", account.cores), ("wall_time", 1)):
            used = getattr(account, limit)
            soft, hard = terms.time_marks(getattr(terms, limit), account.family.least)
            if used >= soft:
                self.wind_down(limit)
            overdue = overdue or (limit if used >= hard else None)
            patience = min(patience, ((hard if self.exhausted else soft) - used) / speed)
        if overdue:
            if any(not step.killed for step in self._steps):
                self._spared_until = now + _GRACE
            for step in self._steps:
                self._stop(step, overdue, "budget")
            if now >= self._spared_until:
                raise GiveUp(overdue)
        return patience

    def _check_step(self, step: Step) -> float:
        """Hold a step to its own budget, and return the seconds before it could pass that."""
        own, patience = step.request["limits"], _TICK
        age = time.monotonic() - step.started
        lingers = step.outcome and age > step.outcome["wall_time"] + _GRACE
        if lingers and not (step.stop or step.killed):
            self._account.cut_short("step", None, f"left running: {step.request['label']}")
            step.kill()
        if step.killed or step.outcome:
            return patience
        held = step.memory(own["memory"] or float("inf"))
        for limit, used, speed in (
            ("cpu_time", step.cpu_time(), self._account.cores),
            ("wall_time", age, 1),
            ("memory", held, USUAL_GROWTH),
        ):
            if own[limit]:
                if used >= own[limit]:
                    self._stop(step, limit, "step_budget")
                patience = min(patience, (own[limit] - used) / speed)
        return patience
