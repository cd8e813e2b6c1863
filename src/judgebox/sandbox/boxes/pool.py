"""The reusable boxes of one isolation and one limiter."""

import os
import threading

from judgebox.sandbox.boxes.box import Box
from judgebox.sandbox.boxes.messages import RunSpec
from judgebox.sandbox.filesystem.mount_plan import MountPlan
from judgebox.sandbox.isolations.base import Isolation
from judgebox.sandbox.job import Warm
from judgebox.sandbox.limiters import Limiter

MAX_IDLE = max(16, 2 * (os.cpu_count() or 1))
_RUNS_BEFORE_SECOND_BOX = 16


class Pool:
    """Hands out boxes to any number of threads, and starts one when no idle box fits."""

    def __init__(self, isolation: type[Isolation], limiter: Limiter) -> None:
        self.isolation, self.limiter = isolation, limiter
        self._lock = threading.Lock()
        self._idle: list[Box] = []  # the longest unused first
        self._all: set[Box] = set()
        self._closed = False
        self.why_cold: str | None = None
        """`Box.why_cold` of the last box that was asked to be warm."""

    def take(
        self, mount_plan: MountPlan, spec: RunSpec, warm: Warm | None = None, *, new: bool = False
    ) -> Box:
        """Return a box, which the caller must `release` or `discard`."""
        with self._lock:
            box = None if new else self._choose(mount_plan, spec, warm)
            if box:
                self._idle.remove(box)
                return box
        box = Box(self.isolation(mount_plan, warm), self.limiter)
        with self._lock:
            self.why_cold = box.why_cold if warm else self.why_cold
            self._all.add(box)
        return box

    def _choose(self, mount_plan: MountPlan, spec: RunSpec, warm: Warm | None) -> Box | None:
        wanted = warm, mount_plan
        fitting = [x for x in self._idle if (x.isolation.warm, x.isolation.mount_plan) == wanted]
        box = next((box for box in fitting if box.spec == spec), fitting[0] if fitting else None)
        # Back to back, a second box lets one be prepared while the other runs.
        if len(fitting) == 1 and box and box.runs >= _RUNS_BEFORE_SECOND_BOX and not box.is_ready:
            return None
        return box

    def release(self, box: Box) -> None:
        """Take back a box whose run has ended, and have it prepare the next."""
        box.renew()
        self.keep(box)

    def keep(self, box: Box) -> None:
        """Keep a box that has a run prepared, or on the way."""
        with self._lock:
            self._idle.append(box)
            surplus = self._idle.pop(0) if self._closed or len(self._idle) > MAX_IDLE else None
        if surplus:
            self.discard(surplus)

    def discard(self, box: Box) -> None:
        """End a box that has been taken, with any run in it."""
        box.close()
        with self._lock:
            self._all.discard(box)

    def close(self) -> None:
        """End the idle boxes now, and the others as they come back."""
        with self._lock:
            self._closed = True
            idle, self._idle = self._idle, []
        for box in idle:
            box.interrupt()
        for box in idle:
            self.discard(box)

    def abandon(self) -> None:
        """In a forked child: leave every box to the parent."""
        for box in self._all:
            box.abandon()
