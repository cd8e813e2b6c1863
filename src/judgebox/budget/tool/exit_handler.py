"""Lets the watchdog make the tool exit with 0, whatever the tool's threads are doing.

A Python signal handler needs the GIL, and so this one is the C library's own `quick_exit`, which is
safe in a handler. It would exit with the signal's number; but first it calls what has been
registered with it, which glibc passes a null argument. With `_exit` registered, that is `_exit(0)`.
"""

import contextlib
import ctypes
import os
import signal
import threading
from collections.abc import Iterator

from judgebox.budget.channel import EXIT_SIGNAL
from judgebox.linux import libc


def exit_on_signal() -> contextlib.AbstractContextManager[None]:
    """Within the block, `EXIT_SIGNAL` ends this process with the status 0."""
    return _native() if hasattr(libc(), "__cxa_at_quick_exit") else _interpreted()


@contextlib.contextmanager
def _native() -> Iterator[None]:
    install = libc()["signal"]
    install.restype, install.argtypes = ctypes.c_void_p, [ctypes.c_int, ctypes.c_void_p]
    owner = ctypes.c_int()  # Its address is what the registration is withdrawn by.
    libc()["__cxa_at_quick_exit"](libc()["_exit"], ctypes.byref(owner))
    before = install(EXIT_SIGNAL, libc()["quick_exit"])
    try:
        yield
    finally:
        install(EXIT_SIGNAL, before)
        libc()["__cxa_finalize"](ctypes.byref(owner))


@contextlib.contextmanager
def _interpreted() -> Iterator[None]:
    """Use a Python handler, for lack of glibc. A tool that keeps the GIL is then killed."""
    with contextlib.ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            stack.callback(
                signal.signal, EXIT_SIGNAL, signal.signal(EXIT_SIGNAL, lambda *_: os._exit(0))
            )
        yield
