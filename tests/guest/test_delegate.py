"""`judgebox delegate` as the entrypoint of a container."""

import contextlib
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from judgebox import JudgeboxError
from tests.sandbox.test_host_faults import small_host  # noqa: F401
from tests.support.callers import Remote
from tests.support.ordinary import USER
from tests.support.traces import eventually

CGROUP = Path("/sys/fs/cgroup/container")
DELEGATE = [sys.executable, "-m", "judgebox", "delegate", "--user", str(USER), "--"]
NEW_PIDS = ["unshare", "--pid", "--fork", "--mount-proc"]
JOIN = 'echo 0 >"$0/cgroup.procs" && exec "$@"'
ENTER = """umount /sys/fs/cgroup && mount -t cgroup2 none /sys/fs/cgroup || exit
sleep 900 >/dev/null &
umask 77; exec "$@"
"""


@pytest.fixture(scope="module")
def container():
    """A sandbox behind the entrypoint, on the isolation whose runs share the user's id."""
    CGROUP.mkdir()
    (CGROUP / "memory.max").write_text("900M")
    start = [*NEW_PIDS, "sh", "-c", JOIN, CGROUP, "unshare", "--cgroup", "sh", "-c", ENTER, ""]
    user = SimpleNamespace(command=lambda *words: [*start, *DELEGATE, *words])
    with contextlib.closing(Remote(user, isolation="landlock")) as sandbox:
        assert sandbox.limiter == "cgroup2"
        yield sandbox


def runs():
    return list(CGROUP.glob("judge/judgebox-*"))


def test_runs_are_siblings_of_the_containers_processes(container, probe_in):
    assert probe_in(container, "touch", 64, memory="16MiB").cause == "oom_kill"
    assert eventually(runs)  # The next one, which is prepared in the background.
    members = (CGROUP / "judge/main/cgroup.procs").read_text().split()
    assert "sleep\n" in [Path(f"/proc/{pid}/comm").read_text() for pid in members]


def test_the_user_cannot_raise_its_own_ceiling(container):
    names = Path("/sys/kernel/cgroup/delegate").read_text().split()
    paths = [CGROUP, *CGROUP.glob("*"), *CGROUP.glob("judge/*"), *CGROUP.glob("judge/main/*")]
    owned = {path for path in paths if "judgebox-" not in path.name and path.stat().st_uid == USER}
    assert owned == {CGROUP / "judge" / name for name in ("", *names)}
    script = 'for f in . judge judge/main; do echo max >$f/memory.max && echo "$f"; done'
    script += "; echo 0 >../cgroup.procs && echo left"
    command = ["sh", "-c", script]
    done = subprocess.run(command, cwd=CGROUP, user=USER, capture_output=True, text=True)
    assert (done.stdout, done.stderr.count("Permission denied")) == ("", 4)


def test_a_submission_cannot_reach_the_cgroup_files(container):
    script = """cd /sys/fs/cgroup/judge
    read line <cgroup.controllers && echo read
    echo 0 >cgroup.procs; echo +pids >cgroup.subtree_control && echo written
    mkdir new && echo made
    for run; do echo max >"$run/memory.max" && echo raised; done; echo tried"""
    container.run(["true"])
    run = container.run(["sh", "-c", script, "", *(each.name for each in eventually(runs))])
    assert run.stdout == b"tried\n"


def test_the_cgroup_is_gone_after_a_run_that_raised(container):
    container._ask("close", (), {})
    with pytest.raises(JudgeboxError, match="no-such-command"):
        container.run(["no-such-command"])
    assert runs() == []


def test_a_later_process_joins_the_first_as_docker_exec_does(container):
    refused = subprocess.run(["sh", "-c", JOIN, CGROUP, "true"], capture_output=True)
    assert refused.returncode
    command = ["sh", "-c", JOIN, CGROUP / "judge/main", *DELEGATE, "cat", "/proc/self/cgroup"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("0::/container/judge/main\n", "")


@pytest.mark.parametrize("parent", [["sh", "-c", '"$@"; :', ""], NEW_PIDS], ids=["seen", "unseen"])
def test_a_cgroup_shared_with_the_host_is_left_alone(small_host, parent):  # noqa: F811
    command = [*small_host, *parent, *DELEGATE, "id", "-u"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.stdout, "not a container's own" in done.stderr) == (f"{USER}\n", True)
    assert not (small_host[-1] / "judge").exists()


def test_a_read_only_cgroup_is_reported_and_the_command_starts(small_host):  # noqa: F811
    read_only = 'mount -o remount,bind,ro /sys/fs/cgroup && exec "$@"'
    command = [*small_host, "unshare", "--mount", "sh", "-c", read_only, "", *DELEGATE, "id", "-u"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.stdout, done.stderr.count("is read-only")) == (f"{USER}\n", 1)
