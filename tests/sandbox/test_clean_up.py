"""Nothing is left of a run, however it or its caller ends."""

import contextlib
import os
import secrets
import signal
import subprocess
import sys

import pytest

import judgebox
from judgebox import Limits
from tests.conftest import CALLERS, CGROUP_LIMITER, THIS_CALLER
from tests.support.traces import cgroups_of, descendants, eventually, is_alive, processes_with

PAIRS = [*dict.fromkeys(pair[:2] for pair in CALLERS), ("none", "poll")]
CALLER = """
import judgebox, os, sys, time
sandbox = judgebox.Sandbox(isolation=sys.argv[1], limiter=sys.argv[2])
sandbox.run(["true"])
if sys.argv[4] == "forks" and not os.fork():
    sys.stdin.read()
    os._exit(0)
try:
    command = ["sh", "-c", 'sleep "$0" & wait', sys.argv[3] + "s"]
    run = sandbox.run(command, limits=judgebox.Limits(wall_time=50))
    print(run.status, flush=True)
except KeyboardInterrupt:
    print("interrupted", flush=True)
    sys.stdin.read()
"""


def unique_duration():
    return f"30.{secrets.randbelow(10**12)}"


@pytest.fixture
def start_caller(tmp_path, sandbox_of):
    """Starts a process whose run sleeps, and returns it with all its descendants."""
    with contextlib.ExitStack() as stack:

        def start(isolation, limiter, how=""):
            sandbox_of(isolation, limiter, THIS_CALLER)
            duration = unique_duration()
            caller = subprocess.Popen(
                [sys.executable, "-c", CALLER, isolation, limiter, duration, how],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=os.environ | {"TMPDIR": str(tmp_path)} if isolation == "none" else None,
            )
            stack.enter_context(caller)
            stack.callback(caller.kill)
            assert eventually(lambda: len(processes_with(f"{duration}s")) == 2)
            own = processes_with(duration)
            return caller, [pid for pid in descendants(caller.pid) if pid not in own]

        yield start


@pytest.mark.parametrize("sleep", [0, 20_000])
def test_no_process_outlives_its_run(probe, sleep):
    mark = secrets.token_hex()
    run = probe("daemon", sleep, mark, wall_time=0.2 if sleep else 20)
    assert run.status == ("wall_limit" if sleep else "ok")
    assert processes_with(mark) == []


@pytest.mark.parametrize("pair", PAIRS, ids="-".join)
def test_a_killed_caller_leaves_nothing_even_if_it_has_forked(start_caller, pair, tmp_path):
    caller, processes = start_caller(*pair, "forks")
    assert bool(cgroups_of(caller.pid)) == (pair[1] != "poll")
    caller.kill()
    assert eventually(lambda: not any(map(is_alive, processes)), 15)
    assert cgroups_of(caller.pid) == list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("pair", PAIRS, ids="-".join)
def test_ctrl_c_ends_the_run_before_it_is_raised(start_caller, pair):
    caller, processes = start_caller(*pair)
    caller.send_signal(signal.SIGINT)
    assert caller.stdout.readline() == b"interrupted\n"
    assert list(filter(is_alive, processes)) == cgroups_of(caller.pid) == []


def test_a_later_start_sweeps_what_killed_supervisors_left(start_caller):
    dead, processes = start_caller("namespaces", CGROUP_LIMITER)
    living, _ = start_caller("namespaces", CGROUP_LIMITER)
    for number in (signal.SIGSTOP, signal.SIGKILL):
        for pid in (dead.pid, *processes[:2]):
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, number)
    assert eventually(lambda: not any(map(is_alive, processes)))
    with judgebox.Sandbox(limiter=CGROUP_LIMITER) as later:
        assert later.run(["true"]).status == "ok"
    assert (cgroups_of(dead.pid), bool(cgroups_of(living.pid))) == ([], True)


@pytest.mark.parametrize("pair", PAIRS, ids="-".join)
def test_a_closed_sandbox_leaves_nothing_after_any_ending(pair, sandbox_of):
    sandbox_of(*pair, THIS_CALLER)

    def traces():
        pid = os.getpid()
        return set(os.listdir("/proc/self/fd")), set(descendants(pid)), set(cgroups_of(pid))

    before = traces()
    with judgebox.Sandbox(isolation=pair[0], limiter=pair[1]) as sandbox:
        assert sandbox.run(["sleep", "9"], limits=Limits(wall_time=0.05)).status == "wall_limit"
        with pytest.raises(judgebox.JudgeboxError, match="cannot run 'no-such-command'"):
            sandbox.run(["no-such-command"])
        with pytest.raises(judgebox.JudgeboxError, match="cannot start in"):
            sandbox.run(["true"], cwd="/no/such/folder")
        assert sandbox.run(["true"]).status == "ok"
    assert [now - then for now, then in zip(traces(), before, strict=True)] == [set()] * 3


def test_a_work_folder_on_the_host_is_removed_whatever_it_holds(sandbox_of):
    sandbox = sandbox_of("none", "poll", "user")
    script = "pwd; mkdir -p $(printf 'd/%.0s' $(seq 200)) a/b; ln -s /usr a/b/l; chmod 0 a/b a"
    run = sandbox.run(["sh", "-c", script])
    work = run.stdout.decode().strip()
    assert eventually(lambda: not os.path.exists(f"{work}/d") and not os.path.exists(f"{work}/a"))


def test_the_terminals_signals_are_for_the_caller_alone():
    """A run that has written to a share is never tried again, so a lost one would show."""
    script = """if True:
        import judgebox, os, signal, tempfile, threading
        signal.signal(signal.SIGINT, lambda *_: None)
        judgebox.run(["true"])
        threading.Timer(0.5, os.killpg, (0, signal.SIGINT)).start()
        with tempfile.TemporaryDirectory() as folder:
            print(judgebox.run(["sleep", "1"], dirs=[folder + ":rw"]).status)
    """
    assert (
        subprocess.check_output([sys.executable, "-c", script], start_new_session=True) == b"ok\n"
    )
