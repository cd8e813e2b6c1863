"""Blocking work as a coroutine, on threads that the event loop's other users do not need."""

import asyncio
import contextlib
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

from judgebox.sandbox.cancel import Cancellation

T = TypeVar("T")


@cache
def _threads() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(max(64, 4 * (os.cpu_count() or 1)), thread_name_prefix="judgebox")


os.register_at_fork(after_in_child=_threads.cache_clear)


async def in_thread(work: Callable[[Cancellation], T]) -> T:
    """Return what `work` returns. If cancelled, cancel the work too, and wait until it is over."""
    cancellation = Cancellation()
    submitted = _threads().submit(work, cancellation)
    future = asyncio.wrap_future(submitted)
    try:
        return await asyncio.shield(future)
    except asyncio.CancelledError:
        submitted.cancel()
        cancellation.cancel()
        while not future.done():
            with contextlib.suppress(asyncio.CancelledError):
                await asyncio.wait([future])
        if not future.cancelled():
            future.exception()  # Marks it as seen, or asyncio would log it.
        raise
