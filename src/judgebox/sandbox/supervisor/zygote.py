"""What a warm box's interpreter runs, as `python -c`: see zygote.c.

It is never imported, and runs on the submissions' Python, which may be as old as 3.8. Its arguments
are the number of words that come before a script's name, the text of a script that runs will often
start with, and the modules to load.
"""

import _io
import atexit
import builtins
import contextlib
import ctypes
import gc
import os
import sys
import weakref
from importlib.machinery import SourceFileLoader

CHANNEL, LIBRARY = 3, "/proc/self/fd/4"
OWN_DEPTH, MINOR = 3, sys.version_info.minor


def warm_up() -> "ctypes.PyDLL":
    """Load what runs will want, or tell the supervisor why they must start cold."""
    try:
        if sys.implementation.name != "cpython":
            raise RuntimeError("it is not CPython")
        library = ctypes.PyDLL(LIBRARY)
        library.zygote_serve.restype = ctypes.POINTER(ctypes.c_char_p)
        for name in sys.argv[3:]:
            __import__(name)
        if "numpy" in sys.modules:
            __import__("numpy.random")
        if len(os.listdir("/proc/self/task")) > 1:
            raise RuntimeError("a preloaded module has started a thread")
        sys.stdout.flush()
        sys.stderr.flush()
    except BaseException as error:
        os.write(CHANNEL, f"error={error!r:.300}\0".encode(errors="replace"))
        os._exit(1)
    return library


def run(path: str) -> object:
    """Run a script as `__main__`, and return what to exit with."""
    main = sys.modules["__main__"] = type(sys)("__main__")
    vars(main).update(__file__=path, __cached__=None, __builtins__=builtins)
    if "__annotations__" in vars(own_module):  # Until 3.14.
        main.__annotations__ = {}
    main.__loader__ = SourceFileLoader("__main__", path)
    try:
        with open(path, "rb", buffering=0) as file:
            text = file.read()
        exec(PRECOMPILED.get(text) or compile(text, path, "exec", dont_inherit=True), vars(main))
    except SystemExit as exit_request:
        if exit_request.code is None or isinstance(exit_request.code, int):
            return exit_request.code or 0 if abs(exit_request.code or 0) <= sys.maxsize else 255
        print(exit_request.code, file=sys.stderr)
    except BaseException as error:
        trace = error.__traceback__ and error.__traceback__.tb_next
        sys.excepthook(type(error), error.with_traceback(trace), trace)
        return KeyboardInterrupt if isinstance(error, KeyboardInterrupt) else 1
    else:
        return 0
    return 1


def flush() -> bool:
    """Flush the standard streams, and tell whether stdout could be."""
    for name in ("stderr", "stdout"):
        try:
            stream = getattr(sys, name, None)
            if stream is not None and not getattr(stream, "closed", False):
                stream.flush()
        except Exception as error:
            if name == "stdout":
                with contextlib.suppress(Exception):
                    where = f"{'on' if MINOR == 13 else 'while'} flushing sys.stdout:"
                    where = f"in: {stream!r}" if MINOR < 13 else where
                    print(f"Exception ignored {where}", file=sys.stderr)
                    print(f"{type(error).__name__}: {error}", file=sys.stderr)
                return False
    return True


class Sentinel:
    """Shows, through a weak reference, whether the globals that hold it are still alive."""

    def __init__(self, names: "dict[str, object]") -> None:
        self.names, names["__sentinel__"] = names, self


def drop_modules() -> None:
    """Let the run's objects be finalised, even those that a loaded module has come to refer to."""
    sentinel = weakref.ref(Sentinel(getattr(sys.modules.get("__main__"), "__dict__", {})))
    for name in ("__main__", *(sys.modules.keys() - LOADED)):
        sys.modules.pop(name, None)
    gc.collect()
    if survivor := sentinel():
        while survivor.names:
            survivor.names.popitem()
        gc.collect()


def finish(status: object) -> None:
    """Exit as the interpreter would, without finalising objects inherited from the zygote."""
    if "threading" in sys.modules:
        sys.modules["threading"]._shutdown()
    atexit._run_exitfuncs()
    flushed = flush()
    # The collector may close a file before it has flushed the buffer in front of that.
    for file in list(filter(_io._IOBase.__instancecheck__, gc.get_objects()))[::-1]:
        with contextlib.suppress(Exception):
            file.flush()
    if len(sys._current_frames()) == 1:  # A daemon thread would see its globals vanish.
        sys.stdout, sys.stderr = sys.__stdout__, sys.__stderr__
        drop_modules()
        flushed = flushed and flush()
    flush_c_streams(None)
    if status is KeyboardInterrupt:
        library.signal(2, 0)
        os.kill(os.getpid(), 2)
    os._exit((status if isinstance(status, int) else 1) & 255 if flushed else 120)


del sys.path[0]
library = warm_up()
flush_c_streams, after_fork = library.fflush, ctypes.pythonapi.PyOS_AfterFork_Child
LOADED, own_module = frozenset(sys.modules), sys.modules["__main__"]
before_script, harness = int(sys.argv[1]), sys.argv[2]
PRECOMPILED = {os.fsencode(harness): compile(harness, "<harness>", "exec", dont_inherit=True)}
sys.setrecursionlimit(sys.getrecursionlimit() + OWN_DEPTH)
gc.collect()
gc.freeze()
ctypes.pythonapi.PyOS_BeforeFork()
words = library.zygote_serve()

after_fork()  # This gives `random` a new seed, too.
command: "list[str]" = []
while words[len(command)] is not None:
    command.append(os.fsdecode(words[len(command)]))
sys.argv, sys.orig_argv = command[before_script:], command
script = os.path.abspath(sys.argv[0])
sys.path.insert(0, os.path.dirname(script))
if any(name.partition(".")[0] in LOADED for name in os.listdir(sys.path[0])):
    os.execv(command[0], command)  # A file of the submission has the name of a loaded module.
if "numpy" in LOADED:
    sys.modules["numpy"].random.seed()
if "torch" in LOADED:
    sys.modules["torch"].seed()
finish(run(script))
