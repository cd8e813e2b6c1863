"""Runs a solution and then a test's code in one namespace: see script.py. It is never imported.

It runs on the submissions' Python, which may be as old as 3.6.
"""

import os
import sys

TEST = "<test>"


def main() -> None:
    with open("_test", "rb", buffering=0) as file:
        proof, collecting, prelude, code = file.read().split(b"\0", 3)
    os.unlink("_test")
    write, stderr, _kept = os.write, os.dup(2), sys.modules["__main__"]
    collector = type(sys)("collector")  # It stays empty for code that defines no tests.
    if collecting:
        exec(collecting, vars(collector))
    try:
        tests = collector.instrumented(code, TEST) if collecting else compile(code, TEST, "exec")
    except (SyntaxError, ValueError) as error:
        write(stderr, proof + b"?does not compile: " + ascii(error).encode())
        return
    del sys.argv[0]
    path = os.path.abspath(sys.argv[0])
    sys.path[0] = os.path.dirname(path)
    # Under this name, the solution's own main block does not run.
    module = sys.modules["solution"] = type(sys)("solution")
    module.__file__, names = path, vars(module)
    try:
        exec(prelude, names)
        with open(path, "rb", buffering=0) as file:
            exec(compile(file.read(), path, "exec"), names)
        module.__name__, sys.modules["__main__"], own = "__main__", module, dict(names)
        if b"unittest" in code:  # Its way of ending looks like any other early exit.
            vars(__import__("unittest"))["main"] = lambda *_, **__: None
        if collecting:
            names[collector.STARTED] = set()
        exec(tests, names)
        if collecting:
            defined = {name: x for name, x in names.items() if own.get(name) is not x}
            collector.run_uncalled(code, defined, path)
    except SystemExit:
        raise
    except BaseException as error:
        import linecache
        import traceback

        trace = error.__traceback__ and error.__traceback__.tb_next
        linecache.cache[TEST] = 0, None, code.decode(errors="replace").splitlines(True), ""
        traceback.print_exception(type(error), error, trace)
        places = [frame.f_code.co_filename for frame, _ in traceback.walk_tb(trace)]
        lacks_pytest = isinstance(error, ImportError) and error.name == "pytest"
        if path not in places and (type(error).__name__ == "CannotRun" or lacks_pytest):
            cure = "; install it for " + sys.executable if lacks_pytest else ""
            write(
                stderr, proof + b"?cannot be run: " + (str(error) + cure).encode(errors="replace")
            )
        elif path not in places and (
            isinstance(error, AssertionError) or type(error).__name__ == "Failed"  # pytest's
        ):
            write(stderr, proof + b"!")
        sys.exit(1)
    write(stderr, proof + b".")


main()
