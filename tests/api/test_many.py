"""`judge_many`, and the guide's reward function."""

import itertools
import re
import subprocess
import sys
import time
from pathlib import Path

import pytest

import judgebox
from judgebox import Case, JudgeboxError, Limits, Source
from tests.support.traces import processes_with

GUIDE = Path(__file__).parents[2] / "docs/batch.md"


def echo(number, delay=0):
    return Source(f"import time; time.sleep({delay}); print({number})", "python"), [Case()]


def test_results_come_in_order_and_pairs_are_taken_only_as_needed(sandbox):
    numbers = itertools.count()
    judgements = sandbox.judge_many((echo(n, 0.1 * (n == 0)) for n in numbers), jobs=3)
    assert [int(x.tests[0].stdout) for x in itertools.islice(judgements, 20)] == list(range(20))
    judgements.close()
    assert next(numbers) < 500


def test_a_bad_pair_raises_in_its_turn_and_the_runs_after_it_are_killed(sandbox):
    duration = f"100.{time.time_ns()}"
    slow = Source(f"sleep {duration}", "bash"), [Case()]
    pairs = [echo(1, 0.5), "no pair", slow]
    judgements = sandbox.judge_many(pairs, jobs=3, limits=Limits(wall_time=1000))
    assert next(judgements).verdict == "RAN"
    with pytest.raises(JudgeboxError, match="each pair must be"):
        next(judgements)
    assert not processes_with(duration)
    with pytest.raises(JudgeboxError, match="jobs must be"):
        judgebox.judge_many([], jobs=0)


def test_the_reward_function_works_from_threads_forks_and_asyncio():
    [guide] = re.findall(r"```python\n(.*?def reward.*?)```", GUIDE.read_text(), re.DOTALL)
    uses = """
import asyncio, concurrent.futures as c, multiprocessing as m
codes, tests = ["def f(): return 1", "exit(0)"] * 4, ["assert f() == 1"] * 8
print(list(c.ThreadPoolExecutor(4).map(reward, codes, tests)))
print(list(c.ProcessPoolExecutor(2, m.get_context("fork")).map(reward, codes, tests)))
async def main(): print(await asyncio.gather(*map(reward_async, codes, tests)))
asyncio.run(main())
print(rewards(codes, tests))"""
    output = subprocess.check_output([sys.executable, "-c", guide + uses], text=True)
    assert output.splitlines() == [str([1.0, 0.0] * 4)] * 4


def test_an_iterable_option_holds_for_every_submission(sandbox, tmp_path):
    (tmp_path / "helper.py").write_text("TWO = 2")
    source = Source("import helper, sys; print(helper.TWO, 'csv' in sys.modules)", "python")
    options = {"include": tmp_path.glob("*.py"), "preload": iter(["csv"])}
    judgements = sandbox.judge_many([(source, [Case(answer="2 True")])] * 3, **options)
    assert [each.verdict for each in judgements] == ["AC"] * 3
