"""Ordinary programs print and end the same when judged as when they are run from a terminal."""

import os
import signal
import subprocess
import tomllib
from pathlib import Path

import pytest

from judgebox import Case, Limits, Source
from tests.languages.installed import PREFIXES, need

PROGRAMS = tomllib.loads(Path(__file__).with_name("ordinary_programs.toml").read_text())
GUARDED = {
    "more_open_files",
    "interface_names",
    "network_interfaces",
    "named_thread",
    "own_process_group",
    "traced_child",
}
"""These differ on purpose: see "Differences from a terminal" in docs/security.md."""

C_HEADERS = """fcntl iconv locale mqueue pthread semaphore signal stdio stdlib sys/epoll sys/mman
    sys/ptrace sys/resource sys/shm sys/time sys/timerfd sys/wait unistd"""
PRELUDES = {
    "c": "#define _GNU_SOURCE\n" + "".join(f"#include <{name}.h>\n" for name in C_HEADERS.split()),
    "cpp": "".join(f"#include <{name}>\n" for name in ("cstdio", "filesystem", "future", "vector")),
    "java": "import java.io.*; import java.net.*; import java.util.*;\n",
}
DOTNET_PROJECT = (
    '<Project Sdk="Microsoft.NET.Sdk"><PropertyGroup><OutputType>Exe</OutputType>'
    "<TargetFramework>net$(BundledNETCoreAppTargetFrameworkVersion)</TargetFramework>"
    "<UseAppHost>false</UseAppHost></PropertyGroup></Project>"
)
PLAIN = {  # The source's name, and the commands that a user would type. The last one runs it.
    "bash": ("main.sh", "bash main.sh"),
    "c": ("main.c", "gcc main.c -pthread", "./a.out"),
    "cpp": ("main.cpp", "g++ -std=c++17 main.cpp -pthread", "./a.out"),
    "csharp": (
        "main.cs",
        "dotnet build --source . --disable-build-servers -o out",
        "dotnet out/main.dll",
    ),
    "go": ("main.go", "go build main.go", "./main"),
    "java": ("Main.java", "java Main.java"),
    "javascript": ("main.js", "node main.js"),
    "kotlin": ("main.kt", "kotlinc main.kt -include-runtime -d main.jar", "java -jar main.jar"),
    "pascal": ("main.pas", "fpc main.pas", "./main"),
    "pypy": ("main.py", "pypy3 main.py"),
    "python": ("main.py", "python3 main.py"),
    "python2": ("main.py", "python2 main.py"),
    "ruby": ("main.rb", "ruby main.rb"),
    "rust": ("main.rs", "rustc main.rs", "./main"),
}
STDIN = "21\n"


def run_plainly(language, code, folder):
    name, *builds, command = PLAIN[language]
    for path, text in ((name, code), ("main.csproj", DOTNET_PROJECT), ("stdin", STDIN)):
        (folder / path).write_text(text)
    env = {name: text for name, text in os.environ.items() if not name.lower().endswith("_proxy")}
    env |= {"LC_ALL": "C.UTF-8", "TMPDIR": str(folder), "DOTNET_CLI_TELEMETRY_OPTOUT": "1"}
    env["CGO_ENABLED"] = "0"  # It takes far longer to compile Go's library with it.
    for prefix in PREFIXES:  # Conda's own start scripts work only in an activated environment.
        env["PATH"] = f"{prefix}/libexec/kotlin/bin:{prefix}/lib/dotnet:{env['PATH']}"
    for build in builds:
        subprocess.run(build.split(), cwd=folder, env=env, check=True)
    with (folder / "stdin").open() as stdin:
        options = {"stdin": stdin, "stdout": subprocess.PIPE, "process_group": 0, "timeout": 60}
        done = subprocess.run(command.split(), cwd=folder, env=env, **options)
    code = done.returncode
    return done.stdout, signal.Signals(-code).name if code < 0 else code


@pytest.mark.parametrize(
    ("language", "name"), [(language, name) for language in PROGRAMS for name in PROGRAMS[language]]
)
def test_a_program_behaves_as_in_a_plain_run(sandbox, language, name, tmp_path):
    need(language)
    code = PRELUDES.get(language, "") + PROGRAMS[language][name]
    plain = run_plainly(language, code, tmp_path)
    assert plain != (b"", 1), "the program itself is broken"

    judgement = sandbox.judge(
        Source(code, language), [Case(input=STDIN)], limits=Limits(cpu_time=20)
    )
    assert judgement.tests, judgement.message
    run = judgement.tests[0]
    judged = run.stdout, run.signal or run.exit_code
    if name in GUARDED:
        assert judged != plain
    else:
        assert judged == plain, run.stderr.decode()[-2000:]
