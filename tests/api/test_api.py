"""The Python interface: arguments, threads, forks and asyncio."""

import asyncio
import inspect
import json
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from uuid import uuid4

import pytest

import judgebox
from judgebox import Case, JudgeboxError, Limits, Source
from tests.conftest import CGROUP_LIMITER

DOUBLE = Source("print(2 * int(input()))", "python")
CASES = [Case(input="21\n", answer="42\n")]


def in_new_interpreter(text):
    done = subprocess.run([sys.executable, "-c", text], capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_modules_functions():
    run = judgebox.run(
        ["python3", Path("a.py")],
        files={"a.py": "import os\nopen('out', 'w').write(input() + os.environ['END'])"},
        stdin="hi\n",
        env={"END": "!"},
        collect=["out"],
        limits=Limits(cpu_time=1, memory="256MiB"),
    )
    assert (run.status, run.files) == ("ok", {"out": b"hi!"})
    assert judgebox.judge(DOUBLE, iter(CASES)).verdict == "AC"


def test_the_callers_own_interpreter_runs(sandbox):
    assert sandbox.run([sys.executable, "-c", "import numpy"]).status == "ok"


def test_dirs_are_read_only_unless_marked(sandbox, tmp_path):
    assert sandbox.run(["touch", tmp_path / "a"], dirs=[tmp_path]).status == "nonzero_exit"
    assert sandbox.run(["touch", "b"], dirs=[f"{tmp_path}:rw"], cwd=tmp_path).status == "ok"
    assert [path.name for path in tmp_path.iterdir()] == ["b"]


@pytest.mark.parametrize(
    ("command", "options", "words"),
    [
        ("echo hi", {}, "must be a list"),
        ([], {}, "empty"),
        (["echo", 1], {}, "str or a path"),
        (["cat"], {"stdin": 1}, "stdin"),
        (["true"], {"files": ["a"]}, "files"),
        (["true"], {"env": {"A": 1}}, "env"),
        (["true"], {"dirs": "/tmp"}, "dirs"),
        (["true"], {"dirs": ["/no/such"]}, "does not exist"),
        (["true"], {"limits": {"cpu_time": 1}}, "Limits"),
    ],
)
def test_bad_arguments_to_run(sandbox, command, options, words):
    with pytest.raises(JudgeboxError, match=words):
        sandbox.run(command, **options)


@pytest.mark.parametrize(
    ("source", "options", "words"),
    [
        (None, {}, "path"),
        ("nothing.py", {}, "does not exist"),
        (DOUBLE, {"include": "a.py"}, "list"),
        (DOUBLE, {"entry": 1}, "entry"),
        (DOUBLE, {"tolerance": -1}, "tolerance"),
    ],
)
def test_bad_arguments_to_judge(sandbox, source, options, words):
    with pytest.raises(JudgeboxError, match=words):
        sandbox.judge(source, CASES, **options)


def test_a_judgement_can_be_pickled_and_dumped(sandbox):
    judgement = sandbox.judge(DOUBLE, CASES)
    assert pickle.loads(pickle.dumps(judgement)) == judgement
    assert json.loads(json.dumps(judgement.to_dict()))["tests"][0]["status"] == "ok"


@pytest.mark.parametrize("name", ["run", "judge"])
def test_async_functions_take_the_same_arguments(name):
    plain, async_version = getattr(judgebox, name), getattr(judgebox, f"{name}_async")
    assert inspect.signature(plain) == inspect.signature(async_version)
    assert "self" not in inspect.signature(plain).parameters
    assert inspect.iscoroutinefunction(async_version)


def test_every_public_name_resolves():
    assert all(getattr(judgebox, name) for name in judgebox.__all__)
    assert not hasattr(judgebox, "nothing")


def test_running_imports_nothing_heavy():
    text = "import judgebox, sys\njudgebox.run(['true'])\nprint(*sys.modules)"
    assert not {"asyncio", "msgspec", "rich", "typer"} & set(in_new_interpreter(text).split())


def test_threads_get_their_own_results(sandbox):
    text = f'#include <stdio.h>\nint main() {{ printf("%d", getchar()); }} // {uuid4()}'

    def judge(number):
        return sandbox.judge(Source(text, "c"), [Case(input=chr(number), answer=str(number))] * 3)

    with ThreadPoolExecutor(8) as pool:
        assert {each.verdict for each in pool.map(judge, range(40, 72))} == {"AC"}


def test_forked_children_and_their_parent_all_judge():
    text = """
import asyncio, multiprocessing, judgebox

def work(n):
    job = judgebox.Source("print(input())", "python"), [judgebox.Case(input=str(n), answer=str(n))]
    return judgebox.judge(*job).verdict + asyncio.run(judgebox.judge_async(*job)).verdict

first = work(0)
with multiprocessing.get_context("fork").Pool(2) as pool:
    print(first, *pool.map(work, range(4)))
print(work(9))
"""
    assert in_new_interpreter(text).split() == ["ACAC"] * 6


def test_coroutines_run_side_by_side(tmp_path):
    def meet(mine, other):
        script = f"touch {mine}; until [ -e {other} ]; do sleep 0.01; done; echo {mine}"
        return judgebox.run_async(["sh", "-c", script], dirs=[f"{tmp_path}:rw"], cwd=tmp_path)

    async def main():
        return await asyncio.gather(meet("a", "b"), meet("b", "a"))

    assert [run.stdout for run in asyncio.run(main())] == [b"a\n", b"b\n"]


def test_a_coroutine_raises_what_the_blocking_function_would():
    with pytest.raises(JudgeboxError, match="does not exist"):
        asyncio.run(judgebox.judge_async("nothing.py", CASES))


def is_running(mark):
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            if path.read_bytes() == f"sleep\0{mark}\0".encode():
                return True
        except OSError:
            continue
    return False


@pytest.mark.timeout(60)
@pytest.mark.parametrize("async_version", ["run", "judge"])
def test_cancelling_kills_the_run(sandbox, async_version):
    mark, limits = f"100.{uuid4().int}", Limits(wall_time=100)
    source = Source(f"import os\nos.execvp('sleep', ['sleep', '{mark}'])", "python")

    async def main():
        task = asyncio.create_task(
            sandbox.run_async(["sleep", mark], limits=limits)
            if async_version == "run"
            else sandbox.judge_async(source, CASES * 2, limits=limits, all=True)
        )
        while not is_running(mark):
            assert not task.done()
            await asyncio.sleep(0.01)
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        assert not is_running(mark)
        assert (await sandbox.judge_async(DOUBLE, CASES)).verdict == "AC"

    asyncio.run(main())


@pytest.mark.parametrize("limiter", [CGROUP_LIMITER, "poll"])
def test_the_address_space_is_capped_under_poll_alone(sandbox_of, limiter):
    sandbox = sandbox_of("namespaces", limiter, "user", cap_address_space=True)
    text = "import resource; print(resource.getrlimit(resource.RLIMIT_AS)[0] >> 20)"
    limits, polls = Limits(memory="64MiB"), limiter == "poll"
    judged = sandbox.judge(Source(text, "python"), [Case()], limits=limits).tests[0]
    for run in (judged, sandbox.run(["python3", "-c", text], limits=limits)):
        assert int(run.stdout) == (64 + 128 if polls else -1)
    run = sandbox.run(["sh", "-c", "ulimit -v"], limits=limits)
    assert run.stdout == (b"131072\n" if polls else b"unlimited\n")


def test_the_modules_functions_follow_the_environment():
    text = """import judgebox, os
os.environ.update(JUDGEBOX_LIMITER="poll", JUDGEBOX_CAP_ADDRESS_SPACE="yes")
print(int(judgebox.run(["sh", "-c", "ulimit -v"]).stdout) >> 10)"""
    assert in_new_interpreter(text) == f"{512 + 64}\n"


def test_a_misspelt_option_is_refused(sandbox):
    with pytest.raises(TypeError, match="'tolerence'"):
        sandbox.judge(DOUBLE, CASES, tolerence=0.1)
