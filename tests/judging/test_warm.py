"""A run that is forked from a started interpreter must be like one that is not."""

import os
import venv
from pathlib import Path

import pytest

from judgebox import Case, JudgeboxError, Limits, Sandbox, Source
from tests.support.traces import descendants, is_alive

IS_WARM = "import sys; print('typing' in sys.modules and 'fractions' in sys.modules)"
PROGRAMS = {
    "main": "import sys, os; print(__name__, os.path.basename(__file__), sys.argv,"
    " sorted(globals()), sys.path[0] == os.getcwd(), vars(sys.modules['__main__']) is globals())",
    "streams": "import sys; print(open(0).read(), sys.stdin.seekable(), sys.stdout.seekable(),"
    " sys.stdout.encoding, sys.stdout.line_buffering, 'é')",
    "traceback": "def f():\n    raise ValueError('x')\nprint(1)\nf()",
    "exit code": "raise SystemExit(259)",
    "exit text": "import sys; sys.exit('why')",
    "interrupt": "import os, time; os.kill(os.getpid(), 2); time.sleep(9)",
    "atexit and threads": "import atexit, threading, time; atexit.register(print, 'last')\n"
    "threading.Thread(target=lambda: (time.sleep(0.1), print('thread'))).start()\n"
    "threading.Thread(target=time.sleep, args=[99], daemon=True).start()",
    "unclosed file": "out = open(1, 'w'); out.write('kept')\ndef cycle(): pass",
    "unclosed file and a daemon": "import threading, time; out = open(1, 'w'); out.write('kept')\n"
    "threading.Thread(target=time.sleep, args=[99], daemon=True).start()",
    "finaliser": "class A:\n    def __del__(self): print('gone', B)\nB = 1; a = A()",
    "finaliser behind typing": "from typing import List\nclass A:\n"
    "    def __del__(self): print(1)\ndef f(x: List[A]): pass\na = A()",
    "huge exit code": "raise SystemExit(1 << 63)",
    "own stdout": "import io, sys; sys.stdout = io.TextIOWrapper(sys.stdout.buffer); print(1)",
    "closed stdout": "import os; print(1); os.close(1)",
    "c stdio": "import ctypes; ctypes.CDLL(None).puts(b'from C')",
    "recursion": "def f(n):\n    try: return f(n + 1)\n    except RecursionError: return n\n"
    "print(f(0) >= 997)",
    "deep thread": "import sys, threading, functools; sys.setrecursionlimit(10**6)\n"
    "f = functools.cache(lambda n: n and f(n - 1) + 1)\n"
    "threading.Thread(target=lambda: print(f(30000 if sys.version_info < (3, 12) else 9))).start()",
    "signal to main": "import signal, threading, time; signal.signal(10, lambda *_: print('got'))\n"
    "t = threading.Thread(target=signal.pthread_kill, args=[threading.get_ident(), 10])\n"
    "t.start(); t.join(); time.sleep(0.05)",
    "pool": "import multiprocessing as m\ndef f(x): return x\n"
    "if __name__ == '__main__': print(m.get_context('spawn').Pool(1).map(f, [1]))",
    "syntax error": "print(1)\ndef",
    "memory": "held = [b'x' * 2**20 for _ in range(400)]",
    "endless": "while True: pass",
}
STATE = """
import ctypes, os, re, resource, signal
print(re.findall(r"(?:Cap|Seccomp:|NoNew|SigBlk|SigIgn|Umask).*", open("/proc/self/status").read()))
print([fd for fd in range(3, 99) if ctypes.CDLL(None).fcntl(fd, 1) >= 0], os.getuid() > 0)
print(sorted(os.environ), [resource.getrlimit(x) for x in (3, 4, 7)], os.getsid(0) == os.getpid())
print(open("/proc/self/environ").read(0), ctypes.CDLL(None).unshare(1 << 28))
try: os.kill(os.getppid(), signal.SIGINT)
except OSError as error: print(error.errno)
"""


def run(sandbox, code, **options):
    return sandbox.judge(Source(code, "python"), [Case(input="in\n")], **{"warm": True} | options)


def observed(judgement):
    runs = [(x.status, x.exit_code, x.signal, x.stdout, x.stderr) for x in judgement.tests]
    return judgement.verdict, judgement.compile_output, runs


@pytest.mark.parametrize("code", PROGRAMS.values(), ids=PROGRAMS)
def test_a_program_cannot_tell_the_difference(sandbox, code):
    limits = Limits(cpu_time=2, memory="256MiB")
    warm, cold = (observed(run(sandbox, code, warm=x, limits=limits)) for x in (True, False))
    assert warm == cold


def test_it_is_warm_and_as_confined_wherever_that_can_be(each_sandbox, request):
    can_be = not any(word in request.node.name for word in ("bwrap", "image"))
    assert run(each_sandbox, IS_WARM).tests[0].stdout == f"{can_be}\n".encode()
    warm, cold = (observed(run(each_sandbox, STATE, warm=x)) for x in (True, False))
    assert warm == cold
    assert warm[0] == "RAN"


@pytest.mark.parametrize(
    ("code", "verdict"),
    [
        ("os.fork(); held = b'x' * 20_000_000; time.sleep(1)", "MLE"),
        ("while not os.fork():\n    while True: pass\ntime.sleep(9)", "TLE"),
        ("print('x' * 2**20)", "OLE"),
        ("os.kill(0, 9)", "RE"),
    ],
)
def test_the_limits_hold_for_all_that_it_starts(each_sandbox, code, verdict):
    limits = Limits(cpu_time=0.5, memory="32MiB", output="1MiB")
    assert run(each_sandbox, f"import os, time\n{code}", limits=limits).verdict == verdict


def test_nothing_of_one_run_reaches_the_next_and_each_has_its_own_seeds(sandbox):
    code = """import builtins, math, os, random, tempfile, numpy
left = tempfile.gettempdir() + "/left"
print(hasattr(builtins, "mark"), math.pi > 3, os.path.exists(left), "M" in os.environ)
builtins.mark = math.pi = 1; os.environ["M"] = ""; open(left, "w").close()
print(random.random(), numpy.random.rand())"""
    outputs = [run(sandbox, code, preload=["numpy"]).tests[0].stdout.split() for _ in range(4)]
    assert {tuple(each[:4]) for each in outputs} == {(b"False", b"True", b"False", b"False")}
    assert len({each[4] for each in outputs}) == len({each[5] for each in outputs}) == 4


def test_a_file_of_the_submission_shadows_a_loaded_module(sandbox, tmp_path):
    (tmp_path / "main.py").write_text("import fractions; print(fractions.mine)")
    (tmp_path / "fractions.py").write_text("mine = 42")
    assert sandbox.judge(tmp_path, [Case(answer="42")], warm=True).verdict == "AC"


def test_a_virtualenv_in_tmp_is_preloaded_and_a_module_with_a_thread_is_not(folder_of):
    venv.create(folder := folder_of(parent="/tmp"), symlinks=True)
    [packages] = folder.glob("lib/*/site-packages")
    (packages / "quiet.py").write_text("print('loading')")
    (packages / "busy.py").write_text("import threading as t; t.Timer(0.5, int).start()")
    code = "import sys; print('quiet' in sys.modules, 'busy' in sys.modules)"
    with Sandbox(toolchains={"python": folder}) as sandbox:
        assert run(sandbox, code, preload=["quiet"]).tests[0].stdout == b"True False\n"
        assert run(sandbox, code, preload=["busy"]).tests[0].stdout == b"False False\n"
        assert run(sandbox, "open('/.shared/left', 'w')").message.count("Read-only")
        with pytest.raises(JudgeboxError, match="cannot preload absent: ModuleNotFoundError"):
            run(sandbox, code, preload=["absent"])


def test_a_killed_interpreter_is_replaced_and_a_closed_sandbox_leaves_none():
    before = set(descendants(os.getpid()))
    with Sandbox() as sandbox:
        run(sandbox, "")
        made = [pid for pid in descendants(os.getpid()) if pid not in before]
        zygote = next(
            pid for pid in made if b"zygote.c" in Path(f"/proc/{pid}/cmdline").read_bytes()
        )
        os.kill(zygote, 9)
        assert [run(sandbox, IS_WARM).tests[0].stdout for _ in range(3)] == [b"True\n"] * 3
        made = set(descendants(os.getpid())) - before
    assert not any(map(is_alive, made))
