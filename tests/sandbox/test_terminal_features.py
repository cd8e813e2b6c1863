"""What a program may do as it would in a terminal, and the bounds on each of those things."""

import errno
import json
import os
import subprocess

import pytest

from judgebox import Case, Limits, Source
from judgebox.sandbox.filesystem.root import MAX_TERMINALS
from tests.conftest import CGROUP_LIMITER, THIS_CALLER
from tests.sandbox.test_confinement import PYTHON
from tests.sandbox.test_fallbacks import refusing
from tests.support.traces import processes_with

SERVE_ONCE = """
import socket
server = socket.socket()
assert open("/proc/net/dev").read().split("lo:")[1].split()[0] == "0"
server.bind(("127.0.0.1", 8000)), server.listen()
client = socket.create_connection(("localhost", 8000))
server.accept()[0].close()  # The side that closes first keeps its port in TIME_WAIT.
assert client.recv(1) == b""
udp = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
udp.bind(("localhost", 8000)), udp.sendto(b"42", ("localhost", 8000))
print(udp.recv(2).decode())
"""
FILL_SOCKETS = """
import contextlib, os, socket, struct, sys, time
kept = []
def unread():
    client = socket.create_connection(server.getsockname())
    kept.extend((server.accept()[0], client))
    client.setblocking(False)
    with contextlib.suppress(BlockingIOError):
        for _ in range(16): client.send(bytes(1 << 16))
def reset():
    unread()
    kept[-1].setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    kept.pop().close()
def read():
    unread()
    kept.pop().close()
    with kept.pop() as connection:
        while connection.recv(1 << 16): pass
for _ in range(int(sys.argv[2]) // 900):  # One process may not have more open.
    if not os.fork(): break
server = socket.create_server(("127.0.0.1", 0))
for _ in range(min(int(sys.argv[2]), 900)): globals()[sys.argv[1]]()
time.sleep(1.5)
"""
BUGS = r"""
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
static volatile int shared = 2147483600;
static void *work(void *unused) { shared++; return unused; }
static void *idle(void *unused) { return unused; }
int main(int count, char **words) {
    pthread_t threads[4];
    for (int i = 0; i < 4; i++)
        pthread_create(&threads[i], NULL, strcmp(words[1], "race") ? idle : work, words);
    for (int i = 0; i < 4; i++) pthread_join(threads[i], NULL);
    char *volatile block = malloc(8);
    if (!strcmp(words[1], "overrun")) block[8] = 1;
    if (!strcmp(words[1], "overflow")) shared += 50 * count;
    for (int i = 0; i < 9 && !strcmp(words[1], "leak"); i++) block = malloc(8);
    free(block);
    puts("42");
}
"""
REPORTS = {
    "address,undefined": {
        "overrun": b"heap-buffer-overflow",
        "overflow": b"signed integer overflow",
        "leak": b"detected memory leaks",
    },
    "leak": {"leak": b"detected memory leaks"},
    "thread": {"race": b"data race"},
}


def python(sandbox, code, *arguments, **limits):
    return sandbox.run([PYTHON, "-S", "-c", code, *map(str, arguments)], limits=Limits(**limits))


def test_a_raised_stack_limit_is_still_within_the_memory_limit(each_sandbox, probe_file):
    def recurse(megabytes):
        return each_sandbox.run(
            ["sh", "-c", f"ulimit -s unlimited && exec ./probe recurse {megabytes * 1024}"],
            files={"probe": probe_file.read_bytes()},
            limits=Limits(memory="64MiB"),
        )

    assert (recurse(30).status, recurse(300).status) == ("ok", "memory_limit")


def test_each_run_has_a_loopback_that_no_other_has_used(each_sandbox):
    for _ in range(3):
        run = python(each_sandbox, SERVE_ONCE)
        if each_sandbox.isolation == "landlock":
            assert b"PermissionError" in run.stderr
        else:
            assert (run.stderr, run.stdout) == (b"", b"42\n")


def test_a_warm_run_has_a_loopback_that_no_other_has_used(sandbox_of):
    sandbox = sandbox_of("namespaces", CGROUP_LIMITER, THIS_CALLER)
    was_warm = "assert b'zygote_serve' in open('/proc/self/cmdline', 'rb').read()"
    source = Source(was_warm + SERVE_ONCE, "python")
    judgement = sandbox.judge(source, [Case(input="", answer="42")] * 3, warm=True)
    assert judgement.verdict == "AC", judgement.message


def test_a_box_keeps_its_network_until_a_run_uses_it(sandbox_of):
    """A namespace's cookie is never given out again, unlike its inode."""
    sandbox = sandbox_of("namespaces", "poll", THIS_CALLER)
    cookie = "import socket; print(socket.socket().getsockopt(socket.SOL_SOCKET, 71, 8))"
    first, second = python(sandbox, cookie), python(sandbox, cookie)
    if first.status != "ok":
        pytest.skip("needs SO_NETNS_COOKIE, from Linux 5.14")
    python(sandbox, SERVE_ONCE)
    assert first.stdout == second.stdout != python(sandbox, cookie).stdout


@pytest.mark.parametrize("isolation", ["namespaces", "bwrap"])
@pytest.mark.parametrize(
    ("how", "count", "cause"),
    [("unread", 100, "socket_buffers"), ("reset", 3600, "socket_buffers"), ("read", 100, None)],
)
def test_socket_buffers_are_limited(sandbox_of, isolation, how, count, cause):
    sandbox = sandbox_of(isolation, "poll", THIS_CALLER)
    run = python(
        sandbox,
        FILL_SOCKETS,
        how,
        count,
        memory="64MiB" if how == "reset" else "32MiB",
        cpu_time=20,
    )
    assert (run.status, run.cause) == ("memory_limit" if cause else "ok", cause), run.stderr


def test_a_run_has_a_few_terminals_and_none_of_the_hosts(each_sandbox):
    code = """if 1:
        import contextlib, os
        opened = []
        with contextlib.suppress(OSError):
            while len(opened) < 40: opened.append(os.openpty())
        names = os.listdir("/dev/pts") if opened else []
        if "ptmx" in names and len(names) == len(opened) + 1:  # These are the run's own.
            with contextlib.suppress(OSError): os.chmod("/dev/pts/ptmx", 0)
        print(len(opened), len(names))
    """
    has_terminals = each_sandbox.isolation == "namespaces"
    expected = f"{MAX_TERMINALS} {MAX_TERMINALS + 1}\n" if has_terminals else "0 0\n"
    for _ in range(2):
        assert python(each_sandbox, code).stdout.decode() == expected


def test_a_terminal_keeps_its_line_discipline(sandbox_of):
    code = """if 1:
        import fcntl, os, struct, termios
        try: fcntl.ioctl(os.openpty()[1], termios.TIOCSETD, struct.pack("i", 0))
        except OSError as error: print(error.errno)
    """
    run = python(sandbox_of("namespaces", "poll", THIS_CALLER), code)
    assert int(run.stdout) == errno.EPERM


def test_a_process_that_traces_its_parent_is_killed_too(each_sandbox):
    marker = os.urandom(8).hex()
    code = """if 1:
        import ctypes, os, time
        parent, libc = os.getpid(), ctypes.CDLL(None)
        libc.prctl(0x59616D61, ctypes.c_long(-1))  # Yama: allow any tracer
        if not os.fork():
            os.setsid()
            print(libc.ptrace(16, parent, 0, 0), flush=True)
            time.sleep(20), print("survived", flush=True)
        time.sleep(20)
    """
    run = python(each_sandbox, code, marker, wall_time=1)
    assert (run.status, run.stdout, processes_with(marker)) == ("wall_limit", b"0\n", [])


@pytest.mark.parametrize("isolation", ["namespaces", "bwrap"])
def test_var_tmp_is_the_runs_own_tmp(sandbox_of, isolation):
    sandbox = sandbox_of(isolation, "poll", THIS_CALLER)
    assert sandbox.run(["sh", "-c", "touch /var/tmp/made; ls /tmp"]).stdout == b"made\n"


def test_doctor_says_what_runs_lack(sandbox_of):
    sandbox_of("landlock", "poll", THIS_CALLER)
    checks = json.loads(refusing("clone", "doctor", "--json").stdout)["checks"]
    assert {check["name"] for check in checks if not check["ok"]} >= {"loopback", "pty"}


@pytest.fixture(scope="module", params=REPORTS)
def sanitized(request, tmp_path_factory):
    """The program with bugs, built with one sanitizer, and what that reports for each bug."""
    path = tmp_path_factory.mktemp("sanitized") / "main"
    command = ["cc", "-g", f"-fsanitize={request.param}", "-pthread", "-o", path, "-x", "c", "-"]
    subprocess.run(command, input=BUGS.encode(), check=True)
    return {"main": path.read_bytes()}, REPORTS[request.param]


@pytest.mark.parametrize("limiter", [CGROUP_LIMITER, "poll"])
@pytest.mark.parametrize("isolation", ["namespaces", "bwrap", "landlock"])
def test_a_sanitized_program_runs_and_reports(sandbox_of, sanitized, isolation, limiter):
    sandbox, (files, reports) = sandbox_of(isolation, limiter, "user"), sanitized
    limits = Limits(memory="128MiB")
    clean = sandbox.run(["./main", "none"], files=files, limits=limits)
    assert (clean.status, clean.stdout, clean.stderr) == ("ok", b"42\n", b"")
    for bug, report in reports.items():
        assert report in sandbox.run(["./main", bug], files=files, limits=limits).stderr
