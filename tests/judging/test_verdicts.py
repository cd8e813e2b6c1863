"""Faults that other judges have had, each as a small program and its right verdict."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from uuid import uuid4

import pytest

from judgebox import Case, Limits, Source

BEHAVIOURS = Source(Path(__file__).with_name("behaviours.c").read_text(), "c")
MiB = 2**20


def judge(sandbox, source, input="", answer="42\n", **limits):
    limits = Limits(**{"cpu_time": 5, "memory": "256MiB", **limits})
    cases = [Case(input=input, answer=answer)]
    judgement = sandbox.judge(source, cases, limits=limits)
    if source.language == "python":  # Every Python program here is judged both ways.
        assert essence(sandbox.judge(source, cases, limits=limits, warm=True)) == essence(judgement)
    return judgement


def essence(judgement):
    return judgement.verdict, [(x.status, x.exit_code, x.signal) for x in judgement.tests]


def outcome(sandbox, source, input="", answer="42\n", **limits):
    judgement = judge(sandbox, source, input, answer, **limits)
    assert judgement.tests, judgement
    assert judgement.verdict == judgement.tests[0].verdict
    return judgement.tests[0]


def behave(sandbox, input, answer="42\n", **limits):
    return outcome(sandbox, BEHAVIOURS, input, answer, **limits)


def python(text):
    return Source(text, "python")


def java(body, members=""):
    main = f"public static void main(String[] args) throws Exception {{ {body} }}"
    return Source(f"import java.util.*;\npublic class Main {{ {members} {main} }}", "java")


# Memory


@pytest.mark.parametrize("how", ["block", "static", "list", "children"])
def test_touching_640_mb_is_mle(each_sandbox, how):
    test = behave(each_sandbox, f"{how} 640")
    assert (test.verdict, test.status) == ("MLE", "memory_limit")
    assert test.message == "went over the memory limit of 256 MiB"
    assert test.cause


def test_a_growing_python_list_is_mle(each_sandbox):
    source = python("rows = [[i] * 8192 for i in range(10_000)]\nprint(42)")
    assert outcome(each_sandbox, source, memory="64MiB").verdict == "MLE"


def test_memory_within_the_limit_is_measured(each_sandbox):
    test = behave(each_sandbox, "block 50", memory="64MiB")
    assert test.verdict == "AC"
    assert 48 * MiB < test.peak_memory < 56 * MiB
    assert (test.isolation, test.limiter) == (each_sandbox.isolation, each_sandbox.limiter)


def test_reserved_memory_does_not_count(each_sandbox):
    assert behave(each_sandbox, "reserve 8192").verdict == "AC"


@pytest.mark.parametrize(("code", "verdict"), [(0, "AC"), (1, "RE")])
def test_input_does_not_count_as_memory(each_sandbox, code, verdict):
    test = behave(each_sandbox, b"stream %d\n" % code + bytes(48 * MiB), memory="32MiB")
    assert test.verdict == verdict
    assert test.peak_memory < 8 * MiB


def test_400_mb_of_uncached_input_stream_under_32_mib(sandbox, tmp_path):
    for code in (0, 1):
        (tmp_path / f"{code}.ans").write_text("42\n")
        with (tmp_path / f"{code}.in").open("w") as file:
            file.write(f"stream {code}\n")
            file.truncate(400_000_000)
    tests = sandbox.judge(BEHAVIOURS, tmp_path, limits=Limits(memory="32MiB")).tests
    assert [test.verdict for test in tests] == ["AC", "RE"]
    assert max(test.peak_memory for test in tests) < 8 * MiB


def test_deep_recursion_in_cpp(each_sandbox):
    text = """#include <cstdio>
    int down(int n) { volatile int pad[16]; pad[0] = 0; return n ? down(n - 1) + pad[0] : 42; }
    int main() { printf("%d\\n", down(1000000)); }"""
    test = outcome(each_sandbox, Source(text, "cpp"))
    assert test.verdict == "AC"
    assert test.peak_memory > 32 * MiB


@pytest.mark.parametrize(
    "source",
    [
        python("print(len(bytearray(1 << 50)))"),
        Source("#include <vector>\nint main() { return std::vector<char>(1L << 50)[7]; }", "cpp"),
    ],
    ids=["python", "cpp"],
)
def test_an_allocation_that_the_kernel_refuses_is_mle(sandbox, source):
    test = outcome(sandbox, source)
    assert (test.verdict, test.cause) == ("MLE", "allocation_refused")


# The JVM


def test_java_hello_under_64_mib(each_sandbox):
    assert outcome(each_sandbox, java("System.out.println(42);"), memory="64MiB").verdict == "AC"


JVM = java(
    """
    Scanner in = new Scanner(System.in);
    String word = in.next();
    int n = in.nextInt();
    List<Object> live = new ArrayList<>();
    if (word.equals("down")) down(n);
    if (word.equals("array")) { byte[] all = new byte[n << 20]; Arrays.fill(all, (byte) 1); }
    if (word.equals("direct")) live.add(java.nio.ByteBuffer.allocateDirect(n << 20));
    if (word.equals("list") || word.equals("churn"))
        for (int i = 0; i < n * 64; i++) live.add(new byte[1 << 14]);
    if (word.equals("churn"))
        for (int i = 0; i < 2048 * 64; i++)
            live.set(i % 8 == 0 ? i / 8 % live.size() : 0, new byte[1 << 14]);
    if (word.equals("pretend")) throw new IllegalStateException("java.lang.OutOfMemoryError");
    System.out.println(42);
    """,
    "static int down(int n) { return n == 0 ? 0 : down(n - 1) + 1; }",
)


@pytest.mark.parametrize("input", ["down 500000", "churn 128", "array 180"])
def test_java_may_use_its_memory(sandbox, input):
    assert outcome(sandbox, JVM, input, cpu_time=20).verdict == "AC"


@pytest.mark.parametrize("limit", [64, 128])
def test_half_of_a_small_limit_may_be_live_in_java(sandbox, limit):
    test = outcome(sandbox, JVM, f"churn {limit // 2}", cpu_time=20, memory=limit * MiB)
    assert test.verdict == "AC"


def test_java_garbage_leaves_room_for_the_jit_compiler(sandbox):
    assert outcome(sandbox, JVM, "churn 16", cpu_time=20, memory="128MiB").peak_memory < 96 * MiB


@pytest.mark.parametrize("input", ["array 640", "list 640", "direct 640"])
def test_java_dying_of_its_heap_cap_is_mle(sandbox, input):
    test = outcome(sandbox, JVM, input)
    assert (test.verdict, test.status, test.cause) == ("MLE", "memory_limit", "heap_cap")


def test_another_java_exception_is_re(sandbox):
    test = outcome(sandbox, JVM, "pretend 0")
    assert test.verdict == "RE"
    assert "IllegalStateException" in test.message


# Endings


@pytest.mark.parametrize(
    ("input", "code", "signal", "message"),
    [
        ("exit 137", 137, None, "exited with code 137"),
        ("exit 145", 145, None, "exited with code 145"),
        ("raise 9", None, "SIGKILL", "killed by SIGKILL"),
        ("raise 24", None, "SIGXCPU", "killed by SIGXCPU"),
        ("assert 0", None, "SIGABRT", "Assertion `n == 1' failed."),
    ],
)
def test_a_bad_end_after_the_right_answer_is_re(each_sandbox, input, code, signal, message):
    test = behave(each_sandbox, input)
    assert (test.verdict, test.exit_code, test.signal) == ("RE", code, signal)
    assert test.stdout == b"42\n"
    assert test.message.endswith(message)


def test_killing_the_process_group_is_re(each_sandbox):
    assert behave(each_sandbox, "group").signal == "SIGKILL"
    assert behave(each_sandbox, "exit 0").verdict == "AC"


def test_killing_the_process_group_spares_other_runs(sandbox):
    with ThreadPoolExecutor(1) as pool:
        other = pool.submit(behave, sandbox, "sleep 1")
        while not other.done():
            assert behave(sandbox, "group").verdict == "RE"
    assert other.result().verdict == "AC"


def test_re_shows_only_the_end_of_stderr(sandbox):
    source = python("import sys\nfor i in range(999): print('line', i, file=sys.stderr)\n1 / 0")
    message = outcome(sandbox, source).message
    assert message.startswith("exited with code 1\n")
    assert message.endswith("ZeroDivisionError: division by zero")
    assert "line 998" in message
    assert "line 900" not in message


# Time


def test_a_busy_loop_is_tle(each_sandbox):
    test = behave(each_sandbox, "spin 20000", cpu_time=0.2)
    assert (test.verdict, test.status) == ("TLE", "cpu_limit")
    assert test.cpu_time >= 0.2


def test_cpu_of_children_that_nobody_waits_for_counts(each_sandbox):
    test = behave(each_sandbox, "orphans 20", cpu_time=0.3, wall_time=30)
    assert (test.verdict, test.status) == ("TLE", "cpu_limit")


@pytest.mark.parametrize("input", ["sleep 30", "deadlock"])
def test_waiting_for_ever_is_tle(each_sandbox, input):
    test = behave(each_sandbox, input, wall_time=0.2)
    assert (test.verdict, test.status) == ("TLE", "wall_limit")


def test_a_child_that_outlives_main_is_not_waited_for(each_sandbox):
    test = behave(each_sandbox, "outlive 30")
    assert (test.verdict, test.stdout) == ("AC", b"42\n")


def test_a_slow_teardown_is_not_the_programs_time(each_sandbox):
    assert behave(each_sandbox, "litter 2000", cpu_time=1, wall_time=1).verdict == "AC"


def test_a_busy_machine_causes_neither_tle_nor_ce(sandbox):
    uncached = Source(f"{BEHAVIOURS.text}// {uuid4()}\n", "c")
    loop = "import time\nend = time.time() + 120\nwhile time.time() < end: pass"
    # The scheduler may share the cores out by session, and then one session would be one rival.
    command = [sys.executable, "-S", "-c", loop]
    loops = [subprocess.Popen(command, start_new_session=True) for _ in range(16)]
    try:
        assert outcome(sandbox, uncached, "spin 500", cpu_time=1, wall_time=1).verdict == "AC"
    finally:
        for each in loops:
            each.kill()
        for each in loops:
            each.wait()


# What correct programs do


@pytest.mark.parametrize("input", ["thread 512", "mmap", "reopen", "debug 1000"])
def test_unusual_but_correct_c(each_sandbox, input):
    assert behave(each_sandbox, input).verdict == "AC"


def test_unusual_but_correct_python(each_sandbox):
    text = """
import multiprocessing, sys, threading

def down(n):
    return n and down(n - 1)

if __name__ == "__main__":
    with multiprocessing.Pool(2) as pool:
        total = sum(pool.map(int, open("/dev/stdin").read().split()))
    sys.setrecursionlimit(10**6)
    threading.stack_size(512 << 20)
    threading.Thread(target=lambda: print(total + down(50_000))).start()
"""
    assert outcome(each_sandbox, python(text), "20 22\n").verdict == "AC"


def test_python_prints_numbers_of_any_length(sandbox):
    assert outcome(sandbox, python("print(10**5000)"), answer="1" + "0" * 5000).verdict == "AC"


def test_warnings_are_kept_and_do_no_harm(sandbox):
    source = Source('#include <stdio.h>\n#warning beware\nint main() { puts("42"); }', "c")
    judgement = judge(sandbox, source)
    assert judgement.verdict == "AC"
    assert "beware" in judgement.compile_output


# Output


@pytest.mark.parametrize("how", ["burst", "drip"])
@pytest.mark.parametrize(("size", "verdict"), [(5000, "AC"), (5001, "OLE")])
def test_the_output_cap_is_exact(each_sandbox, how, size, verdict):
    assert behave(each_sandbox, f"{how} {size}", "x" * size, output=5000).verdict == verdict


def test_stderr_beyond_the_cap_does_no_harm(each_sandbox):
    test = behave(each_sandbox, "debug 1000", output=5000)
    assert (test.verdict, test.stderr_truncated) == ("AC", True)


def test_output_that_is_not_text(each_sandbox):
    printed = b"4\0\xff\x1b[2J\n"
    test = behave(each_sandbox, "binary")
    assert (test.verdict, test.stdout) == ("WA", printed)
    assert test.message == r'line 1: expected "42", got "4\x00\xff\x1b[2J"'
    assert behave(each_sandbox, "binary", printed).verdict == "AC"


def test_only_plain_numbers_are_within_a_tolerance(sandbox):
    pairs = [("nan", "8"), ("inf", "8"), ("0x1p3", "8"), ("1_0", "10"), ("8.0001", "8")]
    cases = [Case(input=printed, answer=answer) for printed, answer in pairs]
    judgement = sandbox.judge(python("print(input())"), cases, tolerance=0.001, all=True)
    assert [test.verdict for test in judgement.tests] == ["WA", "WA", "WA", "WA", "AC"]


# Compiling


@pytest.mark.parametrize(
    ("source", "words"),
    [
        (python("print(42)\nif True print(1)"), "line 2"),
        (python("print(42)\nreturn"), "'return' outside function"),
        (Source("int main() { return missing; }", "c"), "missing"),
        (Source("int helper() { return 0; }", "cpp"), "main"),
        (java("int x = true;"), "incompatible types"),
    ],
    ids=["python", "python-late", "c", "cpp-link", "java"],
)
def test_a_source_that_does_not_compile_is_ce(sandbox, source, words):
    judgement = judge(sandbox, source)
    assert (judgement.verdict, judgement.tests, judgement.tests_total) == ("CE", [], 1)
    assert words in judgement.compile_output


def test_a_compiler_that_eats_memory_is_ce(each_sandbox):
    source, limits = Source('#include "/dev/zero"', "c"), Limits(memory="32MiB")
    judgement = each_sandbox.judge(source, [Case()], limits=limits)
    assert judgement.verdict == "CE"
    assert judgement.message == "the compiler went over the memory limit of 1.1 GiB"
