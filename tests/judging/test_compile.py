"""The compile cache, the precompiled header, and the compiler's limits."""

import contextlib
import os
import shutil
from dataclasses import replace

import pytest

from judgebox import Case, Limits, Sandbox, Source
from judgebox.judging.options import JudgeOptions
from judgebox.judging.problem_judge import ProblemJudge
from judgebox.judging.programs import cache as store
from judgebox.judging.programs.builder import ProgramBuilder
from judgebox.languages import catalog
from judgebox.limits import resolve_limits
from judgebox.results import Status
from judgebox.sandbox.runner import Runner
from tests.languages.installed import public_cache  # noqa: F401

CASES = [Case(answer="42")]
C = Source('int puts(const char *);\nint main() { puts("42"); }', "c")
CPP = "#include <bits/stdc++.h>\nint main() { std::cout << 42; }\n"


@pytest.fixture
def compiles(sandbox, cache, jobs):
    """Judges a correct submission, and tells how often the compiler ran."""

    def count(source=C, on=sandbox, cases=CASES, **options):
        jobs.clear()
        judgement = on.judge(source, cases, **options)
        assert judgement.verdict == "AC", judgement
        return len(jobs) - len(cases)

    return count


def test_a_source_is_compiled_once_for_all_tests_and_limits(compiles):
    assert compiles(cases=CASES * 3) == 1
    assert compiles(limits=Limits(cpu_time=1, memory="64MiB")) == 0


def test_a_hit_keeps_the_warnings(sandbox, compiles):
    source = Source("#warning beware\n" + C.text, "c")
    assert compiles(source) == 1
    assert "beware" in sandbox.judge(source, CASES).compile_output


def test_the_text_and_the_language_are_part_of_the_key(compiles):
    text = '#include <stdio.h>\nint main() { puts("42"); }\n'
    sources = [Source(text, "c"), Source(text + "//\n", "c"), Source(text, "cpp")]
    assert [compiles(source) for source in sources * 2] == [1, 1, 1, 0, 0, 0]


def test_an_included_file_is_part_of_the_key(sandbox, cache, tmp_path):
    source = Source('#include <stdio.h>\n#include "n.h"\nint main() { printf("%d", N); }', "c")
    for number in (1, 2):
        (tmp_path / "n.h").write_text(f"#define N {number}")
        judgement = sandbox.judge(source, [Case()], include=[tmp_path / "n.h"])
        assert judgement.tests[0].stdout == b"%d" % number


def test_the_flags_are_part_of_the_key(compiles, redefine):
    assert compiles() == 1
    redefine("c", "compile", command=(*catalog.named("c").compile.command, "-O1"))
    assert compiles() == 1


def test_the_toolchain_is_part_of_the_key(compiles, tmp_path):
    driver = tmp_path / "bin" / "gcc"
    driver.parent.mkdir()
    driver.symlink_to(shutil.which("gcc"))
    with Sandbox(toolchains={"c": driver}) as other:
        assert [compiles(), compiles(on=other), compiles(on=other)] == [1, 1, 0]
        driver.unlink()
        driver.write_text(f'#!/bin/sh\nexec {shutil.which("gcc")} "$@"\n')
        driver.chmod(0o755)
        assert compiles(on=other) == 1


@pytest.mark.parametrize("limit", [Status.CPU_LIMIT, Status.WALL_LIMIT, Status.MEMORY_LIMIT])
def test_a_failure_at_a_limit_is_not_cached(sandbox, compiles, monkeypatch, limit):
    run = Runner.run

    def at_the_limit(runner, job, cancel=None):
        ended = run(runner, job, cancel)
        return replace(ended, status=limit) if b"42" in job.files["main.c"] else ended

    with monkeypatch.context() as patch:
        patch.setattr(Runner, "run", at_the_limit)
        assert sandbox.judge(C, CASES).verdict == "CE"
    assert compiles() == 1


@pytest.mark.parametrize(
    "damage",
    [lambda _: b"", lambda data: data[:-100], lambda data: data.replace(b"42\0", b"41\0")],
    ids=["empty", "cut", "altered"],
)
def test_a_damaged_entry_is_compiled_again(compiles, cache, damage):
    compiles()
    [entry] = cache.glob("compiled/*/*")
    entry.write_bytes(damage(entry.read_bytes()))
    assert [compiles(), compiles()] == [1, 0]


def test_judging_needs_no_cache(compiles, cache):
    cache.parent.write_text("a file where the folder should be")
    assert [compiles(), compiles()] == [1, 1]


def test_the_cache_is_private(compiles, cache):
    compiles()
    assert cache.stat().st_mode & 0o077 == 0


def test_the_cache_drops_what_was_unused_for_longest(cache, monkeypatch):
    monkeypatch.setattr(store, "SHARD_ENTRIES", 2)
    for age, key in enumerate(["a1", "a2"]):
        store.store(key, store.Compiled(key, {}))
        os.utime(cache / "compiled" / "a" / key, (age, age))
    store.load("a1")
    store.store("a3", store.Compiled("a3", {}))
    assert [key for key in ("a1", "a2", "a3") if store.load(key)] == ["a1", "a3"]


def test_what_is_prepared_survives_a_change_to_how_programs_run(sandbox, jobs, redefine):
    source = Source('#include <bits/stdc++.h>\nint main() { puts("42"); } // %d', "cpp")
    sandbox.judge(Source(source.text % 1, "cpp"), CASES)
    redefine("cpp", "run", env={"ANY": "1"})
    jobs.clear()
    assert sandbox.judge(Source(source.text % 2, "cpp"), CASES).verdict == "AC"
    assert len(jobs) == 2  # The compile and the run.


def test_the_precompiled_header_is_used_and_repaired(sandbox, compiles, cache, jobs, redefine):
    # With -H, gcc lists each header that it reads, and marks a precompiled one with "!".
    redefine("cpp", "compile", command=(*catalog.named("cpp").compile.command, "-H"))
    assert compiles(Source(CPP, "cpp")) == 2
    second = Source(f"// by me\n/* and\nyou */\n{CPP}".replace("\n", "\r\n"), "cpp")
    assert compiles(second) == 1
    [header] = cache.glob("prepared/*/all.h.gch")
    assert f"! {header}" in sandbox.judge(second, CASES).compile_output

    header.write_bytes(b"damaged")
    assert compiles(Source(CPP + "//\n", "cpp")) == 2
    [header] = cache.glob("prepared/*/all.h.gch")
    assert header.stat().st_size > 2**20


@pytest.mark.parametrize("language", ["go", "java", "kotlin"])
def test_a_compile_reads_what_was_prepared_and_a_failed_one_runs_once(sandbox, jobs, language):
    text = catalog.named(language).self_test
    sandbox.judge(Source(text, language), [Case(input="1 2")])
    jobs.clear()
    assert sandbox.judge(Source(text + ")", language), CASES).verdict == "CE"
    [job] = jobs
    assert job.view.toolchain[-1].startswith(str(store.cache_folder("prepared")))
    assert not job.view.shares


def test_what_is_prepared_lies_where_roots_runs_reach_it(
    sandbox_of, compiles, redefine, request, jobs
):
    landlock = sandbox_of("landlock", "poll", "root")
    public = request.getfixturevalue("public_cache")
    header = {"all.h": "#define N 42\n"}
    redefine("cpp", "prepare", when="", files=header)
    source = Source('#include <cstdio>\nint main() { printf("%d", N); }', "cpp")
    assert compiles(source, on=landlock) == 2
    assert jobs[1].view.toolchain[-1].startswith(str(public))
    assert not any(path.stat().st_mode & 0o022 for path in (public, *public.rglob("*")))
    assert not list(public.glob("compiled"))


def test_a_macro_ahead_of_the_header_takes_effect(sandbox):
    text = "#define NDEBUG\n" + CPP.replace("{", "{ assert(false);")
    assert sandbox.judge(Source(text, "cpp"), CASES).verdict == "AC"


def test_a_header_that_cannot_be_precompiled_costs_one_attempt(compiles, redefine):
    redefine("cpp", "prepare", command=("false",), when="")
    text = '#include <cstdio>\nint main() { puts("42"); }\n'
    assert [compiles(Source(text + end, "cpp")) for end in ("", "//\n")] == [2, 1]


def test_a_compiler_that_eats_time_is_ce(sandbox, redefine):
    redefine("cpp", "compile", cpu_time=1.5, command=(
        *catalog.named("cpp").compile.command, "-fconstexpr-ops-limit=999999999999",
    ))  # fmt: skip
    text = """constexpr long f() { long s = 0;
        for (int i = 0; i < 200000; i++) for (int j = 0; j < 200000; j++) s ^= 1; return s; }
        static_assert(f() == 0); int main() {}"""
    judgement = sandbox.judge(Source(text, "cpp"), CASES)
    assert judgement.verdict == "CE"
    assert judgement.message == "the compiler went over the CPU time limit of 1.5 s"


def test_a_compiler_that_eats_disk_is_ce(sandbox):
    source = Source("char big[400 << 20] = {1}; int main() {}", "c")
    judgement = sandbox.judge(source, CASES, limits=Limits(memory="32MiB"))
    assert judgement.verdict == "CE"
    assert judgement.message == "the compiler went over the disk limit of 320 MiB"


LARGE_ARRAY = Source("char big[160 << 20] = {1};\n" + C.text, "c")


def test_an_array_that_fits_the_memory_limit_compiles(sandbox):
    assert sandbox.judge(LARGE_ARRAY, CASES, limits=Limits(memory="256MiB")).verdict == "AC"


@pytest.mark.parametrize(
    ("memory", "message"),
    [("2GiB", ""), ("300MiB", "the compiler went over the disk limit of 300 MiB")],
)
def test_an_operators_memory_bounds_the_compilers_extra_room(memory, message):
    maximum = resolve_limits(Limits(memory=memory, disk="256MiB"))
    with contextlib.closing(Runner("auto", "auto")) as runner:
        builder = ProgramBuilder(runner, {}, max_limits=maximum)
        judgement = ProblemJudge.load(builder, CASES, JudgeOptions()).judge(LARGE_ARRAY)
    assert judgement.message == message


def test_a_compiler_that_runs_out_of_memory_gets_more_once(sandbox, redefine):
    redefine("c", "compile", memory="64MiB")
    source = Source("char big[48 << 20] = {1};\n" + C.text, "c")
    assert sandbox.judge(source, CASES, limits=Limits(memory="64MiB")).verdict == "AC"
    judgement = sandbox.judge(
        Source('#include "/dev/zero"', "c"), CASES, limits=Limits(memory="64MiB")
    )
    assert judgement.message == "the compiler went over the memory limit of 192 MiB"


@pytest.mark.parametrize("stream", [1, 2])
def test_a_flood_of_warnings_is_not_ce(sandbox, redefine, stream):
    noisy = ("sh", "-c", f'yes warning | head -c 20000000 >&{stream}; exec "$@"', "sh")
    redefine("c", "compile", command=noisy + catalog.named("c").compile.command)
    judgement = sandbox.judge(C, CASES)
    assert (judgement.verdict, judgement.compile_output[:7]) == ("AC", "warning")


def test_a_flood_of_diagnostics_is_cut_and_escaped(sandbox):
    judgement = sandbox.judge(Source("#warning \x1b[2J flood\n" * 2000 + "#error", "c"), CASES)
    assert judgement.verdict == "CE"
    assert judgement.compile_output.endswith("[the rest is left out]")
    assert len(judgement.compile_output) < 70_000
    assert "\x1b" not in judgement.compile_output


def test_a_broken_toolchain_is_je_not_ce(sandbox, redefine):
    redefine("c", "compile", command=("{gcc}", "--no-such-flag"))
    judgement = sandbox.judge(C, CASES)
    assert judgement.verdict == "JE"
    assert "cannot compile a correct program" in judgement.message
