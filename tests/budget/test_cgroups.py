"""A budget within a cgroup that somebody else made. The guest runs these on cgroup v2 too."""

import contextlib
import os
import shlex
import subprocess
import time

import pytest

from judgebox import JudgeboxError
from judgebox.host.cgroups import cgroup_of, memory_cgroup
from judgebox.host.delegation import v2_parent

BURN = "timeout 20 sh -c 'ulimit -t 1; while :; do :; done'"


@pytest.fixture
def enclosed():
    """Returns the words that start a command in a new cgroup, below one that is capped."""
    own = memory_cgroup()
    try:
        if own and own.version == 1:
            parents = [each and each.path for each in (own, cgroup_of("cpuacct"))]
        else:
            parents = [v2_parent()]
    except JudgeboxError:
        parents = [None]
    if not all(each and os.access(each, os.W_OK) for each in parents):
        pytest.skip("needs a writable cgroup")
    outer = [f"{each}/harness-{os.getpid()}" for each in parents]
    with contextlib.ExitStack() as stack:
        for folder in (*outer, f"{outer[0]}/inner"):
            os.mkdir(folder)
            stack.callback(remove, folder)
        cap = f"{outer[0]}/{'memory.max' if own.version == 2 else 'memory.limit_in_bytes'}"
        if not os.path.exists(cap):
            pytest.skip("needs a cgroup with the memory controller")
        with open(cap, "w") as file:
            file.write(str(200 << 20))
        folders = [f"{outer[0]}/inner", *outer[1:]]
        joins = "".join(f"echo $$ > {shlex.quote(each)}/cgroup.procs; " for each in folders)
        yield lambda script=":": ["sh", "-c", f'{joins}{script}; "$@"', "sh"]


def remove(folder):
    for _ in range(500):
        with contextlib.suppress(OSError):
            return os.rmdir(folder)
        time.sleep(0.01)
    return os.rmdir(folder)


def test_a_tighter_cgroup_wins_and_what_others_hold_in_it_counts(tool, enclosed):
    fill = f"head -c 80M /dev/zero > /dev/shm/budget-{os.getpid()}"
    try:
        done = tool("", "print(budget.run(hog(400)).cause)", wrapper=enclosed(fill))
    finally:
        os.unlink(f"/dev/shm/budget-{os.getpid()}")
    assert done.lines == ["budget"]
    assert (done.stats["limits"]["memory"], done.stats["sources"]["memory"]) == (
        200 << 20,
        "cgroup",
    )


def test_the_runs_own_cgroup_counts_what_its_script_spent(tool, enclosed):
    stats = tool("", "pass", wrapper=enclosed(BURN)).stats
    assert stats["cpu_source"] == "cgroup"
    assert stats["cpu_time"] > 1


def test_a_cgroup_with_unrelated_processes_is_not_charged(tool, enclosed):
    with subprocess.Popen([*enclosed(f"{BURN}; echo"), "cat"], stdin=-1, stdout=-1) as stranger:
        stranger.stdout.readline()
        assert tool("", "pass", wrapper=enclosed()).stats["cpu_source"] == "processes"
