"""What a budget counts, and what it does as time nears a limit."""

import pytest

NO_TASK_CLOCK = "import judgebox.budget.tool.client as c; c.task_clock = lambda: os.open('/no', 0)"


def test_steps_stop_and_none_starts_and_there_is_time_to_conclude(tool, tmp_path):
    done = tool(
        "cpu_time=2, wall_time=30, time_headroom=1",
        """
        print(budget.run(burn(20)).status, budget.exhausted)
        print(budget.run(["touch", "started"]).status)
        """,
        after="print(budget.exhausted, budget.conclude('SAFE'))",
    )
    assert done.lines == ["cpu_limit True", "cpu_limit", "True UNKNOWN"]
    assert not (tmp_path / "started").exists()
    assert done.stats["ending"] == "finished"
    assert 0.9 < done.stats["cpu_time"] < 2


def test_a_loop_that_ends_for_exhaustion_alone_makes_no_claim(tool):
    body = "while not budget.exhausted: time.sleep(0.01)\nprint(budget.conclude('SAFE'))"
    assert tool("wall_time=2, time_headroom=1.2", body).lines == ["UNKNOWN"]


def test_queries_are_interrupted_until_they_obey_even_if_they_begin_late(tool):
    done = tool(
        "wall_time=2.5, time_headroom=1.5",
        """
        for _ in range(2):
            calls = []
            with budget.interruptible(lambda: calls.append(1)):
                while len(calls) < 3:
                    time.sleep(0.005)
            count = len(calls)
            time.sleep(0.06)
            print(len(calls) == count)
        """,
    )
    assert done.lines == ["True", "True"]
    assert done.stops.count(("query", "resource_limit")) == 2


@pytest.mark.parametrize(
    ("limits", "work", "limit"),
    [
        ("cpu_time=1, wall_time=30", "sum(range(10**10))", "cpu_time"),
        ("cpu_time=1", "keep_the_gil()", "wall_time"),
    ],
)
def test_a_tool_that_ignores_the_budget_is_ended_in_time(tool, limits, work, limit):
    done = tool(limits, f"budget.record('VIOLATION'); {work}; print('too late')")
    assert done.lines == ["VIOLATION"]
    assert done.stats["stops"][-1]["limit"] == limit


@pytest.mark.parametrize(
    ("step", "status"),
    [("burn(20), cpu_time=0.3", "cpu_limit"), ("['sleep', '20'], cpu_time=0.1", "wall_limit")],
)
def test_an_endless_step_uses_up_only_its_own_budget(tool, step, status):
    body = f"print(budget.run({step}).status, budget.exhausted, budget.conclude('SAFE'))"
    assert tool("", body).lines == [f"{status} False UNKNOWN"]


@pytest.mark.parametrize(
    "work",
    [
        "subprocess.run(burn(0.8))",
        "subprocess.Popen(burn(0.8), stdout=-1).stdout.read()",
        "subprocess.run(['setsid', '--fork', *burn(0.8)], stdout=-1)",
        "budget.run(['sh', '-c', 'setsid --fork \"$@\" | cat', 'sh', *burn(0.8)])",
    ],
    ids=["reaped", "never reaped", "re-parented", "re-parented in a step"],
)
def test_every_descendant_counts(tool, work):
    assert 0.8 < tool("", work, before=NO_TASK_CLOCK).stats["cpu_time"] < 1.6


def test_children_that_the_kernel_reaps_count(tool):
    work = "signal.signal(signal.SIGCHLD, signal.SIG_IGN); subprocess.run(burn(1.5))"
    assert tool("", work, before=NO_TASK_CLOCK).stats["cpu_time"] > 0.6


def test_the_process_counts_from_its_start_and_earlier_children_only_as_stated(tool):
    before = "subprocess.run(burn(1))\nwhile time.process_time() < 0.5: pass"
    assert 10.5 <= tool("cpu_used=10", "pass", before=before).stats["cpu_time"] < 11.4


def test_a_budget_that_is_used_up_at_the_start_is_exhausted_at_once(tool):
    assert tool("cpu_time=5, cpu_used=6", "print(budget.exhausted)").lines == ["True"]


def test_cores_are_pinned_only_when_they_are_given(tool):
    count = "print(len(os.sched_getaffinity(0)))"
    done = tool("cores=1", f"budget.run(['nproc']); {count}", before=count, after=count)
    assert done.lines[1:] == ["1", "1", done.lines[0]]
