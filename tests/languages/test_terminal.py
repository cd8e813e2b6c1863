"""Programs behave in the sandbox as they do in a terminal."""

import shutil
import sys

import pytest

from judgebox import Case, Limits, Source
from judgebox.judging.programs import support
from judgebox.languages import catalog
from judgebox.languages.toolchain import require
from tests.conftest import CGROUP_LIMITER
from tests.languages.installed import need

SIZE = 3_000_000
PRINTS_AND_EXITS = {
    "bash": "printf %3000000s | tr ' ' x; exit 0",
    "c": "#include <stdio.h>\n#include <stdlib.h>\n"
    "int main() { for (int i = 0; i < 3000000; i++) putchar('x'); exit(0); }",
    "cpp": "#include <iostream>\nint main() { std::ios::sync_with_stdio(0);"
    " std::cout << std::string(3000000, 'x'); exit(0); }",
    "csharp": "Console.Write(new string('x', 3000000)); Environment.Exit(0);",
    "go": 'package main\nimport ("os"; "strings")\n'
    'func main() { os.Stdout.WriteString(strings.Repeat("x", 3000000)); os.Exit(0) }',
    "java": "class A { public static void main(String[] a) {"
    ' System.out.print("x".repeat(3000000)); System.exit(0); } }',
    "javascript": 'process.stdout.write("x".repeat(3000000)); process.exit(0)',
    "kotlin": 'fun main() { print("x".repeat(3000000)); System.exit(0) }',
    "pascal": "var i: longint; begin for i := 1 to 3000000 do write('x'); halt(0) end.",
    "pypy": "print('x' * 3000000, end=''); exit()",
    "python": "print('x' * 3000000, end=''); exit()",
    "python2": "import sys; sys.stdout.write('x' * 3000000); sys.exit()",
    "ruby": "print 'x' * 3000000; exit",
    "rust": 'fn main() { print!("{}", "x".repeat(3000000)); std::process::exit(0) }',
}
WRITE = 'console.log("x".repeat(2999999)); process.exit(0)'


def output(sandbox, language, text):
    need(language)
    judgement = sandbox.judge(Source(text, language), [Case()], limits=Limits(cpu_time=60))
    assert judgement.verdict == "RAN", judgement
    return judgement.tests[0].stdout


@pytest.mark.parametrize("language", PRINTS_AND_EXITS)
def test_no_output_is_lost_at_exit(sandbox, language):
    assert len(output(sandbox, language, PRINTS_AND_EXITS[language])) == SIZE


@pytest.mark.parametrize(
    "text",
    [
        'process.stdout; require("fs").writeSync(1, "x".repeat(3000000))',
        f'process.chdir("/"); if (process.send) {{ {WRITE} }}'
        'require("child_process").fork(__filename)',
        'const w = require("worker_threads"); if (w.isMainThread) { process.chdir("/");'
        f'new w.Worker(__filename).on("exit", () => {{ {WRITE} }}) }}',
    ],
    ids=["writeSync", "fork", "worker"],
)
def test_node_keeps_its_output_however_it_is_written(sandbox, text):
    assert len(output(sandbox, "javascript", text)) == SIZE


def test_node_keeps_its_output_in_a_plain_run(sandbox):
    need("javascript")
    assert len(sandbox.run(["node", "-e", WRITE]).stdout) == SIZE


SHELL = "import subprocess\nsubprocess.check_call('cd / && %s', shell=True)"
VERSION = '-c "import sys; print(sys.version.split()[0])"'


@pytest.mark.parametrize("language", ["python", "pypy", "python2"])
def test_python_in_a_shell_is_the_runs_own_interpreter(sandbox, language):
    shown = output(sandbox, language, SHELL % f"python {VERSION}")
    assert shown.decode().strip() == require(catalog.named(language)).version


@pytest.mark.parametrize(("isolation", "caller"), [("landlock", "root"), ("bwrap", "user")])
def test_python_in_a_shell_under_other_isolations(sandbox_of, isolation, caller):
    sandbox = sandbox_of(isolation, "poll" if isolation == "landlock" else CGROUP_LIMITER, caller)
    assert output(sandbox, "bash", "python -c 'print(42)'") == b"42\n"


@pytest.mark.parametrize("shell", ["sh", "bash"])
def test_a_plain_runs_shell_finds_the_callers_python(sandbox, shell):
    run = sandbox.run([shell, "-c", "cd / && python -c 'import sys; print(sys.prefix)'"])
    assert run.stdout.decode().strip() == sys.prefix, run


@pytest.mark.parametrize(
    ("language", "script"),
    [
        ("c", "cc main.c -lm -o main && ./main"),
        ("cpp", "c++ main.cpp -o main && ./main"),
        ("java", "java main.java"),
        ("javascript", "nodejs main.js"),
        ("pascal", "fpc main.pas >&2 && ./main"),
        ("ruby", "ruby main.rb"),
        ("rust", "rustc main.rs && ./main"),
    ],
)
def test_a_shell_starts_each_toolchain(sandbox, language, script):
    need(language)
    language = catalog.named(language)
    files = {f"main{language.extensions[0]}": language.self_test}
    limits = Limits(cpu_time=60, memory="1GiB")
    run = sandbox.run(["sh", "-c", script], files=files, stdin="40 2\n", limits=limits)
    assert run.stdout == b"42\n", run.stderr


def test_a_deleted_support_folder_is_made_again(sandbox):
    for _ in range(2):
        assert len(output(sandbox, "javascript", WRITE)) == SIZE
        shutil.rmtree(support.with_support(require(catalog.named("javascript"))).paths[-1])


def test_support_files_need_no_cache(sandbox, monkeypatch):
    def refuse(part):
        raise PermissionError

    monkeypatch.setattr(support, "_folders", {})
    monkeypatch.setattr(support, "open_folder", refuse)
    monkeypatch.setattr(support, "open_public_folder", refuse)
    assert len(output(sandbox, "javascript", WRITE)) == SIZE


THREADS = {
    "python": "import threading\ndef f(n): return f(n - 1) if n else int('boom')\n"
    "threading.Thread(target=f, args=[50]).start()",
    "java": "class A { public static void main(String[] a) {"
    ' new Thread(() -> { throw new Error("boom"); }).start(); } }',
    "kotlin": 'fun main() { Thread { error("boom") }.start() }',
    "ruby": "t = Thread.new { raise 'boom' }\nsleep 0.01 while t.alive?",
    "rust": 'fn main() { let _ = std::thread::spawn(|| panic!("boom")).join(); }',
}


@pytest.mark.parametrize("language", THREADS)
def test_a_threads_exception_shows_in_a_wrong_answer(sandbox, language):
    judgement = sandbox.judge(Source(THREADS[language], language), [Case(answer="42")])
    assert judgement.verdict == "WA"
    assert judgement.message.startswith('line 1: expected "42"')
    assert "boom" in judgement.message


@pytest.mark.parametrize(
    ("ending", "verdict"),
    [("import sys; sys.exit('noise\\n' * 99)", "RE"), ("threading.Event().wait()", "TLE")],
)
def test_a_threads_exception_shows_in_a_later_failure(sandbox, ending, verdict):
    text = f"{THREADS['python']}\nfor t in threading.enumerate()[1:]: t.join()\n{ending}"
    judgement = sandbox.judge(Source(text, "python"), [Case()], limits=Limits(wall_time=2))
    assert (judgement.verdict, "'boom'" in judgement.message) == (verdict, True)


def test_a_long_java_trace_keeps_its_first_line(sandbox):
    text = """class A { static void f(int n) { if (n == 0) throw new Error("boom"); f(n - 1); }
        public static void main(String[] a) { f(500); } }"""
    judgement = sandbox.judge(Source(text, "java"), [Case()])
    assert judgement.message.splitlines()[1] == 'Exception in thread "main" java.lang.Error: boom'
