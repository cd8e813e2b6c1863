"""Validators, testlib's conventions, interaction, passes, and what a package adds to a run."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from judgebox import Case, JudgeboxError, Limits, Source
from tests.support.packages import NEW, RIGHT, WRONG, bash, data, polygon, write

ASK = 'cat "$1"; read reply; [ "$reply" = "$(cat "$2")" ] && exit 42; exit 43'


@pytest.fixture
def judge(sandbox, tmp_path):
    """Judges a Bash script on a package with a validator that is a script too."""

    def run(script, validator, manifest="", files=None, **options):
        package = {"problem.yaml": NEW + manifest, **data(secret=[1, 2]), **(files or {})}
        if validator:
            package["output_validator/run"] = validator
        return sandbox.judge(bash(script), write(tmp_path / "package", package), **options)

    return run


def test_a_validator_gets_its_files_and_flags_and_its_feedback_is_escaped(judge):
    validator = (
        r"""printf '%s \377\033' "$(cat "$1" "$2" - | xargs) $4" >"$3judgemessage.txt"; exit 43"""
    )
    files = {"data/secret/test_group.yaml": "output_validator_args: ['a b']"}
    judgement = judge("echo out", validator, files=files)
    assert (judgement.verdict, judgement.message) == ("WA", r"1 2 out a b \xff\x1b")


@pytest.mark.parametrize("validator", ["exit 0", "exit 1", "kill -SEGV $$", "sleep 20"])
def test_a_validator_that_fails_is_je_once(judge, validator):
    judgement = judge(RIGHT, validator, "limits: {validation_time: 0.2}", all=True)
    assert [test.verdict for test in judgement.tests] == ["JE"]
    assert judgement.message.startswith("output_validator ")


def test_a_validator_is_built_once_by_its_own_script(judge, cache, jobs):
    files = {"output_validator/build": "cc v.c -o run\r\n"}
    files["output_validator/v.c"] = "int main(void) { return {{yes}}; }"
    for _ in range(2):
        assert judge(WRONG, None, "constants: {'yes': 42}", files).verdict == "AC"
    assert sum(job.command == ["./build"] for job in jobs) == 1
    assert judge(WRONG, None, "", files).verdict == "JE"


def test_a_validator_starts_among_the_submitted_files_and_nothing_else(judge, tmp_path):
    validator = (
        f'[ "$(ls -A | xargs)" != "given.txt main.sh" ] || ls {tmp_path} || '
        '[ "$(cat)" != "given.txt main.sh" ] || ! grep -q touch main.sh || exit 42'
    )
    files = {"include/default/given.txt": ""}
    assert judge("ls | grep -v _build | xargs; touch left", validator, "", files).verdict == "AC"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("v.py", "import helper, sys\nsys.exit(helper.CODE * (open(sys.argv[1]).read() != ''))"),
        ("v.c", '#include <stdio.h>\nint main() { return fopen("_build/main", "r") ? 42 : 43; }'),
        ("V.java", "class V { public static void main(String[] a) { System.exit(42); } }"),
    ],
)
def test_a_submitted_file_cannot_replace_one_of_the_validators(sandbox, tmp_path, name, text):
    files = {"problem.yaml": NEW, **data(secret=[1]), f"output_validator/{name}": text}
    if name == "v.py":
        files["output_validator/__main__.py"] = files.pop("output_validator/v.py")
        files["output_validator/helper.py"] = "CODE = 42"
    own = write(tmp_path / "own", {"main.c": "int main() {}", "helper.py": "CODE = 43"})
    assert sandbox.judge(own, write(tmp_path / "p", files), language="c").verdict == "AC"


def test_a_legacy_validator_starts_among_its_own_files(sandbox, tmp_path):
    files = {"problem.yaml": "validation: custom", **data(secret=[1])}
    files |= {"output_validators/v/run": "exit $(cat code)", "output_validators/v/code": "42"}
    assert sandbox.judge(bash(WRONG), write(tmp_path, files)).verdict == "AC"


def test_a_plain_folder_takes_a_checker_of_either_kind(sandbox, tmp_path):
    testlib = '#include "testlib.h"\nint main(int, char **v) { return first(v[2]) != first(v[1]); }'
    header = '#include <cstdio>\nint first(char *name) { return fgetc(fopen(name, "r")); }'
    icpc = "import sys\nsys.exit(42 if input() == open(sys.argv[1]).read() else 43)"
    write(tmp_path, {"a.cpp": testlib, "testlib.h": header, "b.py": icpc})
    write(tmp_path, {"crash.py": "# testlib\n1 / 0", "fail.sh": "# testlib\nexit 3"})

    def verdict(script, checker):
        return sandbox.judge(bash(script), [Case(input="7")], checker=tmp_path / checker).verdict

    for checker in ("a.cpp", "b.py"):
        assert (verdict("echo 7", checker), verdict("echo 8", checker)) == ("AC", "WA")
    assert (verdict("echo 7", "crash.py"), verdict("echo 7", "fail.sh")) == ("JE", "JE")


@pytest.mark.parametrize(
    ("script", "validator", "verdict"),
    [
        (RIGHT, ASK, "AC"),
        (WRONG, ASK, "WA"),
        ("true", ASK, "WA"),
        ("exit 1", ASK, "RE"),
        ("exit 1", "read reply; exit 9", "RE"),
        (f"{RIGHT}; cat; exit 1", ASK, "RE"),
        (f"{WRONG}; sleep 20", ASK, "WA"),
        ("cat", "exit 9", "JE"),
        ("read a; read b", ASK, "TLE"),
        ("yes", "sleep 200", "TLE"),
    ],
)
def test_whoever_fails_first_decides(judge, script, validator, verdict):
    limits = Limits(cpu_time=0.4)
    assert judge(script, validator, "type: interactive", limits=limits).verdict == verdict


def test_a_rejection_stands_however_long_the_solution_writes_on(sandbox, tmp_path):
    files = {"problem.yaml": "validation: custom interactive", "output_validators/v.sh": ASK}
    package = write(tmp_path, files | data(secret=range(1, 501)))
    with ThreadPoolExecutor(2) as pool:
        both = pool.map(lambda _: sandbox.judge(bash("yes"), package, all=True), range(2))
    assert [test.verdict for each in both for test in each.tests] == ["WA"] * 1000


@pytest.mark.parametrize("kind", ["multi-pass", "[multi-pass, interactive]"])
def test_passes_share_the_validators_files_and_nothing_else(judge, kind):
    validator = """cat "$1"; read reply; echo "$reply" >>"$3seen"
        [ "$(wc -l <"$3seen")" = 3 ] || { echo "$reply" >"$3nextpass.in"; exit 42; }
        [ "$reply" = $((4 * $(cat "$2"))) ] && exit 42; exit 43"""
    script = f"[ -e mark ] && exit 1; touch mark; {RIGHT}"
    manifest = f"type: {kind}\nlimits: {{validation_passes: %d}}"
    assert judge(script, validator, manifest % 3).verdict == "AC"
    assert judge("read n; echo 1", validator, manifest % 3).verdict == "WA"
    assert judge(script, validator, manifest % 2).verdict == "JE"


def test_a_test_may_have_arguments_and_files(judge):
    files = {"data/secret/1.yaml": "args: ['2']", "data/secret/2.files/n": "4"}
    assert judge('echo "$1"; cat n; true', None, files=files).verdict == "AC"


def test_a_package_includes_a_driver_and_sets_terms(sandbox, tmp_path):
    files = {"problem.yaml": NEW + "languages: [python3]\nlimits: {code: 1}", **data(secret=[1])}
    files["include/python3/main.py"] = "from solution import twice\nprint(twice(int(input())))"
    package, code = write(tmp_path, files), "def twice(n): return 2 * n\n"
    assert sandbox.judge(Source(code, "python"), package).verdict == "AC"
    assert sandbox.judge(Source(code + "#" * 1024, "python"), package).verdict == "CE"
    with pytest.raises(JudgeboxError, match="does not allow Bash"):
        sandbox.judge(bash(RIGHT), package)


def test_polygon_with_files_for_streams(sandbox, tmp_path):
    package = write(tmp_path, polygon(judging='input-file="a.in" output-file="a.out"'))
    assert sandbox.judge(bash(f"({RIGHT}) <a.in >a.out"), package).verdict == "AC"
    assert sandbox.judge(bash(RIGHT), package).message == "it wrote no file called a.out"


def test_polygons_checker_reads_what_its_interactor_wrote(sandbox, tmp_path):
    files = polygon(assets='<interactor><source path="files/ask.sh"/></interactor>')
    files["files/ask.sh"] = 'cat "$1"; read reply || exit 2; echo "$reply" >"$2"'
    package = write(tmp_path, files)
    verdicts = [sandbox.judge(bash(script), package).verdict for script in (RIGHT, WRONG, "true")]
    assert verdicts == ["AC", "WA", "WA"]
