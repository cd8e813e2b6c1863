"""Each limit, under every isolation and limiter."""

import os
import signal
import time

import pytest

from judgebox import Limits
from judgebox.host import kernel
from judgebox.units import KiB, MiB

PERF_SETTING = "/proc/sys/kernel/perf_event_paranoid"


def test_an_ending_is_reported_as_it_happened(probe):
    endings = [
        (("exit", 0), ("ok", 0, None)),
        (("exit", 137), ("nonzero_exit", 137, None)),
        (("exit", 125), ("nonzero_exit", 125, None)),
        (("raise", signal.SIGKILL.value), ("signal", None, "SIGKILL")),
        (("raise", signal.SIGSEGV.value), ("signal", None, "SIGSEGV")),
        (("raise", signal.SIGXCPU.value), ("signal", None, "SIGXCPU")),
        (("raise", signal.SIGRTMIN + 2), ("signal", None, "SIGRTMIN+2")),
    ]
    for arguments, ending in endings:
        run = probe(*arguments)
        assert (run.status, run.exit_code, run.signal, run.cause) == (*ending, None)


def test_cpu_time_is_measured_and_limited(probe):
    run = probe("spin", 60, cpu_time=1)
    assert (run.status, run.cpu_time >= 0.055) == ("ok", True)
    run = probe("spin", 3000, cpu_time=0.1, wall_time=20)
    assert run.status == "cpu_limit"
    assert 0.1 <= run.cpu_time < 1


@pytest.mark.parametrize("how", [("spin-threads", 80, 4), ("spin-unreaped", 8, 200)])
def test_cpu_time_is_summed_over_the_tree(probe, how):
    assert probe(*how, cpu_time=0.15, wall_time=20).status == "cpu_limit"


def test_cpu_time_includes_children_too_short_lived_to_be_seen(each_sandbox, probe):
    if each_sandbox.limiter == "poll" and int(kernel.read(PERF_SETTING) or 3) > 2:
        pytest.skip(f"needs {PERF_SETTING} at 2 or less")
    assert probe("spin-unreaped", 3, 80, cpu_time=0.15, wall_time=20).status == "cpu_limit"


def test_a_sleeper_meets_the_wall_limit(each_sandbox):
    run = each_sandbox.run(["sleep", "20"], limits=Limits(wall_time=0.1))
    assert (run.status, run.wall_time >= 0.1) == ("wall_limit", True)


def test_a_stopped_program_meets_the_wall_limit(probe):
    assert probe("raise", signal.SIGSTOP.value, wall_time=0.1).status == "wall_limit"


@pytest.mark.parametrize(
    "how", [("touch", 160), ("touch-split", 96, 6), ("touch-shared", 160), ("recurse", 160_000)]
)
def test_memory_is_limited_however_it_is_taken(probe, how):
    run = probe(*how, memory="48MiB")
    assert run.status == "memory_limit"
    assert run.cause == ("polled_peak" if run.limiter == "poll" else "oom_kill")


def test_a_hog_is_stopped_and_not_just_judged_afterwards(probe):
    run = probe("touch", 2000, memory="32MiB")
    assert (run.status, run.signal) == ("memory_limit", "SIGKILL")
    assert run.peak_memory >= 32 * MiB


@pytest.mark.measures
def test_a_program_just_over_the_limit_is_caught_even_if_it_ends_at_once(probe):
    assert probe("touch", 35, memory="32MiB").status == "memory_limit"
    assert probe("touch", 29, memory="32MiB").status == "ok"
    assert probe("touch", 29, 1, memory="32MiB").status == "nonzero_exit"


@pytest.mark.measures
def test_the_peak_is_the_programs_own(probe):
    assert probe("touch", 50).peak_memory == pytest.approx(50 * MiB, abs=2 * MiB)
    assert probe("exit", 0).peak_memory < 2 * MiB


@pytest.mark.measures
def test_the_peak_is_that_of_all_processes(probe):
    assert probe("touch-split", 60, 4).peak_memory == pytest.approx(60 * MiB, abs=4 * MiB)


def test_reserved_and_shared_pages_do_not_count_twice(probe):
    assert probe("reserve", 8192, memory="32MiB").status == "ok"
    run = probe("touch-then-fork", 20, 6, memory="32MiB")
    assert (run.status, run.peak_memory >= 19 * MiB) == ("ok", True)


def test_the_stack_may_use_all_the_memory(probe):
    assert probe("recurse", 50_000, memory="64MiB").status == "ok"


@pytest.mark.measures
@pytest.mark.parametrize("how", ["read", "map"])
def test_stdin_is_not_the_programs_memory(probe, how):
    run = probe(how, "/dev/stdin", 1, stdin=bytes(40 * MiB), memory="16MiB")
    assert (run.status, int(run.stdout)) == ("nonzero_exit", 40 * MiB)
    assert run.peak_memory < 4 * MiB


@pytest.mark.measures
def test_page_cache_never_makes_a_memory_limit(each_sandbox, probe, folder_of):
    path = folder_of(each_sandbox, "/var/tmp") / "large"
    path.parent.chmod(0o755)
    with path.open("wb") as file:
        os.fchown(file.fileno(), each_sandbox.uid, -1)
        file.write(bytes(48 * MiB))
        os.fsync(file.fileno())
        for how, code in (("read", 0), ("read", 1), ("map", 1)):
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
            run = probe(how, path, code, dirs=[path], memory="16MiB")
            assert (run.status, int(run.stdout)) == (("ok", "nonzero_exit")[code], 48 * MiB)
            assert run.peak_memory < 6 * MiB


@pytest.mark.measures
def test_output_is_not_the_programs_memory(probe):
    run = probe("print", 32 * MiB, 64 * KiB, 1, memory="16MiB")
    assert (run.status, len(run.stdout), run.peak_memory < 4 * MiB) == ("ok", 32 * MiB, True)


@pytest.mark.parametrize("piece", [1000, 400_000])
def test_output_may_reach_its_limit_but_not_pass_it(probe, piece):
    assert probe("print", 300_000, piece, 1, output=300_000).status == "ok"
    run = probe("print", 300_001, piece, 1, output=300_000)
    assert (run.status, len(run.stdout)) == ("output_limit", 300_000)


def test_stderr_past_the_limit_is_dropped(probe):
    run = probe("print", MiB, 1000, 2, output=1500)
    assert (run.status, run.stderr, run.stderr_truncated) == ("ok", bytes(1500), True)
    assert not probe("print", 1500, 1000, 2, output=1500).stderr_truncated


def test_writes_fail_at_the_disk_limit(probe):
    run = probe("fill", 8, "a", disk="2MiB")
    assert (run.status, int(run.stdout)) == ("ok", 2 * MiB)


def test_the_disk_limit_is_one_for_all_folders(each_sandbox, probe):
    if each_sandbox.isolation == "landlock":  # It has no exact cap, only a sampled one.
        run = probe("fill", 8, *"abcdef", disk="2MiB")
        assert (run.status, run.cause) == ("output_limit", "disk")
    else:
        run = probe("fill", 8, "a", "/tmp/b", "/dev/shm/c", disk="2MiB")
        assert (run.status, int(run.stdout)) == ("ok", 2 * MiB)


def test_a_shared_folder_is_held_to_the_disk_limit(each_sandbox, probe, folder_of):
    folder = folder_of(each_sandbox)
    run = probe("fill", 8, *(folder / name for name in "abcdef"), dirs=[f"{folder}:rw"], disk="1M")
    assert (run.status, run.cause) == ("output_limit", "disk")
    assert max(path.stat().st_size for path in folder.iterdir()) == MiB


def test_what_a_shared_folder_already_held_is_not_the_runs(each_sandbox, folder_of):
    folder = folder_of(each_sandbox)
    for name in "abcd":
        (folder / name).write_bytes(bytes(900 * KiB))
        os.chown(folder / name, each_sandbox.uid, -1)
    time.sleep(0.02)  # Files are stamped by a coarse clock.
    script = "for f in *; do echo >>$f; done; sleep 0.1"
    options = {"dirs": [f"{folder}:rw"], "cwd": folder, "limits": Limits(disk="1M")}
    assert each_sandbox.run(["sh", "-c", script], **options).status == "ok"
    run = each_sandbox.run(["sh", "-c", "for f in *; do cp $f new-$f; done"], **options)
    assert (run.status, run.cause) == ("output_limit", "disk")


def test_files_count_as_memory(each_sandbox, probe):
    on_disk = each_sandbox.isolation == "landlock"
    run = probe("fill", 40, "a", memory="16MiB")
    assert run.status == ("ok" if on_disk else "memory_limit")


@pytest.mark.parametrize("threads", [0, 1])
def test_processes_and_threads_are_limited(probe, threads):
    run = probe("tasks", 8, threads, processes=8)
    assert (run.status, run.stdout) == ("ok", b"8\n")
    run = probe("tasks", 40, threads, processes=8)
    assert (run.stdout, run.cause) in ((b"8\n", None), (b"", "processes"))


def test_a_pinned_run_stays_on_its_cores(probe):
    assert int(probe("cores").stdout) == len(os.sched_getaffinity(0))
    assert int(probe("cores", cores=1).stdout) == 1
