"""CodeContests: public, private and generated tests, with the problem's limits."""

from dataclasses import replace

from judgebox.errors import InputError
from judgebox.limits import Limits
from judgebox.problems.comparison import Comparison
from judgebox.problems.datasets.base import Fields, Task, field, paired, problem_of, text_list
from judgebox.problems.problem import Case

_KINDS = ("public_tests", "private_tests", "generated_tests")
_COMPARISON = Comparison(ignores_case=True, absolute=1e-5)


def recognises(fields: Fields) -> bool:
    return any(key in fields for key in _KINDS)


def read(fields: Fields) -> Task:
    cases = []
    for key in _KINDS:
        tests = fields.get(key) or []
        if isinstance(tests, list):
            pairs = [(field(each, "input", str), field(each, "output", str)) for each in tests]
        else:
            pairs = paired(text_list(tests, "input"), text_list(tests, "output"))
        kind = key.removesuffix("_tests")
        cases += [Case(input=x, answer=y, name=f"{kind}/{n}") for n, (x, y) in enumerate(pairs, 1)]
    time = field(fields, "time_limit", dict, {})
    try:
        seconds = float(time.get("seconds") or 0) + float(time.get("nanos") or 0) / 1e9
        memory = int(fields.get("memory_limit_bytes") or 0)
    except (TypeError, ValueError, OverflowError):
        raise InputError("its time_limit and memory_limit_bytes must be numbers") from None
    limits = Limits(cpu_time=seconds or None, memory=memory or None)
    return Task(replace(problem_of(cases, _COMPARISON), limits=limits))
