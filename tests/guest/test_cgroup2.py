"""The sandbox's tests that depend on the limiter, on cgroup v2."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from judgebox import Limits
from tests.sandbox import test_clean_up, test_host_faults
from tests.sandbox.test_clean_up import (  # noqa: F401
    start_caller,
    test_a_later_start_sweeps_what_killed_supervisors_left,
    test_no_process_outlives_its_run,
)
from tests.sandbox.test_host_faults import (  # noqa: F401
    small_host,
    test_the_memory_that_is_left_heeds_an_enclosing_cgroup,
)
from tests.sandbox.test_limits import (  # noqa: F401
    test_a_program_just_over_the_limit_is_caught_even_if_it_ends_at_once,
    test_cpu_time_is_summed_over_the_tree,
    test_files_count_as_memory,
    test_memory_is_limited_however_it_is_taken,
    test_processes_and_threads_are_limited,
    test_reserved_and_shared_pages_do_not_count_twice,
    test_stdin_is_not_the_programs_memory,
    test_the_peak_is_the_programs_own,
)
from tests.support.traces import cgroups_of

PAIR = ("namespaces", "cgroup2")


@pytest.fixture
def each_sandbox(sandbox_of):
    """Root alone: an ordinary user's cgroups are in the other files here."""
    return sandbox_of(*PAIR, "root")


def test_auto_takes_cgroup2(sandbox):
    assert sandbox.run(["true"], limits=Limits(memory="8MiB")).limiter == "cgroup2"


def test_a_run_is_capped_with_no_swap_and_no_address_space_limit(start_caller):  # noqa: F811
    caller, processes = start_caller(*PAIR)
    (cgroup,) = cgroups_of(caller.pid)
    settings = [(cgroup / name).read_text() for name in ("memory.max", "memory.swap.max")]
    assert list(map(int, settings)) == [512 << 20, 0]
    assert (cgroup / "cgroup.procs").read_text().split() == list(map(str, processes[-2:]))
    limits = Path(f"/proc/{processes[-1]}/limits").read_text().splitlines()
    assert "unlimited" in next(line for line in limits if "address space" in line)


def test_a_killed_caller_leaves_nothing(start_caller, tmp_path):  # noqa: F811
    test_clean_up.test_a_killed_caller_leaves_nothing_even_if_it_has_forked(
        start_caller, PAIR, tmp_path
    )


def test_a_closed_sandbox_leaves_nothing(sandbox_of):
    test_clean_up.test_a_closed_sandbox_leaves_nothing_after_any_ending(PAIR, sandbox_of)


def test_the_hosts_own_shortage(small_host, probe_file):  # noqa: F811
    test_host_faults.test_the_hosts_own_shortage_is_never_a_memory_limit(
        small_host, probe_file, "cgroup2"
    )


def test_a_cgroup_that_others_share_is_left_alone(small_host):  # noqa: F811
    command = [*small_host, "sh", "-c", '"$@"; :', "", sys.executable, "-m", "judgebox"]
    output = subprocess.run([*command, "run", "true"], capture_output=True, text=True).stderr
    assert "[namespaces, poll]" in output
    assert not os.path.exists(small_host[-1] / "judge")
