"""What `bwrap` and `landlock` do differently, and how a host comes to them."""

import json
import os
import subprocess
import sys
from contextlib import closing

import pytest

import judgebox
from judgebox.errors import HostError, InputError
from judgebox.limits import resolve_limits
from judgebox.sandbox.isolations import CONFINING
from judgebox.sandbox.job import Job, Share, View
from judgebox.sandbox.runner import Runner
from tests.conftest import CGROUP_LIMITER, THIS_CALLER
from tests.support.traces import cgroups_of, descendants

# As a container's or Ubuntu's rules do, these refuse new namespaces, or mounts inside them.
REFUSING = """
import ctypes, errno, os, platform, struct, sys
from judgebox.sandbox.seccomp import bpf
from judgebox.sandbox.seccomp.syscalls import ARCHITECTURES, NUMBERS
column, denied = list(ARCHITECTURES).index(platform.machine()), bpf.error(errno.EPERM)
rule = bpf.If(0, denied, bpf.ALLOW, mask=0x7E020000) if sys.argv[1] == "clone" else denied
code = bpf.assemble(ARCHITECTURES[platform.machine()], {NUMBERS[sys.argv[1]][column]: rule})
libc, held = ctypes.CDLL(None), ctypes.create_string_buffer(code)
assert libc.prctl(38, 1, 0, 0, 0) == 0
assert libc.prctl(22, 2, struct.pack("HP", len(code) // 8, ctypes.addressof(held))) == 0
os.execv(sys.executable, [sys.executable, "-m", "judgebox", *sys.argv[2:]])
"""


def refusing(call, *arguments):
    command = [sys.executable, "-c", REFUSING, call, *arguments]
    return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)


@pytest.fixture
def shell_in(sandbox_of):
    def run(isolation, script, **view):
        sandbox_of(isolation, "poll", THIS_CALLER)
        with closing(Runner(isolation)) as runner:
            job = Job(command=["sh", "-c", script], limits=resolve_limits(), view=View(**view))
            return runner.run(job).stdout.decode().split()

    return run


@pytest.fixture
def public(folder_of):
    folder = folder_of(parent="/var/tmp")
    folder.chmod(0o755)
    return folder


@pytest.mark.parametrize("call", ["clone", "mount"])
def test_a_host_without_namespaces_gets_landlock(sandbox_of, call):
    sandbox_of("landlock", "poll", THIS_CALLER)
    assert "ok, " in (output := refusing(call, "run", "true").stderr)
    assert "[landlock, " in output
    named = refusing(call, "run", "--isolation", "bwrap", "true")
    assert (named.returncode, "bwrap: " in named.stderr) == (3, True)


def test_a_host_that_allows_namespaces_to_bubblewrap_alone_gets_it(sandbox_of):
    sandbox_of("bwrap", "poll", THIS_CALLER)
    patch = (
        "from judgebox.sandbox.isolations import Namespaces as N; import judgebox; "
        "N.box_fields = lambda self: [('namespaces', -1)]; print(judgebox.run(['true']).isolation)"
    )
    assert subprocess.check_output([sys.executable, "-c", patch]) == b"bwrap\n"


def test_doctor_says_what_landlock_lacks(sandbox_of):
    sandbox_of("landlock", "poll", THIS_CALLER)
    doctor = json.loads(refusing("clone", "doctor", "--json").stdout)
    lacking = {check["name"] for check in doctor["checks"] if not check["ok"] and check["fix"]}
    assert doctor["isolation"] == "landlock"
    assert lacking >= {"namespaces", "bwrap", "tmp", "disk"}


def test_bubblewrap_is_inside_the_cgroup(sandbox_of):
    sandbox_of("bwrap", CGROUP_LIMITER, THIS_CALLER)
    before, cgroups = set(descendants(os.getpid())), set(cgroups_of(os.getpid()))
    with judgebox.Sandbox(isolation="bwrap", limiter=CGROUP_LIMITER) as sandbox:
        assert sandbox.isolation == "bwrap"
        _supervisor, *inside = [pid for pid in descendants(os.getpid()) if pid not in before]
        members = [
            sorted(map(int, (cgroup / "cgroup.procs").read_text().split()))
            for cgroup in set(cgroups_of(os.getpid())) - cgroups
        ]
    assert len(inside) == 3
    assert members[0] == sorted(inside)


def test_a_sandbox_that_fails_to_start_is_not_the_programs_fault(sandbox_of, monkeypatch):
    sandbox_of("bwrap", "poll", THIS_CALLER)
    with judgebox.Sandbox(isolation="bwrap") as sandbox:
        assert sandbox.isolation == "bwrap"
        monkeypatch.setattr("judgebox.sandbox.isolations.bwrap.DEVICES", ["/no/such/device"])
        source, cases = judgebox.Source("int main(){}", "c"), [judgebox.Case(input="", answer="")]
        judgement = sandbox.judge(source, cases)
    assert (judgement.verdict, "/no/such/device" in judgement.message) == ("JE", True)


@pytest.mark.parametrize("isolation", [kind.name for kind in CONFINING])
def test_answers_inside_a_toolchain_stay_unreadable(shell_in, public, isolation):
    for name in ("a", "b.ans", "sub/c", "sub/tests/1.ans", "sub/tests/venv/d"):
        (public / name).parent.mkdir(parents=True, exist_ok=True)
        (public / name).write_text(f"{name}\n")
    (public / "link").symlink_to("sub/tests")
    view = {
        "toolchain": (str(public), f"{public}/sub/tests/venv"),
        "hidden": (f"{public}/sub/tests", f"{public}/b.ans"),
    }
    script = f"cd {public}; cat a b.ans sub/c sub/tests/1.ans link/1.ans sub/tests/venv/d"
    assert shell_in(isolation, script, **view) == ["a", "sub/c", "sub/tests/venv/d"]


def test_landlock_refuses_what_it_cannot_protect(shell_in, public):
    (public / "tests").mkdir()
    view = {"shares": (Share(str(public), writable=True),), "hidden": (f"{public}/tests",)}
    with pytest.raises(InputError, match="cannot be protected inside the writable"):
        shell_in("landlock", "true", **view)


def test_roots_landlock_runs_cannot_reach_a_private_home(ordinary_user, shell_in, folder_of):
    toolchain = folder_of() / "toolchain"
    toolchain.mkdir()
    with pytest.raises(HostError, match=r"cannot reach .*toolchain.*ordinary user"):
        shell_in("landlock", "true", toolchain=(str(toolchain),))


def test_landlock_has_no_tmp_and_no_files_in_dev_shm(shell_in):
    script = (
        'for d in /tmp /dev/shm "$TMPDIR"; do true >"$d/judgebox-$$" && echo "${d##*/}-ok"; done'
    )
    assert shell_in("landlock", script) == ["tmp-ok"]


def test_one_landlock_run_cannot_read_anothers_folder(sandbox_of):
    first, second = (
        sandbox_of("landlock", limiter, "user") for limiter in ("poll", CGROUP_LIMITER)
    )
    work = first.run(["pwd"]).stdout.decode().strip()
    # The folder is gone for a moment while its box prepares the next run.
    script = 'until ls "$0" 2>&1 | grep denied; do sleep 0.01; done'
    assert b"Permission denied" in second.run(["sh", "-c", script, os.path.dirname(work)]).stdout


@pytest.mark.parametrize("lock", ["chmod 300 .", "chmod 100 ..", "mkdir -m 300 d; cd d"])
def test_a_locked_folder_hides_nothing_from_landlocks_disk_limit(sandbox_of, lock):
    script = f"{lock}; for f in a b c d e f; do head -c 900000 /dev/zero >$f; done"
    sandbox, limits = sandbox_of("landlock", "poll", "user"), judgebox.Limits(disk="1M")
    assert sandbox.run(["sh", "-c", script], limits=limits).cause == "disk"
    given = {"large": bytes(4 << 20)}
    assert sandbox.run(["sh", "-c", lock], files=given, limits=limits).cause is None


def test_a_process_that_keeps_forking_away_is_killed(sandbox_of):
    script = "import os\nfor _ in range(20000):\n os.fork() and os._exit(0); os.setsid()\nprint(1)"
    run = sandbox_of("landlock", "poll", "user").run(["/usr/bin/python3", "-S", "-c", script])
    assert (run.status, run.stdout) == ("ok", b"")


def test_too_many_rules_are_refused(shell_in, public):
    for number in range(1000):
        (public / f"{number:0200}").touch()
    with pytest.raises(InputError, match="too many or too long paths"):
        shell_in("landlock", "true", toolchain=(str(public),), hidden=(f"{public}/{0:0200}",))
