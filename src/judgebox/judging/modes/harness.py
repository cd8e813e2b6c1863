"""Runs a solution and then a test's code in one namespace: see script.py. It is never imported.

It runs on the submissions' Python, which may be as old as 3.6.
"""

import os
import sys

TEST = "<test>"


def run_uncalled_tests(code: bytes, defined: "dict[str, object]") -> None:
    """Run the tests that the code defines and leaves for pytest or unittest to find."""
    for name, value in defined.items():
        is_test = name.startswith("test") and hasattr(value, "__code__")
        if is_test and callable(value) and code.count(name.encode() + b"(") == 1:
            value()
    if b"unittest" not in code:
        return
    import unittest

    kinds = [
        x for x in defined.values() if isinstance(x, type) and issubclass(x, unittest.TestCase)
    ]
    result = unittest.TestResult()
    unittest.TestSuite(map(unittest.defaultTestLoader.loadTestsFromTestCase, kinds)).run(result)
    for _, text in result.failures + result.errors:
        raise AssertionError(text.strip().splitlines()[-1])
    for _, reason in result.skipped:
        if reason.encode() not in code or not reason:
            raise AssertionError("the solution skipped a test")


def main() -> None:
    with open("_test", "rb", buffering=0) as file:
        proof, prelude, code = file.read().split(b"\0", 2)
    os.unlink("_test")
    write, stderr, _kept = os.write, os.dup(2), sys.modules["__main__"]
    try:
        tests = compile(code, TEST, "exec")
    except (SyntaxError, ValueError) as error:
        write(stderr, ascii(error).encode()[:500] + proof + b"?")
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
        exec(tests, names)
        run_uncalled_tests(code, {k: x for k, x in names.items() if own.get(k) is not x})
    except Exception as error:
        import linecache
        import traceback

        trace = error.__traceback__ and error.__traceback__.tb_next
        linecache.cache[TEST] = 0, None, code.decode(errors="replace").splitlines(True), ""
        traceback.print_exception(type(error), error, trace)
        places = [frame.f_code.co_filename for frame, _ in traceback.walk_tb(trace)]
        if isinstance(error, AssertionError) and path not in places:
            write(stderr, proof + b"!")
        sys.exit(1)
    write(stderr, proof + b".")


main()
