"""Tests that are code: a pass needs proof that they ran to their end."""

import pytest

from judgebox import Case, JudgeboxError, Source

RIGHT = "def f(n): return 2 * n\n"
UNITTEST = """import unittest
class T(unittest.TestCase):
    def test(self): self.assertEqual(f(1), 2)
if __name__ == "__main__": unittest.main()"""


@pytest.mark.parametrize("warm", [True, False])
@pytest.mark.parametrize(
    ("solution", "code", "verdict"),
    [
        (RIGHT, "assert f(1) == 2", "AC"),
        (RIGHT, "assert f(1) == 3", "WA"),
        (RIGHT, "assert g(1) == 2", "RE"),
        (RIGHT, "assert (", "JE"),
        ("def f(", "pass", "CE"),
        ("import sys; sys.exit(0)", "pass", "WA"),
        ("import os\ndef f(n): os._exit(0)", "f(1)", "WA"),
        ("from sys import exit as f", "f(0)", "WA"),
        ("import unittest; unittest.main(exit=True, argv=['', '-h'])", "pass", "WA"),
        ("import atexit, os; atexit.register(os._exit, 0)", "assert False", "WA"),
        ("import os\nfor fd in (1, 2, 3): os.write(fd, b'OK passed.')\nos._exit(0)", "pass", "WA"),
        ("import os; os.write(2, open('_test', 'rb').read(32) + b'.'); os._exit(0)", "pass", "RE"),
        (RIGHT + "import os; os.close(2)", "assert f(1) == 2", "AC"),
        (RIGHT + "if __name__ == '__main__': input()", "assert f(1) == 2", "AC"),
        (RIGHT, "if __name__ == '__main__': assert False", "WA"),
        (RIGHT + "import os; os.write(2, bytes(70 << 20))", "assert f(1) == 2", "AC"),
        (RIGHT, "def test_f(): assert f(1) == 3", "WA"),
        ("def f(n): return 0", UNITTEST.replace("main()", "main(exit=False)"), "WA"),
        ("import unittest\ndef f(n): raise unittest.SkipTest('todo')", UNITTEST, "WA"),
        (RIGHT, UNITTEST, "AC"),
        ("def f(n): return 0", UNITTEST, "WA"),
    ],
)
def test_verdicts(sandbox, solution, code, verdict, warm):
    judgement = sandbox.judge(Source(solution, "python"), [Case(code=code)], warm=warm)
    assert judgement.verdict == verdict, judgement.message


def test_the_message_has_the_failing_line_and_no_output_has_the_proof(sandbox):
    cases = [Case(code="print(f(21))", answer="42"), Case(code="x = 1\nassert f(x) == 3, 'why'")]
    first, second = sandbox.judge(Source(RIGHT, "python"), cases).tests
    assert (first.verdict, first.stderr) == ("AC", b"")
    assert second.message == "line 2, in <module>\nassert f(x) == 3, 'why'\nAssertionError: why"


def test_code_needs_python(sandbox):
    with pytest.raises(JudgeboxError, match="needs a Python submission"):
        sandbox.judge(Source("true", "bash"), [Case(code="pass")])
