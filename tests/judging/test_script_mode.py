"""Tests that are code: a pass needs proof that they ran to their end."""

import re
import venv

import pytest

from judgebox import Case, JudgeboxError, Sandbox, Source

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


STYLES = {
    "class": "class TestF:\n def setup_method(self): self.n = 1\n"
    " def test(self): assert f(self.n) == 2",
    "a lambda": "def check(): assert f(1) == 2\ntest_f = lambda: check()",
    "an alias that is called": "test_f = f\nassert test_f(1) == 2",
    "nested class": "class TestA:\n class TestB:\n  def test(self): assert f(1) == 2",
    "inherited": "class A:\n def test(self): assert f(1) == 2\nclass TestB(A): pass",
    "async": "async def test_f(): assert f(1) == 2",
    "async method": "class TestF:\n async def test(self): assert f(1) == 2",
    "named in a comment": "def test_f(): assert f(1) == 2\n# test_f()",
    "named in another name": "def test_f(): assert f(1) == 2\ndef retest_f(): pass",
    "called by what is not called": "def test_f(): assert f(1) == 2\ndef main(): test_f()",
    "called with arguments": "def test_f(g):\n 'Text.'\n assert g(1) == 2\ntest_f(f)",
    "called once only": "left = [1]\ndef test_f(): assert f(left.pop()) == 2\ntest_f()",
    "set up": "def setup_function(): global n; n = 1\ndef test_f(): assert f(n) == 2",
    "parametrised": "import pytest\n@pytest.mark.parametrize('n', [0, 1])\n"
    "def test_f(n, tmp_path): assert f(n) == n + n",
    "fixture": "import pytest\n@pytest.fixture\ndef n(): return 1\ndef test_f(n): assert f(n) == 2",
    "raises": "import pytest\ndef test_f():\n with pytest.raises(TypeError): f(None)",
    "beside a skip": "import pytest\n@pytest.mark.skip\ndef test_a(): assert False\n"
    "def test_f(): assert f(1) == 2",
    "async unittest": "import unittest\nclass T(unittest.IsolatedAsyncioTestCase):\n"
    " async def test(self): self.assertEqual(f(1), 2)",
}


@pytest.mark.parametrize("style", STYLES)
def test_every_test_that_the_code_defines_is_run(sandbox, style):
    def judge(solution):
        return sandbox.judge(Source(solution, "python"), [Case(code=STYLES[style])], warm=True)

    right, wrong = judge(RIGHT), judge("def f(n): return 0")
    assert (right.verdict, wrong.verdict) == ("AC", "WA"), (right.message, wrong.message)


@pytest.mark.parametrize(
    "body", ["pytest.skip()", "pytest.xfail()", "pytest.exit('', 0)", "raise SystemExit"]
)
def test_a_solution_cannot_get_out_of_pytests_tests(sandbox, body):
    source = Source(f"import pytest\ndef f(n): {body}", "python")
    code = "def test_a(): pass\n" + STYLES["class"]
    assert sandbox.judge(source, [Case(code=code)]).verdict == "WA"


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("def test_f(candidate): pass", "there is no fixture candidate"),
        ("def test_f(): yield", "test_f returns before it has run"),
        ("class TestF:\n def __init__(self): pass\n def test(self): pass", "did not run TestF"),
        ("import pytest\n@pytest.mark.skip\ndef test_f(): pass", "pytest skipped every test"),
        (UNITTEST.replace("def test", "async def test"), "unittest does not await test"),
    ],
)
def test_a_test_that_cannot_be_run_is_je_and_says_why(sandbox, code, message):
    judgement = sandbox.judge(Source(RIGHT, "python"), [Case(code=code)])
    assert (judgement.verdict, message in judgement.message) == ("JE", True), judgement.message


@pytest.mark.parametrize("style", ["class", "fixture"])
def test_a_missing_pytest_is_not_the_solutions_fault(tmp_path, style):
    venv.create(tmp_path)
    with Sandbox(toolchains={"python": tmp_path}) as sandbox:
        judgement = sandbox.judge(Source(RIGHT, "python"), [Case(code=STYLES[style])])
    assert judgement.verdict == "JE"
    assert re.search(r"pytest'?; install it for", judgement.message)


def test_the_message_has_the_failing_line_and_no_output_has_the_proof(sandbox):
    cases = [Case(code="print(f(21))", answer="42"), Case(code="x = 1\nassert f(x) == 3, 'why'")]
    first, second = sandbox.judge(Source(RIGHT, "python"), cases).tests
    assert (first.verdict, first.stderr) == ("AC", b"")
    assert second.message == "line 2, in <module>\nassert f(x) == 3, 'why'\nAssertionError: why"


def test_code_needs_python(sandbox):
    with pytest.raises(JudgeboxError, match="needs a Python submission"):
        sandbox.judge(Source("true", "bash"), [Case(code="pass")])
