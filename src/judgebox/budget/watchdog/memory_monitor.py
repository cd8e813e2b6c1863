"""Samples memory against one cap, more often as the cap comes nearer."""

from collections.abc import Callable
from enum import IntEnum

from judgebox.budget.limits import GB, MB, BudgetLimits

USUAL_GROWTH = 6 * GB
"""Bytes a second that a tool may start to take at any moment."""
_HUGE_PAGE_GROWTH = 30 * GB
_WINDOW = 0.015
_HALF_LIFE = 0.05


class Pressure(IntEnum):
    """Which of the `Thresholds` memory has passed."""

    NONE = 0
    INTERRUPT = 1
    ACT = 2
    LAST = 3


class MemoryMonitor:
    """Tracks one cap. `read` returns the bytes in use, exactly if above its argument."""

    def __init__(self, limits: BudgetLimits, cap: int, read: Callable[[float], int]) -> None:
        self._limits, self._cap, self._read = limits, cap, read
        self.used = 0
        self.due = 0.0
        self.pressure = Pressure.NONE
        self.thresholds = limits.memory_thresholds(0)
        self._exact_above = cap - limits.memory_thresholds(float("inf")).interrupt
        self._growth = self._interval = 0.0
        self._then: tuple[float, int] | None = None

    def sample(self, now: float) -> None:
        """Read the memory, and update `pressure` and `due`."""
        before, self.used = self.used, self._read(self._exact_above)
        if self.used == before and not self._growth:  # by far the commonest case
            self._then, self.due = (now, before), now + self._interval
            return
        time, used = self._then = self._then or (now, self.used)
        if (elapsed := now - time) >= _WINDOW:
            faded = self._growth * 0.5 ** (elapsed / _HALF_LIFE) if self._growth > MB else 0
            self._growth, self._then = max((self.used - used) / elapsed, faded), (now, self.used)
        self.thresholds, room = self._limits.memory_thresholds(self._growth), self._cap - self.used
        self.pressure = Pressure(sum(room <= threshold for threshold in self.thresholds))
        self._interval = max(self._safe_interval(room), 0.002)
        self.due = now + self._interval

    def _safe_interval(self, room: int) -> float:
        """Return the seconds before memory could reach the cap or the next threshold."""
        ahead = next((room - threshold for threshold in self.thresholds if room > threshold), 0)
        return min(
            room / max(USUAL_GROWTH, 2 * self._growth),
            max(room / _HUGE_PAGE_GROWTH, 0.05),
            ahead / max(self._growth, 1),
            0.5,
        )
