"""The memory verdicts of every language, on its real toolchain.

Each `programs/memory.*` reads four numbers. It keeps `count` blocks of `size` bytes alive, replaces
one `rounds` times, recurses `depth` deep, and prints `count + depth`.
"""

import os
import shutil
from pathlib import Path

import pytest
from msgspec.structs import replace

from judgebox import Case, Limits, Sandbox, Source
from judgebox.judging.programs.cache import cache_folder
from judgebox.languages import catalog
from judgebox.languages.definition import Size
from judgebox.languages.toolchain import require
from judgebox.sandbox.limiters import Limiter
from judgebox.units import KiB, MiB
from tests.conftest import CGROUP_LIMITER, THIS_CALLER
from tests.languages.installed import PREFIXES, need

LANGUAGES = list(catalog.languages())
PROGRAMS = Path(__file__).parent / "programs"


def case(count=0, size=64 * KiB, rounds=0, depth=0):
    return Case(input=f"{count} {size} {rounds} {depth}\n", answer=str(count + depth))


HELLO, HOG = case(), case(640 * 10**6 // (64 * KiB))
HALF_LIVE = case(2048, rounds=32768)
HEAP_CAPS = ("java", "kotlin", "csharp")


def program(language):
    return (PROGRAMS / f"memory{catalog.named(language).source_extensions()[0]}").read_text()


def judged(sandbox, language, *cases, ending="", **limits):
    need(language)
    limits = Limits(**{"memory": "256MiB", "cpu_time": 30} | limits)
    source = Source(program(language) + ending, language)
    judgement = sandbox.judge(source, list(cases), limits=limits, all=True)
    assert len(judgement.tests) == len(cases), judgement
    return judgement.tests


def check_hello_and_hog(sandbox, language, **options):
    hello, hog = judged(sandbox, language, HELLO, HOG, **options)
    assert hello.verdict == "AC", hello
    assert (8 * MiB if language in ("java", "kotlin") else 1) <= hello.peak_memory < 48 * MiB
    assert hog.verdict == "MLE", hog
    limiter = "polled_peak" if sandbox.limiter == "poll" else "oom_kill"
    assert hog.cause in ("heap_cap", limiter)
    assert hog.peak_memory > 160 * MiB


@pytest.mark.parametrize("language", LANGUAGES)
def test_hello_is_ac_and_a_hog_is_mle(sandbox, language):
    check_hello_and_hog(sandbox, language)


@pytest.fixture(scope="module", params=[CGROUP_LIMITER, "poll"])
def each_limiter(request, sandbox_of):
    return sandbox_of("namespaces", request.param, THIS_CALLER)


def test_a_heap_that_grows_while_it_is_measured_counts_once(each_limiter):
    for test in judged(each_limiter, "go", *[case(180, MiB)] * 12):
        assert (test.verdict, test.peak_memory) == ("AC", pytest.approx(182 * MiB, abs=4 * MiB))


@pytest.mark.parametrize("language", LANGUAGES)
def test_gigabytes_of_garbage_with_half_the_limit_live(each_limiter, language):
    # Bash copies slowly, and has no collector to fall behind.
    churn = case(2048, rounds=2048) if language == "bash" else HALF_LIVE
    [test] = judged(each_limiter, language, churn)
    assert test.verdict == "AC", test
    assert test.peak_memory > 120 * MiB


@pytest.mark.parametrize(
    ("language", "count"),
    [("ruby", 440_000), ("pypy", 390_000), ("go", 500_000), ("csharp", 480_000)],
)
def test_garbage_of_small_objects_with_half_the_limit_live(each_limiter, language, count):
    cases = case(count, 240), case(count, 240, rounds=10**6)
    calm, churning = judged(each_limiter, language, *cases)
    assert calm.peak_memory > 128 * MiB
    assert churning.verdict == "AC", churning


@pytest.mark.parametrize("language", LANGUAGES)
def test_a_syntax_error_is_ce(sandbox, language):
    judgement = sandbox.judge(Source(") not ( a program\n", language), [HELLO])
    assert judgement.verdict == "CE", judgement
    assert "main" in judgement.compile_output


@pytest.mark.parametrize("language", sorted({*LANGUAGES} - {"bash"}))
def test_deep_recursion(sandbox, language):
    depth = 100_000 if language in ("pypy", "python2") else 500_000
    assert judged(sandbox, language, case(depth=depth))[0].verdict == "AC"


@pytest.mark.parametrize("language", [*HEAP_CAPS, "javascript", "go"])
def test_a_heap_admits_what_fits_well_inside_the_limit(each_limiter, language):
    tests = judged(each_limiter, language, case(1, 190 * MiB), case(180, MiB))
    assert [test.verdict for test in tests] == ["AC", "AC"], tests


@pytest.mark.parametrize("language", [*HEAP_CAPS, "javascript"])
def test_dying_of_the_heap_cap_is_mle(sandbox, language):
    [test] = judged(sandbox, language, HOG)
    assert (test.verdict, test.cause) == ("MLE", "heap_cap")
    assert test.message == "asked for more than fits in the memory limit of 256 MiB"


@pytest.mark.parametrize(
    ("language", "limits"),
    [
        ("java", {"memory": "64MiB"}),
        ("kotlin", {"memory": "64MiB"}),
        ("go", {"memory": "32MiB"}),
        ("javascript", {"memory": "32MiB"}),
        ("csharp", {"memory": "32MiB", "output": "1MiB", "disk": "1MiB"}),
    ],
)
def test_hello_under_small_limits(sandbox, language, limits):
    assert judged(sandbox, language, HELLO, **limits)[0].verdict == "AC"


@pytest.mark.parametrize("version", ["17", "21"])
def test_each_java(version):
    java = catalog.named("java")
    need("java")
    places = [None, *(str(prefix) for prefix in PREFIXES if (prefix / "bin/javac").exists())]
    found = [each for place in places if (each := require(java, place)).version[:2] == version]
    if not found:
        pytest.skip(f"needs Java {version}")
    with Sandbox(toolchains={"java": found[0].tools["java"]}) as sandbox:
        check_hello_and_hog(sandbox, "java")
        tests = judged(sandbox, "java", HALF_LIVE, case(depth=500_000))
        assert [test.verdict for test in tests] == ["AC", "AC"]
        assert sandbox.judge(Source("class {", "java"), [HELLO]).verdict == "CE"


@pytest.fixture
def lend_prepared(request):
    """Gives the ordinary user what this process has prepared, which takes long to make again."""
    if os.geteuid() == 0:
        user = request.getfixturevalue("ordinary_user")
        theirs = user.home / "cache/judgebox/prepared"
        for folder in cache_folder("prepared").glob("[!.]*"):
            if not (theirs / folder.name).exists():
                shutil.copytree(folder, theirs / folder.name)
                for path in (theirs, *theirs.parents[:2], theirs / folder.name):
                    os.chown(path, user.home.stat().st_uid, user.home.stat().st_gid)


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize(
    ("isolation", "limiter", "ending"),
    [("landlock", "poll", ""), ("bwrap", CGROUP_LIMITER, "\n")],
    ids=["landlock-poll", "bwrap-cgroup"],
)
def test_other_sandboxes(sandbox_of, lend_prepared, isolation, limiter, ending, language):
    """With an ending of its own, the source is compiled in each."""
    check_hello_and_hog(sandbox_of(isolation, limiter, "user"), language, ending=ending)


@pytest.fixture
def no_heap_cap(monkeypatch):
    """Lifts the cap at run time only, so that what was compiled still counts."""
    text = Size.text
    heap = catalog.named("kotlin").run.sizes["heap"]
    lifted = replace(heap, minimum="2GiB")
    monkeypatch.setattr(
        Size, "text", lambda size, limit: text(lifted if size == heap else size, limit)
    )


@pytest.mark.parametrize("language", ["python", "kotlin"])
def test_a_limiter_alone_stops_a_hog(no_heap_cap, each_limiter, language):
    [test] = judged(each_limiter, language, HOG)
    cause = "polled_peak" if each_limiter.limiter == "poll" else "oom_kill"
    assert (test.verdict, test.cause) == ("MLE", cause)


@pytest.mark.parametrize("language", ["python", "kotlin"])
def test_with_no_limiter_a_hog_passes(no_heap_cap, sandbox_of, monkeypatch, language):
    """A run in a cgroup is not polled, and here its cgroup only measures."""
    sandbox_of("namespaces", CGROUP_LIMITER, THIS_CALLER)
    fields = Limiter.plan_fields
    monkeypatch.setattr(Limiter, "plan_fields", lambda self, _, n: fields(self, 4096 * MiB, n))
    with Sandbox(limiter=CGROUP_LIMITER) as sandbox:
        [test] = judged(sandbox, language, HOG)
    assert (test.verdict, test.cause) == ("AC", None)
    assert test.peak_memory > 600 * MiB


@pytest.mark.parametrize("language", sorted({*LANGUAGES} - {"bash", "c"}))
def test_a_capped_address_space_changes_no_verdict(language):
    """C has no runtime to report a refusal: the program gets NULL, and what follows is its own."""
    with Sandbox(limiter="poll", cap_address_space=True) as sandbox:
        tests = judged(sandbox, language, case(2048), case(1, 640 * 10**6))
    assert [test.verdict for test in tests] == ["AC", "MLE"], tests
