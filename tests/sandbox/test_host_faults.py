"""A busy host, one short of memory, or one with little to offer never changes a verdict."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import judgebox
from judgebox import Limits
from judgebox.errors import Cancelled, HostError
from judgebox.host import delegation, memory
from judgebox.sandbox.boxes import messages
from judgebox.sandbox.cancel import Cancellation
from judgebox.sandbox.execution.admission import Admission
from judgebox.units import MiB
from tests.conftest import CGROUP_LIMITER, THIS_CALLER
from tests.support.traces import descendants, eventually

ANY_THREADS = {"OMP_NUM_THREADS": ""}  # nproc heeds it


@pytest.fixture
def busy_core(probe_file):
    """Keeps this process, and the boxes that it starts, on a core that 12 busy loops share."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(allowed)})
    with contextlib.ExitStack() as stack:
        stack.callback(os.sched_setaffinity, 0, allowed)
        for _ in range(12):
            command = [probe_file, "spin", "5000"]
            stack.callback(
                stack.enter_context(subprocess.Popen(command, start_new_session=True)).kill
            )
        yield


@pytest.mark.parametrize("limiter", [CGROUP_LIMITER, "poll"])
def test_waiting_for_a_core_is_not_the_programs_time(busy_core, probe_in, sandbox_of, limiter):
    sandbox_of("namespaces", limiter, THIS_CALLER)
    with judgebox.Sandbox(limiter=limiter) as sandbox:
        run = probe_in(sandbox, "spin", 80, cpu_time=0.2, wall_time=0.3)
        assert (run.status, run.wall_time > 0.3) == ("ok", True)
        assert sandbox.run(["sleep", "20"], limits=Limits(wall_time=0.1)).status == "wall_limit"


def test_a_starved_run_is_the_hosts_fault(busy_core, probe_in, monkeypatch):
    monkeypatch.setattr(messages, "hard_timeout", lambda wall_time: 2 * wall_time)
    with judgebox.Sandbox() as sandbox, pytest.raises(HostError, match="too busy"):
        probe_in(sandbox, "spin", 300, cpu_time=1, wall_time=0.3125)


def test_a_run_is_not_starved_by_its_own_threads(sandbox, probe_in):
    run = probe_in(sandbox, "spin-threads", 2000, 12, cpu_time=30, wall_time=0.1, cores=1)
    assert run.status == "wall_limit"


def test_idle_time_buys_no_credit_for_waiting_behind_its_own_threads(sandbox, probe_file):
    command = ["sh", "-c", "sleep 0.5; ./probe spin-threads 60 12"]
    limits = Limits(wall_time=0.8, cores=1)
    run = sandbox.run(command, files={"probe": probe_file.read_bytes()}, limits=limits)
    assert run.status == "wall_limit"


@pytest.fixture
def small_host():
    """Returns a command prefix for a new cgroup of 96 MiB, below the one that we are in."""
    v1 = CGROUP_LIMITER == "cgroup1"
    try:
        parent = delegation.v1_parents()["memory"] if v1 else delegation.v2_parent()
    except HostError as error:
        pytest.skip(str(error))
    cgroup = Path(tempfile.mkdtemp(prefix="test-", dir=parent))
    (cgroup / ("memory.limit_in_bytes" if v1 else "memory.max")).write_text(str(96 * MiB))
    with contextlib.suppress(OSError):
        (cgroup / ("memory.swappiness" if v1 else "memory.swap.max")).write_text("0")
    yield ["sh", "-c", 'echo 0 >"$0/cgroup.procs" && exec "$@"', cgroup]
    for folder, _, _ in os.walk(cgroup, topdown=False):
        eventually(lambda folder=folder: not Path(folder, "cgroup.procs").read_text())
        os.rmdir(folder)


@pytest.mark.measures
@pytest.mark.parametrize("limiter", [CGROUP_LIMITER, "poll"])
def test_the_hosts_own_shortage_is_never_a_memory_limit(small_host, probe_file, limiter):
    script = """if 1:
        import judgebox, sys
        from judgebox.sandbox import runner
        attempt = runner.attempt
        runner.attempt = lambda *arguments: print("try") or attempt(*arguments)
        files = {"probe": open(sys.argv[1], "rb").read()}
        for size, limit in (("200", "256MiB"), ("200", "16MiB")):
            try:
                sandbox = judgebox.Sandbox(limiter=sys.argv[2])
                limits = judgebox.Limits(memory=limit)
                print(sandbox.run(["./probe", "touch", size], files=files, limits=limits).status)
            except judgebox.JudgeboxError as error:
                print("the host ran out of memory" in str(error))
    """
    command = [*small_host, sys.executable, "-c", script, probe_file, limiter]
    output = subprocess.run(command, capture_output=True, text=True)
    assert output.stdout.split() == ["try", "try", "try", "True", "try", "memory_limit"], (
        output.stderr
    )


def test_the_memory_that_is_left_heeds_an_enclosing_cgroup(small_host):
    script = "from judgebox.host import memory; print(memory.available())"
    left = int(subprocess.check_output([*small_host, sys.executable, "-c", script]))
    assert 32 * MiB < left < 96 * MiB


def test_a_run_waits_until_its_limit_fits(monkeypatch):
    monkeypatch.setattr(memory, "available", lambda: 100)
    admission, cancel, entered = Admission(), Cancellation(), threading.Event()
    admission.enter(500, None, None)  # Alone, any run is let in.
    with ThreadPoolExecutor(2) as threads:
        threads.submit(lambda: (admission.enter(60, None, None), entered.set()))
        given_up = threads.submit(admission.enter, 60, None, cancel)
        assert not entered.wait(0.1)
        cancel.cancel()
        assert isinstance(given_up.exception(), Cancelled)
        admission.leave(500, ())
        assert entered.wait(30)
    assert admission.enter(40, None, None) == ()


def test_a_killed_supervisor_is_replaced():
    before = descendants(os.getpid())
    with judgebox.Sandbox() as sandbox:
        sandbox.run(["true"])
        supervisor = [pid for pid in descendants(os.getpid()) if pid not in before][1]
        os.kill(supervisor, signal.SIGKILL)
        assert sandbox.run(["cat"], stdin=b"again").stdout == b"again"


def test_a_hard_stack_limit_is_clamped_to_and_reported(probe_file):
    prefix = ["sh", "-c", 'ulimit -s 8192 && exec "$@"', "-", sys.executable, "-m", "judgebox"]
    assert subprocess.run([*prefix, "run", probe_file, "recurse", "100"]).returncode == 0
    checks = json.loads(subprocess.check_output([*prefix, "doctor", "--json"]))["checks"]
    stack = next(check for check in checks if check["name"] == "stack")
    assert (stack["ok"], "8 MiB" in stack["detail"], "ulimit" in stack["fix"]) == (
        False,
        True,
        True,
    )


def test_the_callers_soft_limits_do_not_reach_a_run_and_hard_ones_are_reported():
    def under(flags, *arguments):
        script = f'ulimit {flags} -t 100 && ulimit {flags} -f 90000 && exec "$@"'
        command = ["sh", "-c", script, "-", sys.executable, "-m", "judgebox", *arguments]
        return subprocess.check_output(command, stdin=subprocess.DEVNULL)

    assert under("-S", "run", "sh", "-c", "ulimit -t; ulimit -f").split() == [b"unlimited"] * 2
    checks = {check["name"]: check for check in json.loads(under("", "doctor", "--json"))["checks"]}
    assert (checks["ulimit"]["ok"], "-H -t" in checks["ulimit"]["detail"]) == (False, True)


def test_a_run_has_its_callers_cores_whichever_thread_made_its_box():
    allowed = os.sched_getaffinity(0)
    with judgebox.Sandbox() as sandbox, ThreadPoolExecutor(1) as thread:
        thread.submit(os.sched_setaffinity, 0, {max(allowed)}).result()
        assert thread.submit(sandbox.run, ["nproc"], env=ANY_THREADS).result().stdout == b"1\n"
        assert int(sandbox.run(["nproc"], env=ANY_THREADS).stdout) == len(allowed)


def test_a_shortage_of_descriptors_does_not_weaken_the_choice(sandbox):
    script = """if 1:
        import judgebox, os, resource
        judgebox.run(["true"])
        for spare in (*range(12), 500):
            limit = len(os.listdir("/proc/self/fd")) - 1 + spare
            usual = resource.getrlimit(resource.RLIMIT_NOFILE)
            resource.setrlimit(resource.RLIMIT_NOFILE, (limit, usual[1]))
            try:
                with judgebox.Sandbox() as sandbox:
                    print(sandbox.isolation, sandbox.limiter)
            except judgebox.JudgeboxError as error:
                print("refused" if "ulimit" in str(error) else error)
            resource.setrlimit(resource.RLIMIT_NOFILE, usual)
    """
    output = subprocess.check_output([sys.executable, "-c", script], text=True).splitlines()
    assert set(output) == {"refused", f"{sandbox.isolation} {sandbox.limiter}"}


def test_with_no_cgroup_to_be_had_runs_are_polled(ordinary_user):
    def judgebox_as_user(*arguments):
        command = ordinary_user.command(sys.executable, "-m", "judgebox", *arguments, cgroups=False)
        return subprocess.run(command, capture_output=True, text=True, cwd="/")

    assert "[namespaces, poll]" in judgebox_as_user("run", "true").stderr
    refused = judgebox_as_user("run", "--limiter", CGROUP_LIMITER, "true")
    assert (refused.returncode, "cannot write to the cgroup" in refused.stderr) == (3, True)
    doctor = json.loads(judgebox_as_user("doctor", "--json").stdout)
    assert doctor["limiter"] == "poll"
    assert next(check for check in doctor["checks"] if check["name"] == CGROUP_LIMITER)["fix"]


@pytest.mark.parametrize(
    ("dropped", "status", "output"),
    [("-sys_admin", 0, "ok,"), ("-setuid", 3, "programs never run as root")],
)
def test_root_with_fewer_capabilities(ordinary_user, folder_of, dropped, status, output):
    out = folder_of()
    command = ["run", "--dir", f"{out}:rw", "sh", "-c", f"id -u >{out}/id"]
    setpriv = ["setpriv", f"--bounding-set={dropped}", f"--inh-caps={dropped}"]
    done = subprocess.run([*setpriv, sys.executable, "-m", "judgebox", *command], stderr=-1)
    assert (done.returncode, output in done.stderr.decode()) == (status, True)
    if not status:
        assert int((out / "id").read_text()) != 0
        assert (out.stat().st_uid, (out / "id").stat().st_uid) == (0, 0)
