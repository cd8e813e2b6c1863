"""Steps, their output, the statistics, and bad input."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import judgebox
from judgebox import Budget, JudgeboxError
from tests.support.traces import is_alive

EXAMPLE = Path(__file__).parents[2] / "examples/checker/check.py"
PRODUCT = "x*y == (x&y)*(x|y) + (x&~y)*(~x&y)"


def test_output_passes_through_in_order_and_its_lines_can_be_watched(tool):
    done = tool(
        "",
        r"""
        seen = []
        print("before", end=" ")
        script = r'printf "$A\r\n\377\n"; basename "$PWD" >&2; printf last'
        step = budget.run(["sh", "-c", script], on_line=seen.append, stdout="out", cwd="/usr",
                          env={"A": "é"})
        budget.run(["echo", "shown"])
        budget.run(["echo", "dropped"], stdout=subprocess.DEVNULL)
        print(ascii(seen), step.stderr, step.stdout == open("out", "rb").read())
        """,
    )
    assert done.lines == ["before shown", r"['\xe9', '\ufffd', 'last'] b'usr\n' True"]
    assert done.stderr == "usr\n"


def test_a_flood_without_line_ends_takes_constant_memory(tool):
    done = tool(
        "memory='100MB'",
        """
        command = ["head", "-c", "300M", "/dev/zero"]
        step = budget.run(command, stdout=os.devnull, on_line=lambda line: print(len(line)))
        print(step.status, len(step.stdout))
        """,
    )
    assert done.lines == [str(1 << 20), "ok 65536"]


def test_a_violation_printed_before_the_stop_counts_and_half_a_line_does_not(tool):
    done = tool(
        "",
        """
        script = "echo VIOLATION; printf SAFE; sleep 20"
        budget.run(["sh", "-c", script], wall_time=0.5, on_line=budget.record)
        print(budget.conclude("SAFE"))
        """,
    )
    assert done.lines == ["VIOLATION", "SAFE", "VIOLATION"]


@pytest.mark.parametrize(
    ("ending", "status", "name"),
    [("None", 0, "finished"), ("1 / 0", 1, "error"), ("os.kill(os.getpid(), 9)", -9, "died")],
)
def test_nothing_of_a_step_outlives_any_ending_and_each_has_statistics(tool, ending, status, name):
    script = "setsid --fork sh -c 'echo $$; exec sleep 30'; sleep 1"
    done = tool(
        "",
        f"budget.run(['sh', '-c', {script!r}], on_line=lambda pid: print(pid) or {ending})",
        status=status,
    )
    assert not is_alive(done.lines[0])
    assert done.stats["ending"] == name
    assert not done.stats["complete"]


def test_an_answer_counts_even_if_the_tool_dies_before_it_is_read(tool):
    body = """
        [watchdog] = open(f"/proc/self/task/{os.getpid()}/children").read().split()
        subprocess.Popen(["sh", "-c", f"sleep 0.5; kill -CONT {watchdog}"])
        os.kill(int(watchdog), signal.SIGSTOP)
        budget.incomplete("first"); budget.record("VIOLATION"); os.abort()
    """
    assert tool("", body, status=-6).lines == ["VIOLATION"]


@pytest.mark.parametrize(("ending", "status"), [("raise MemoryError", 1), ("os.abort()", -6)])
def test_a_recorded_answer_is_printed_for_a_tool_that_fails(tool, ending, status):
    assert tool("", f"budget.record('VIOLATION'); {ending}", status=status).lines == ["VIOLATION"]


def test_a_worker_may_end_soon_after_its_step(tool):
    body = "budget.run(['sh', '-c', '(sleep 0.1; echo late) &']); print(budget.conclude('SAFE'))"
    assert tool("", body).lines == ["late", "SAFE"]


def test_a_forked_child_shares_the_answer(tool):
    done = tool(
        "",
        """
        if not (child := os.fork()):
            budget.record("VIOLATION")
            sys.exit()
        os.waitpid(child, 0)
        print(budget.run(["true"]).status, budget.conclude("SAFE"))
        """,
    )
    assert done.lines == ["ok VIOLATION"]


def test_a_budget_whose_watchdog_was_killed_makes_no_claim(tool):
    done = tool(
        "",
        """
        watchdog = int(open(f"/proc/self/task/{os.getpid()}/children").read())
        os.kill(watchdog, 9)
        os.waitid(os.P_PID, watchdog, os.WEXITED | os.WNOWAIT)
        print(budget.exhausted, budget.conclude("SAFE"))
        """,
    )
    assert done.lines == ["True UNKNOWN"]


def test_a_closed_budget_leaves_the_process_as_it_was(tool):
    state = "print(len(os.listdir('/proc/self/fd')), sys.stdout.line_buffering, flush=True)"
    after = f"time.sleep(0.2); {state}; ctypes.CDLL(None).quick_exit(7)"
    body = "with budget.interruptible(print): budget.run(['true'])"
    done = tool("", body, before=state, after=after, status=7)
    assert done.lines[0] == done.lines[1]


def test_statistics_are_merged_with_what_the_tool_writes(tool, tmp_path):
    stats = tmp_path / "stats.json"
    body = """open("stats.json", "w").write('{"paths": 3}'); budget.incomplete("a call")"""
    done = tool("cpu_time='15min', memory='1GB'", body)
    assert json.loads(stats.read_text())["paths"] == 3
    assert done.stats["limits"] == {"memory": 10**9, "cpu_time": 900, "wall_time": 960, "cores": 4}
    assert list(done.stats["sources"].values()) == ["given", "given", "default", "default"]
    assert done.stops == [("tool", "incomplete")]
    tool("", """open("stats.json", "w").write('{"half')""")
    assert (tmp_path / "stats.json.damaged").read_text() == '{"half'


def test_a_bare_copy_works_with_no_supervisor_and_no_other_package(tmp_path):
    ignore = shutil.ignore_patterns("supervisor", "__pycache__")
    shutil.copytree(Path(judgebox.__file__).parent, tmp_path / "judgebox", ignore=ignore)
    command = [sys.executable, "-S", "-m", "judgebox", "budget", "--wall-time", "1", "sleep", "20"]
    done = subprocess.run(command, cwd=tmp_path, env={"PATH": "/bin"}, capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"UNKNOWN\n", b"")


@pytest.mark.parametrize(
    ("limits", "words"),
    [
        ({"memory": 15}, "with a unit"),
        ({"cpu_used": -1}, "CPU time used"),
        ({"memory": "1GB", "memory_headroom": "1GB"}, "leaves nothing"),
        ({"cpu_time": 5, "time_headroom": 5}, "leaves nothing"),
        ({"stats": __file__}, "cannot add statistics"),
        ({"stats": "/none/stats.json"}, "writable folder"),
    ],
)
def test_bad_limits_are_refused(limits, words):
    with pytest.raises(JudgeboxError, match=words), Budget(**limits):
        pytest.fail("the budget opened")


def test_the_jvm_gets_a_share_of_the_budget():
    assert "-Xmx524m" in Budget(memory="1.5GB").jvm_options()
    assert "-XX:TieredStopAtLevel=1" in Budget().jvm_options()
    assert "-XX:TieredStopAtLevel=1" not in Budget().jvm_options(short_lived=False)


@pytest.mark.skipif(not shutil.which("java"), reason="java is missing")
@pytest.mark.parametrize(
    ("equation", "options", "answer"),
    [
        ("x + y == (x ^ y) + 2 * (x & y)", "--bits 16", "SAFE"),
        ("x - y == y - x", "--bits 16", "VIOLATION"),
        (PRODUCT, "--bits 2048 --memory 300MB", "UNKNOWN"),
    ],
)
def test_the_example(equation, options, answer):
    command = [sys.executable, EXAMPLE, equation, *options.split()]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert done.stdout.splitlines()[-1] == answer
