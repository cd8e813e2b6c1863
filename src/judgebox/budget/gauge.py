"""One cap on memory: how near it is, how fast that changes, and when to look again."""

from collections.abc import Callable
from enum import IntEnum

from judgebox.budget.terms import GB, MB, Terms

USUAL_GROWTH = 6 * GB
"""Bytes a second that a tool may start to take at any moment."""
_HUGE_PAGE_GROWTH = 30 * GB
_WINDOW = 0.015
_HALF_LIFE = 0.05


class Pressure(IntEnum):
    """Which of the `Marks` memory has passed."""

    NONE = 0
    INTERRUPT = 1
    ACT = 2
    LAST = 3


class Gauge:
    """`read` gets the figure below which it need not be exact, and returns the bytes in use."""

    def __init__(self, terms: Terms, cap: int, read: Callable[[float], int]) -> None:
        self._terms, self._cap, self._read = terms, cap, read
        self.used = 0
        self.due = 0.0
        self.pressure = Pressure.NONE
        self.marks = terms.memory_marks(0)
        self._exact_above = cap - terms.memory_marks(float("inf")).interrupt
        self._growth = self._interval = 0.0
        self._then: tuple[float, int] | None = None

    def look(self, now: float) -> None:
        """Take a reading."""
        before, self.used = self.used, self._read(self._exact_above)
        if self.used == before and not self._growth:  # by far the commonest case
            self._then, self.due = (now, before), now + self._interval
            return
        time, used = self._then = self._then or (now, self.used)
        if (elapsed := now - time) >= _WINDOW:
            faded = self._growth * 0.5 ** (elapsed / _HALF_LIFE) if self._growth > MB else 0
            self._growth, self._then = max((self.used - used) / elapsed, faded), (now, self.used)
        self.marks, room = self._terms.memory_marks(self._growth), self._cap - self.used
        self.pressure = Pressure(sum(room <= mark for mark in self.marks))
        self._interval = max(self._patience(room), 0.002)
        self.due = now + self._interval

    def _patience(self, room: int) -> float:
        """Be back before any growth could reach the cap, or the present one the next mark."""
        ahead = next((room - mark for mark in self.marks if room > mark), 0)
        return min(
            room / max(USUAL_GROWTH, 2 * self._growth),
            max(room / _HUGE_PAGE_GROWTH, 0.05),
            ahead / max(self._growth, 1),
            0.5,
        )
