"""What a budget does as memory nears its limit."""

import shutil

import pytest

needs_java = pytest.mark.skipif(not shutil.which("java"), reason="java is missing")


def test_a_step_is_killed_without_sigterm_and_the_tool_continues(tool):
    done = tool(
        "memory='200MB'",
        """
        trap = ["sh", "-c", 'trap "echo half a result" TERM EXIT; "$@"', "sh"]
        step = budget.run([*trap, *hog(400)])
        print(step.status, step.signal, budget.exhausted, budget.run(["true"]).status)
        print(budget.conclude("SAFE"))
        """,
    )
    assert done.lines == ["memory_limit SIGKILL False ok", "UNKNOWN"]
    assert done.stops == [("step", "out_of_memory")]
    assert 100e6 < done.stats["peak_memory"] < 230e6


def test_only_the_largest_of_several_steps_is_killed(tool):
    done = tool(
        "memory='200MB'",
        """
        small = threading.Thread(target=lambda: print(budget.run(hog(10, then=2)).status))
        small.start()
        budget.run(hog(400))
        small.join()
        """,
    )
    assert done.lines == ["ok"]


def test_a_query_is_interrupted_and_its_exception_ends_only_its_block(tool):
    done = tool(
        "memory='300MB'",
        """
        stop, held = threading.Event(), []
        with budget.interruptible(stop.set) as query:
            while not stop.wait(0.01) and len(held) < 300:
                held.append(b"x" * 2_000_000)
            raise RuntimeError("canceled")
        held.clear()
        time.sleep(1.3)
        print(query.interrupted, budget.conclude("SAFE"))
        """,
    )
    assert done.lines == ["True UNKNOWN"]
    assert done.stops == [("query", "out_of_memory")]


@pytest.mark.parametrize("recorded", ["UNKNOWN", "VIOLATION"])
def test_the_tool_is_ended_with_an_answer_while_native_code_keeps_the_gil(tool, recorded):
    done = tool(
        "memory='200MB'",
        f"""
        if {recorded != "UNKNOWN"}:
            budget.record("{recorded}")
        print("printed before")
        print("half a line", end="", flush=True)
        subprocess.Popen(hog(400))
        with budget.interruptible(lambda: None):
            keep_the_gil()
        print("SAFE")
        """,
    )
    assert done.lines == ["printed before", "half a line", recorded]
    assert done.stats["ending"] == "gave_up"
    assert done.stats["wall_time"] < 15


def test_memory_that_stays_too_high_ends_the_tool_after_a_grace(tool):
    done = tool(
        "memory='400MB', memory_headroom='300MB'",
        """
        held = b"x" * 120_000_000
        print("within the grace")
        time.sleep(20)
        """,
    )
    assert done.lines == ["within the grace", "UNKNOWN"]


def test_the_last_threshold_has_no_grace(tool):
    done = tool(
        "memory='200MB', memory_headroom='140MB'",
        """
        held = b"x" * 130_000_000
        time.sleep(0.5)
        print("within the grace")
        """,
    )
    assert done.lines == ["UNKNOWN"]


def test_pages_shared_with_forks_count_once_and_copies_count_again(tool):
    done = tool(
        "memory='300MB'",
        """
        held = bytearray(b"x") * 110_000_000
        for copy in (False, True):
            for _ in range(4):
                if not os.fork():
                    time.sleep(0.3)
                    for at in range(0, len(held), 4096) if copy else ():
                        held[at] = 0
                    time.sleep(20 if copy else 1.2)
                    os._exit(0)
            for _ in range(4):
                os.wait()
            print(budget.conclude("SAFE"))
        """,
    )
    assert done.lines == ["SAFE", "UNKNOWN"]


def test_starting_children_does_not_double_a_large_tool(tool):
    done = tool(
        "memory='300MB'",
        """
        held = b"x" * 160_000_000
        end = time.monotonic() + 1.5
        while time.monotonic() < end:
            subprocess.run(["true"], env={"PATH": "/none:" * 3000 + "/bin"})
        print(budget.conclude("SAFE"))
        """,
    )
    assert done.lines == ["SAFE"]


def test_a_step_may_have_memory_of_its_own(tool):
    done = tool("", "step = budget.run(hog(300, 3), memory='50MB'); print(step.status, step.cause)")
    assert done.lines == ["memory_limit step_budget"]


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("python('bytes(10**15)')", "memory_limit UNKNOWN"),
        ("['sh', '-c', 'kill -9 $$']", "signal UNKNOWN"),
        ("['sh', '-c', 'echo never out of memory >&2']", "ok SAFE"),
        ("['sh', '-c', 'exit 143']", "nonzero_exit UNKNOWN"),
        ("['sh', '-c', '\"$@\" | cat', 'sh', *python('bytes(10**15)')]", "memory_limit UNKNOWN"),
        ("['false']", "nonzero_exit SAFE"),
    ],
)
def test_how_a_step_died_decides_whether_the_claim_stands(tool, command, expected):
    assert tool("", f"print(budget.run({command}).status, budget.conclude('SAFE'))").lines == [
        expected
    ]


@needs_java
@pytest.mark.parametrize("options", ["*budget.jvm_options()", "'-Xmx32m'"])
def test_a_jvm_that_runs_out_of_heap_in_any_thread_is_out_of_memory(tool, tmp_path, options):
    (tmp_path / "Hog.java").write_text("""
        public class Hog { public static void main(String[] args) { new Thread(() -> {
            var held = new java.util.ArrayList<byte[]>();
            while (held.size() < 600) held.add(new byte[1 << 20]);
        }).start(); } }""")
    done = tool(
        "memory='600MB'",
        f"step = budget.run(['java', {options}, 'Hog.java']); print(step.status, step.cause)",
    )
    assert done.lines[-1] == "memory_limit out_of_memory"
    assert done.stops == [("step", "out_of_memory")]
