"""A crowded machine."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager


@contextmanager
def oversubscribed(loops_a_core: int) -> Iterator[None]:
    """Run busy loops, each in its own session so that the scheduler gives it a full share."""
    command = ["sh", "-c", "while kill -0 $PPID; do :; done"]
    with ExitStack() as stack:
        for _ in range(loops_a_core * len(os.sched_getaffinity(0))):
            loop = stack.enter_context(subprocess.Popen(command, start_new_session=True))
            stack.callback(loop.kill)
        yield
