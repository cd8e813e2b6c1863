"""Runs a solution and then a test's code in one namespace: see asserts.py. It is never imported.

It runs on the submissions' Python, which may be as old as 3.6.
"""

import os
import sys


def main() -> None:
    with open("_test", "rb", buffering=0) as file:
        proof, prelude, code = file.read().split(b"\0", 2)
    os.unlink("_test")
    write, witness, _kept = os.write, os.dup(2), sys.modules["__main__"]
    del sys.argv[0]
    path = os.path.abspath(sys.argv[0])
    sys.path[0] = os.path.dirname(path)
    # Under this name, what a solution keeps for its own start is left out.
    module = sys.modules["solution"] = type(sys)("solution")
    module.__file__, names = path, vars(module)
    try:
        tests = compile(code, "<test>", "exec")
    except (SyntaxError, ValueError) as error:
        write(witness, ascii(error).encode()[:500] + proof + b"?")
        return
    try:
        exec(prelude, names)
        with open(path, "rb", buffering=0) as file:
            exec(compile(file.read(), path, "exec"), names)
        module.__name__, sys.modules["__main__"] = "__main__", module
        exec(tests, names)
    except BaseException as error:
        import linecache
        import traceback

        trace = error.__traceback__ and error.__traceback__.tb_next
        places = [frame.f_code.co_filename for frame, _ in traceback.walk_tb(trace)]
        if isinstance(error, SystemExit):
            if path in places or not places[-1].endswith("/unittest/main.py"):
                raise
            write(witness, proof + (b"!" if error.code else b"."))
            raise
        linecache.cache["<test>"] = 0, None, code.decode(errors="replace").splitlines(True), ""
        traceback.print_exception(type(error), error, trace)
        if isinstance(error, AssertionError) and path not in places:
            write(witness, proof + b"!")
        sys.exit(1)
    write(witness, proof + b".")


main()
