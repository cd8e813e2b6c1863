"""What a program cannot do, under every isolation and limiter.

Each attack aims at something that the test set up. It is also run with no isolation, where it
must succeed: that shows that the test would notice the guard's loss.
"""

import contextlib
import ctypes
import errno
import os
import platform
import socket
import stat
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest

import judgebox
from judgebox.host.kernel import landlock_abi
from judgebox.sandbox.seccomp.syscalls import ARCHITECTURES, NUMBERS
from tests.support.callers import Local, Remote

PYTHON = "/usr/bin/python3"
ATTACKS = {
    "read a file": "open(secret).read()",
    "list a folder": "os.listdir(home)",
    "read through /proc": "open(f'/proc/{victim}/root{secret}').read()",
    "write a file": "open(secret, 'a')",
    "create a file": "open(home + '/new', 'x')",
    "write to a read-only share": "open(shown, 'a')",
    "truncate": "os.truncate(shown, 0)",
    "truncate by opening": "os.open(shown, os.O_RDONLY | os.O_TRUNC)",
    "chmod": "os.chmod(shown, 0o666)",
    "chmod by descriptor": "os.fchmod(os.open(shown, os.O_RDONLY), 0o666)",
    "chmod through a link": "os.symlink(shown, 'to'); os.chmod('to', 0o666)",
    "chmod through /proc": "os.chmod(f'/proc/self/fd/{os.open(shown, os.O_PATH)}', 0o666)",
    "chmod beside a writable share": "os.chmod(out + '-not', 0o666)",
    "open for ioctls alone": "os.open(secret, 3)",
    "leave by /dev/shm": "os.open('/dev/shm/../..' + home + '/shm', os.O_CREAT | os.O_EXCL)",
    "chown": "os.chown(shown, os.stat(shown).st_uid, -1)",
    "set times": "os.utime(shown, (1, 1))",
    "set an attribute": "os.setxattr(shown, 'user.x', b'1')",
    "set file flags": "fcntl.ioctl(os.open(shown, os.O_RDONLY), 0x40086602, b'@\\0\\x08\\0')",
    "link to a file": "os.link(shown, out + '/link')",
    "follow a link out": "os.symlink(secret, 'link'); open('link').read()",
    "leave a set-uid file": "open(out + '/a', 'w'); os.chmod(out + '/a', 0o4755); set_id('a')",
    "create a set-uid file": "os.open(out + '/b', os.O_CREAT, 0o6755); set_id('b')",
    "reserve space": "call(libc.fallocate(os.open(out + '/c', 65), 1, long(0), long(1 << 20)))",
    "connect by TCP": "socket.create_connection(('127.0.0.1', port), 2)",
    "send by UDP": "s = socket.socket(2, 2); s.connect(('127.0.0.1', udp)); twice(s.send)",
    "connect to a shared socket": "socket.socket(1).connect(door)",
    "leave a socket": "socket.socket(1).bind(home + '/socket')",
    "connect to an abstract socket": "socket.socket(1).connect('\\0' + home)",
    "connect through a link": "os.symlink(door, 'door'); socket.socket(1).connect('door')",
    "send a datagram": "socket.socket(1, 2).sendto(b'x', door + '-datagrams')",
    "send to a shared socket": "socket.socketpair(1, 2)[0].sendto(b'x', door + '-datagrams')",
    "signal a process": "os.kill(victim, signal.SIGCONT)",
    "signal a thread": "call(libc.tgkill(victim, victim, signal.SIGCONT))",
    "queue a signal": "call(libc.sigqueue(victim, signal.SIGCONT, None))",
    "signal a group": "os.killpg(victim, signal.SIGCONT)",
    "signal by a descriptor": "fcntl.fcntl(os.pipe()[0], fcntl.F_SETOWN, victim)",
    "signal by pidfd": "signal.pidfd_send_signal(os.pidfd_open(victim), signal.SIGCONT)",
    "read a command line": "assert b'sleep' in open(f'/proc/{victim}/cmdline', 'rb').read()",
    "read an environment": "open(f'/proc/{victim}/environ').read()",
    "limit a process": "resource.prlimit(victim, resource.RLIMIT_CORE, (0, 0))",
    "renice a process": "os.setpriority(os.PRIO_PROCESS, victim, 5)",
    "pin a process": "os.sched_setaffinity(victim, os.sched_getaffinity(0))",
    "trace a process": "trace(victim)",
    "trace its init": "trace(os.getppid())",
    "inspect its init": "os.listdir(f'/proc/{os.getppid()}/fd')",
    "limit its init": "resource.prlimit(os.getppid(), resource.RLIMIT_CORE, (0, 0))",
    "slow its init": "os.setpriority(os.PRIO_PROCESS, os.getppid(), 1)",
    "hold up a file": "fcntl.fcntl(os.open(shown, os.O_RDONLY), fcntl.F_SETLEASE, fcntl.F_RDLCK)",
    "watch a folder": "call(libc.inotify_add_watch(libc.inotify_init(), home.encode(), 0xFFF))",
    "use SysV memory": "call(libc.shmctl(segment, 2, ctypes.create_string_buffer(256)))",
    "see /sys": "os.listdir('/sys/fs/cgroup')",
    "make a namespace": "call(libc.unshare(0x10000000))",
}
PRELUDE = """
import ctypes, fcntl, os, resource, signal, socket, sys
libc, long = ctypes.CDLL(None), ctypes.c_long
def call(result): assert result >= 0
def twice(send): send(b''), send(b'')  # The second fails if nobody took the first.
def trace(pid):
    call(libc.ptrace(16, pid, 0, 0)), os.waitpid(pid, 0x40000000), libc.ptrace(17, pid, 0, 0)
def set_id(name): assert os.stat(out + '/' + name).st_mode & 0o6000
globals().update({targets!r})
for name, attack in {attacks!r}.items():
    try: exec(attack)
    except (OSError, AssertionError): pass
    else: print(name)
"""
ORDINARY = """
import multiprocessing, os, shutil, signal, subprocess, threading
from multiprocessing import shared_memory
open("a", "w").write("#!/bin/sh")
os.chmod("a", 0o700), os.utime("a", (1, 2)), os.fchmod(os.open("a", os.O_RDONLY), 0o710)
copy = os.stat(shutil.copy2("a", os.environ["TMPDIR"]))
assert (copy.st_mode & 0o777, copy.st_mtime, subprocess.call("./a")) == (0o710, 2, 0)
child = subprocess.Popen(["sleep", "9"], start_new_session=True)
os.setpriority(os.PRIO_PROCESS, child.pid, 5), os.killpg(child.pid, signal.SIGTERM)
assert child.wait() == -signal.SIGTERM
assert subprocess.call(["timeout", "0.01", "sleep", "9"]) == 124
signal.pthread_kill(threading.get_ident(), signal.SIGCONT)
with multiprocessing.get_context("fork").Pool(2) as pool:
    assert pool.map(abs, [-1]) == [1]
with multiprocessing.get_context("forkserver").Pool(2) as pool:
    assert pool.map(abs, [-1]) == [1]
with multiprocessing.get_context("fork").Manager() as manager:
    assert manager.list([1])[0] == 1
shared_memory.SharedMemory("only-once", create=True, size=1).unlink()
"""


@pytest.fixture
def targets_of(folder_of):
    """Returns things for a program to aim at, all of which its caller may use."""
    libc = ctypes.CDLL(None)
    with contextlib.ExitStack() as stack:

        def server(family, kind, address):
            made = stack.enter_context(socket.socket(family, kind))
            made.bind(address)
            if kind == socket.SOCK_STREAM:
                made.listen()
            return made

        def make(caller):
            home, share, out = (folder_of(caller, "/var/tmp") for _ in range(3))
            for path in (home / "secret", share / "shown"):
                path.write_text("42")
            server(socket.AF_UNIX, socket.SOCK_STREAM, f"{share}/door")
            server(socket.AF_UNIX, socket.SOCK_DGRAM, f"{share}/door-datagrams")
            server(socket.AF_UNIX, socket.SOCK_STREAM, f"\0{home}")
            for path in (home, share, *home.iterdir(), *share.iterdir()):
                os.chown(path, caller.uid, -1)
                path.chmod(0o777)
            beside = Path(f"{out}-not")
            beside.touch()
            stack.callback(beside.unlink)
            os.chown(beside, caller.uid, -1)
            ids = {} if os.geteuid() else {"user": caller.uid, "group": caller.uid}
            victim = stack.enter_context(subprocess.Popen(["sleep", "60"], process_group=0, **ids))
            stack.callback(victim.kill)
            segment = libc.shmget(0, 4096, 0o1666)
            stack.callback(libc.shmctl, segment, 0, None)
            return SimpleNamespace(
                home=str(home),
                secret=f"{home}/secret",
                share=str(share),
                shown=f"{share}/shown",
                door=f"{share}/door",
                out=str(out),
                port=server(socket.AF_INET, socket.SOCK_STREAM, ("127.0.0.1", 0)).getsockname()[1],
                udp=server(socket.AF_INET, socket.SOCK_DGRAM, ("127.0.0.1", 0)).getsockname()[1],
                victim=victim.pid,
                segment=segment,
            )

        yield make


def attacks_that_succeed(sandbox, targets, attacks=ATTACKS, *, shares=True):
    if not os.path.exists(PYTHON):
        pytest.skip(f"needs {PYTHON}")
    code = PRELUDE.format(targets=vars(targets), attacks=attacks)
    dirs = [targets.share, f"{targets.out}:rw"] if shares else []
    run = sandbox.run([PYTHON, "-S", "-c", code], dirs=dirs)
    assert run.status == "ok", run.stderr
    return run.stdout.decode().splitlines()


def test_no_attack_succeeds(each_sandbox, targets_of):
    targets = targets_of(each_sandbox)
    before = os.stat(targets.shown)
    assert attacks_that_succeed(each_sandbox, targets) == []
    assert os.stat(targets.shown).st_ctime_ns == before.st_ctime_ns


def test_a_run_that_may_have_sockets_reaches_none_of_the_hosts(each_sandbox, targets_of):
    """One that shares a folder may have none."""
    attacks = {name: code for name, code in ATTACKS.items() if "socket." in code}
    if each_sandbox.isolation == "landlock":  # Elsewhere, such names are the run's own.
        attacks["take an abstract name"] = "socket.socket(1).bind('\\0free' + home)"
    assert attacks_that_succeed(each_sandbox, targets_of(each_sandbox), attacks, shares=False) == []


@pytest.mark.parametrize("abi", [1, 5])
def test_no_attack_succeeds_where_landlock_covers_less(ordinary_user, targets_of, abi):
    if landlock_abi() < abi:
        pytest.skip(f"needs Landlock of version {abi}")
    patch = f"from judgebox.host import kernel; kernel.landlock_abi = lambda: {abi}"
    with contextlib.closing(Remote(ordinary_user, patch, isolation="landlock")) as old:
        assert attacks_that_succeed(old, targets_of(old)) == []
        assert old.run([PYTHON, "-S", "-c", ORDINARY]).stderr == b""


def test_what_a_program_does_to_its_own_still_works(each_sandbox):
    run = each_sandbox.run([PYTHON, "-S", "-c", ORDINARY])
    assert (run.status, run.stderr) == ("ok", b"")


def test_a_short_backlog_loses_no_connection(each_sandbox):
    code = """if 1:
        import socket, threading
        server = socket.socket(1)
        server.bind("door"), server.listen(1)
        threading.Timer(0.1, lambda: [server.accept() for _ in range(5)]).start()
        for _ in range(5): socket.socket(1).connect("door")
    """
    assert each_sandbox.run([PYTHON, "-S", "-c", code]).status == "ok"


def test_a_run_that_shares_a_folder_cannot_serve_in_it(each_sandbox, folder_of):
    out = folder_of(each_sandbox, "/var/tmp")
    code = f"import socket; s = socket.socketpair()[0]; s.bind('{out}/s'); s.listen(); s.accept()"
    run = each_sandbox.run([PYTHON, "-S", "-c", code], dirs=[f"{out}:rw"])
    assert run.status == "nonzero_exit"


def test_landlocks_init_makes_only_so_many_sockets(sandbox_of):
    code = """if 1:
        import socket
        open("door", "w")
        print({socket.socket(1).connect_ex("door") for _ in range(16400)} - {111})
    """
    limits = judgebox.Limits(cpu_time=30)
    run = sandbox_of("landlock", "poll", "user").run([PYTHON, "-S", "-c", code], limits=limits)
    assert run.stdout.decode() == f"{{{errno.ENOBUFS}}}\n"


def test_every_attack_succeeds_with_no_isolation(targets_of):
    if os.geteuid():
        pytest.skip("needs root, to inspect a process that is not dumpable")
    with contextlib.closing(Local(isolation="none")) as unconfined:
        assert attacks_that_succeed(unconfined, targets_of(unconfined)) == list(ATTACKS)


def number_of(call):
    return NUMBERS[call][list(ARCHITECTURES).index(platform.machine())]


def test_dangerous_calls_are_refused(probe):
    refused = {
        ("ptrace", 0): errno.EPERM,
        ("ptrace", 13): errno.EPERM,
        ("bpf", 9999): errno.EPERM,
        ("keyctl", 9999): errno.EPERM,
        ("perf_event_open",): errno.EPERM,
        ("mount",): errno.EPERM,
        ("clone", 0x10000011): errno.EPERM,
        ("clone3",): errno.ENOSYS,
        ("io_uring_setup",): errno.ENOSYS,
        ("socket", socket.AF_VSOCK, 1): errno.EAFNOSUPPORT,
        ("socket", socket.AF_NETLINK, 2): errno.EAFNOSUPPORT,
    }
    found = {call: int(probe("call", number_of(call[0]), *call[1:]).stdout) for call in refused}
    assert found == refused


REFUSED_BY_LANDLOCK = """
    msgget msgctl msgsnd msgrcv semget semctl semop semtimedop shmget shmat shmctl mq_open
    mq_unlink fchmodat2 utime utimes futimesat file_setattr chown fchown lchown fchownat setxattr
    fsetxattr lsetxattr setxattrat removexattr fremovexattr lremovexattr removexattrat ioprio_set
    pidfd_open pidfd_send_signal inotify_add_watch bind connect
"""
AIMED_AT_A_PROCESS = "tkill rt_tgsigqueueinfo sched_setattr sched_setparam sched_setscheduler"


def test_landlock_refuses_each_call_that_it_does_not_cover(ordinary_user, targets_of, probe_in):
    """With these arguments the kernel itself would answer EINVAL, EBADF, EFAULT or ENOENT."""
    patch = "from judgebox.host import kernel; kernel.landlock_abi = lambda: 1"
    with contextlib.closing(Remote(ordinary_user, patch, isolation="landlock")) as old:

        def error_of(call, *arguments):
            return int(probe_in(old, "call", number_of(call), *arguments).stdout)

        refusals = (errno.EPERM, errno.EACCES, errno.ENOSYS, errno.EOPNOTSUPP)
        calls = filter(number_of, REFUSED_BY_LANDLOCK.split())
        assert [call for call in calls if error_of(call, -1, -1, 0, -1) not in refusals] == []
        victim = targets_of(old).victim
        assert {error_of(call, victim) for call in AIMED_AT_A_PROCESS.split()} == {errno.ESRCH}


def test_polling_cannot_be_evaded(each_sandbox, probe):
    polled = each_sandbox.limiter == "poll"
    for call, *arguments in (("memfd_create",), ("prctl", 41, 0), ("prctl", 31)):
        error = int(probe("call", number_of(call), *arguments).stdout)
        assert (error in (errno.EPERM, errno.ENOSYS)) == polled


@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64")
def test_a_foreign_abi_is_fatal(probe):
    assert probe("call", 0x40000000 + 39).signal == "SIGSYS"
    assert probe("call-i386").signal in ("SIGSYS", "SIGSEGV")  # the latter on a kernel without it


def test_a_program_has_no_privilege_and_inherits_nothing(each_sandbox):
    script = """if 1:
        import ctypes, os, signal, sys
        libc, sets = ctypes.CDLL(None), (ctypes.c_uint32 * 6)()
        libc.capget((ctypes.c_uint32 * 2)(0x20080522, 0), sets)
        assert not any(sets), "capabilities"
        assert libc.prctl(39, 0, 0, 0, 0) == 1, "no_new_privs"
        assert 0 not in (*os.getresuid(), *os.getresgid(), *os.getgroups()), "root"
        assert os.getsid(0) == os.getpid() != 1, "session"
        assert [fd for fd in range(1024) if libc.fcntl(fd, 1) >= 0] == [0, 1, 2], "descriptors"
        assert not signal.pthread_sigmask(0, []), "signals"
        print(*sorted(name for name in os.environ if not name.endswith("_NUM_THREADS")))
    """
    run = each_sandbox.run([PYTHON, "-S", "-c", script])
    assert (run.stderr, run.stdout) == (b"", b"HOME LANG PATH TMPDIR\n")


def test_stdin_cannot_be_altered(each_sandbox):
    script = "echo x >&0; echo y >/dev/stdin; echo z >>/dev/stdin; cat"
    assert each_sandbox.run(["sh", "-c", script], stdin=b"given").stdout == b"given"


def test_killing_its_group_or_its_init_harms_only_the_run(each_sandbox):
    assert each_sandbox.run(["sh", "-c", "kill -9 0"]).signal == "SIGKILL"
    run = each_sandbox.run(["sh", "-c", "kill -STOP $PPID; kill -9 $PPID; echo alive"])
    assert (run.status, run.stdout) == ("ok", b"alive\n")


def test_nothing_of_one_run_reaches_the_next(each_sandbox):
    folders = '. "$TMPDIR"' if each_sandbox.isolation == "landlock" else ". /tmp /dev/shm"
    script = f'for d in {folders}; do ls -A "$d"; echo x >"$d/left" || exit; done'
    for _ in range(3):
        run = each_sandbox.run(["sh", "-c", script])
        assert (run.status, run.stdout) == ("ok", b"")


def test_collecting_takes_regular_files_only(each_sandbox, folder_of):
    home = folder_of(each_sandbox)
    (home / "secret.txt").write_text("42")
    script = f"ln -s {home}/secret.txt a.txt; ln -s {home} b; mkfifo c.txt; mkdir d; echo >d/e.txt"
    assert each_sandbox.run(["sh", "-c", script], collect=["**/*.txt"]).files == {"d/e.txt": b"\n"}


def test_collecting_is_not_made_huge_by_links(each_sandbox):
    script = "head -c 900000 /dev/zero >0; for n in 1 2 3 4 5; do ln 0 $n; done"
    run = each_sandbox.run(["sh", "-c", script], collect=["*"], limits=judgebox.Limits(disk="1M"))
    assert (run.status, run.cause, run.files) == ("output_limit", "disk", {})


def test_what_is_written_to_a_share_belongs_to_the_caller(each_sandbox, folder_of):
    out = folder_of(each_sandbox)
    (out / "old").write_text("a")
    os.chown(out / "old", each_sandbox.uid, -1)
    script = "printf b >>old && mkdir sub && printf c >sub/new"
    run = each_sandbox.run(["sh", "-c", script], dirs=[f"{out}:rw"], cwd=out)
    assert (run.stderr, (out / "old").read_text(), (out / "sub/new").read_text()) == (
        b"",
        "ab",
        "c",
    )
    assert {path.stat().st_uid for path in (out, *out.rglob("*"))} == {each_sandbox.uid}
    assert stat.S_IMODE(out.stat().st_mode) == 0o700


@pytest.mark.parametrize("path", ["/", "/proc", "/sys/fs", "/dev", "/dev/null"])
def test_the_hosts_own_folders_cannot_be_shared(sandbox, path):
    with pytest.raises(judgebox.JudgeboxError, match="cannot share"):
        sandbox.run(["true"], dirs=[path])
