"""Runs the tests that a test's code defines and does not call. harness.py loads it in the sandbox.

Plain functions and unittest's classes are run here, which is quick. Any other style goes to pytest.
It runs on the submissions' Python, which may be as old as 3.6.
"""

import ast
import functools
import inspect
import os
import sys
import traceback
import types

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

STARTED = "_started_tests"
"""The name, among the solution's, of the set of tests that the code has started by itself."""

_SET_UPS = ("setup_function", "setup_module", "setUpModule", "teardown_function", "pytestmark")
_SKIPS = ("Skipped", "XFailed", "SkipTest")
_PYTEST_FILE = "_test_case.py"


class CannotRun(Exception):
    """A test is of a kind that cannot be run here. That is not the solution's fault."""


def instrumented(code: bytes, filename: str) -> types.CodeType:
    """Compile the code so that each of its tests adds its name to `STARTED` when it starts."""
    tree = ast.parse(code, filename)
    pending = [("", node) for node in ast.iter_child_nodes(tree)]
    for prefix, node in pending:
        if not isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)):
            inner = prefix + node.name + "." if isinstance(node, ast.ClassDef) else prefix
            pending += [(inner, child) for child in ast.iter_child_nodes(node)]
        elif node.name.startswith("test"):
            [mark] = ast.parse(f"{STARTED}.add({prefix + node.name!r})").body
            for part in ast.walk(mark):
                ast.copy_location(part, node.body[0])
            node.body.insert(ast.get_docstring(node) is not None, mark)
    return compile(tree, filename, "exec")


def run_uncalled(code: bytes, defined: "dict[str, Any]", solution: str) -> None:
    """Run them, and raise what the first that fails raises. `solution` is its file's path."""
    started = defined.pop(STARTED)
    uncalled = {name: x for name, x in defined.items() if _is_uncalled(name, x, started)}
    has_set_up = any(name in _SET_UPS or _is_fixture(x) for name, x in defined.items())
    if uncalled and (has_set_up or not all(map(_is_plain, uncalled.values()))):
        helpers = {name: x for name, x in defined.items() if name in _SET_UPS or _is_fixture(x)}
        _run_with_pytest(uncalled, helpers, solution)
    else:
        for name, test in uncalled.items():
            result = test()
            if inspect.isawaitable(result) or inspect.isgenerator(result):
                raise CannotRun(f"{name} returns before it has run; make it a plain test")
    _run_with_unittest(code, list(filter(_is_unittest, defined.values())))


def _is_uncalled(name: str, value: "Any", started: "set[str]") -> bool:
    if not getattr(value, "__test__", True) or _is_unittest(value) or _is_fixture(value):
        return False
    own = name.rpartition(".")[2]
    if not isinstance(value, type):
        is_function = hasattr(value, "__code__") or isinstance(value, functools.partial)
        if not (is_function and own.startswith("test")) or name in started:
            return False
        # A helper such as `test_it = candidate` does not tell when it is called.
        return getattr(value, "__name__", "") == own or own != name or not _takes_arguments(value)
    members = (x for x in dir(value) if x.startswith(("test", "Test")))
    return own.startswith("Test") and any(
        _is_uncalled(f"{name}.{x}", getattr(value, x), started) for x in members
    )


def _is_unittest(value: "Any") -> bool:
    base = getattr(sys.modules.get("unittest"), "TestCase", ())
    return isinstance(value, type) and issubclass(value, base)


def _is_fixture(value: "Any") -> bool:
    is_old_style = inspect.isfunction(value) and hasattr(value, "_pytestfixturefunction")
    return is_old_style or type(value).__name__ == "FixtureFunctionDefinition"


def _is_plain(test: "Any") -> bool:
    is_marked = isinstance(test, type) or hasattr(test, "pytestmark")
    return not (is_marked or _takes_arguments(test) or inspect.iscoroutinefunction(test))


def _takes_arguments(test: "Any") -> bool:
    parameters = inspect.signature(test, follow_wrapped=False).parameters.values()
    return any(x.default is x.empty and "VAR" not in x.kind.name for x in parameters)


def _run_with_unittest(code: bytes, classes: "list[Any]") -> None:
    if not classes:
        return
    import unittest

    loader, result = unittest.defaultTestLoader, unittest.TestResult()
    for each in classes:
        for name in () if hasattr(each, "asyncSetUp") else loader.getTestCaseNames(each):
            if inspect.iscoroutinefunction(getattr(each, name)):
                raise CannotRun(f"unittest does not await {name}; use IsolatedAsyncioTestCase")
    unittest.TestSuite(map(loader.loadTestsFromTestCase, classes)).run(result)
    for _, text in result.failures + result.errors:
        raise AssertionError(text.strip().splitlines()[-1])
    for _, reason in result.skipped:
        if reason.encode() not in code or not reason:
            raise AssertionError("the solution skipped a test")


def _run_with_pytest(tests: "dict[str, Any]", helpers: "dict[str, Any]", solution: str) -> None:
    try:
        import pytest
    except ImportError:
        raise CannotRun(f"{min(tests)} needs pytest; install it for {sys.executable}") from None
    vars(sys.modules.setdefault("_defined", types.ModuleType("_defined"))).update(tests, **helpers)
    with open(_PYTEST_FILE, "w") as file:
        file.write(f"from _defined import {', '.join([*tests, *helpers])}")
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    plugin, settings = _Plugin(pytest, solution), ["-c", os.devnull, "--rootdir=.", "--noconftest"]
    quiet = ["-pno:terminal", "-pno:cacheprovider", "--capture=no", "--assert=plain"]
    status = pytest.main([_PYTEST_FILE, *settings, *quiet], [plugin])
    if plugin.errors:
        raise plugin.errors[0]
    for name in sorted(tests.keys() - plugin.ended):
        raise CannotRun(f"pytest did not run {name}")
    if status or not plugin.passed:
        raise CannotRun(
            "pytest skipped every test" if not status else f"pytest ended with {status}"
        )


class _Plugin:
    """Records what pytest runs, and awaits the tests that are coroutines."""

    def __init__(self, pytest: "Any", solution: str) -> None:
        self._pytest, self._solution, self.passed = pytest, solution, False
        self.ended: "set[str]" = set()  # noqa: UP037
        self.errors: "list[BaseException]" = []  # noqa: UP037

    def pytest_collectreport(self, report: "Any") -> None:
        if report.failed:
            self.errors.append(CannotRun(str(report.longrepr).strip().splitlines()[-1]))

    def pytest_runtest_call(self, item: "Any") -> None:
        test = item.obj
        if inspect.iscoroutinefunction(test):
            import asyncio

            item.obj = lambda **fixtures: asyncio.run(test(**fixtures))

    def pytest_keyboard_interrupt(self) -> None:
        self.errors.append(AssertionError("the tests were stopped before their end"))

    def pytest_runtest_makereport(self, item: "Any", call: "Any") -> None:
        self._error = call.excinfo and call.excinfo.value

    def pytest_runtest_logreport(self, report: "Any") -> None:
        error = self._error
        frames = traceback.walk_tb(error.__traceback__) if error else ()
        by_solution = any(frame.f_code.co_filename == self._solution for frame, _ in frames)
        if isinstance(error, self._pytest.FixtureLookupError):
            self.errors.append(CannotRun(f"there is no fixture {error.argname}"))
        elif report.failed:
            self.errors.append(error or AssertionError(str(report.longrepr)))
        elif report.skipped and by_solution and type(error).__name__ in _SKIPS:
            self.errors.append(AssertionError("the solution skipped a test"))
        self.passed |= report.when == "call" and report.passed
        self.ended.add(report.nodeid.split("::")[1].partition("[")[0])
