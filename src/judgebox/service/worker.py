"""Seeing one stored submission through: claim it, keep the claim alive, record the outcome."""

import time
from collections.abc import Callable
from functools import partial
from typing import TypeVar

from judgebox.errors import Cancelled, Unavailable
from judgebox.sandbox.cancel import Cancellation
from judgebox.service.judge import Judge, Progress
from judgebox.service.order import Order, Outcome, failure
from judgebox.service.pulse import Pulse
from judgebox.service.store import Store
from judgebox.service.telemetry import event, trouble

T = TypeVar("T")

_RENEWAL = 0.5
_RETRY = 0.5


class Worker:
    """Any number of threads may use it. `changed` is called after each change to the store."""

    def __init__(self, store: Store, judge: Judge, changed: Callable[[], object] = tuple) -> None:
        self._store, self._judge, self._changed = store, judge, changed
        self._pulse = Pulse()

    def work(self, token: str, cancel: Cancellation) -> Outcome | None:
        """Return the outcome if it became the result. A token that is not queued is passed over."""
        try:
            claim = _insist(partial(self._store.claim, token), cancel)
        except Cancelled:
            return None
        if not claim:
            return None
        (order, tries), progress = claim, Progress()
        self._changed()
        try:
            with self._pulse.beating(self._heartbeat(token, tries, progress, cancel)):
                outcome = self.outcome(token, order, progress, cancel)
                is_first = _insist(partial(self._store.finish, token, outcome), cancel)
                return outcome if is_first else None
        except (Cancelled, Unavailable):
            self._store.release(token, tries)
            return None
        finally:
            self._changed()

    def outcome(
        self, token: str, order: Order, progress: Progress, cancel: Cancellation
    ) -> Outcome:
        """Judge an order. Raises `Cancelled` and `Unavailable`; any other fault is JE."""
        try:
            outcome = self._judge.outcome(order, progress, cancel)
        except (Cancelled, Unavailable):
            raise
        except Exception as error:
            trouble("the judge failed", error, id=token)
            outcome = failure(order.language, "the judge failed; the server's log says how")
        event("judged", id=token, language=order.language, verdict=outcome.judgement["verdict"])
        return outcome

    def _heartbeat(
        self, token: str, tries: int, progress: Progress, cancel: Cancellation
    ) -> Callable[[], None]:
        told, told_at = 0, time.monotonic()

        def beat() -> None:
            nonlocal told, told_at
            news = progress.tests[:] if len(progress.tests) > told else None
            if news or time.monotonic() > told_at + _RENEWAL:
                if not self._store.renew(token, tries, news):
                    cancel.cancel()
                told, told_at = len(news) if news else told, time.monotonic()
                self._changed()

        return beat


def _insist(action: Callable[[], T], cancel: Cancellation) -> T:
    """Try until the database is back."""
    while True:
        try:
            return action()
        except Unavailable as error:
            trouble("waiting for the database", reason=error)
            time.sleep(_RETRY)
            cancel.check()
