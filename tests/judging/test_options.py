"""An option is declared once, and means the same at every front door."""

import io
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import msgspec
import pytest

import judgebox
from judgebox import Case, JudgeboxError, Limits, Source
from judgebox.judging.options import JudgeOptions
from judgebox.languages import catalog
from judgebox.service.job import Job
from judgebox.service.versions import unmarked
from tests.support.packages import RIGHT, bash, data, write, zipped
from tests.support.servers import API, Server

NEAR = "read n; echo $((2 * n)).01"
TESTS = [{"input": "1\n", "answer": "2\n"}, {"input": "2\n", "answer": "4\n"}]
PACKAGE = {"problem.yaml": "", ".timelimit": "1", **data(secret=[1, 2])}
ACCEPT = {"c.sh": "exit 42"}

NEW_FIELD = """
from judgebox.batch.digests import options_digest
from judgebox.cli.options.judging import add_judging_options, read_judging_options
from judgebox.cli.parser import Parser
from judgebox.cluster.chunks import Chunk
from judgebox.judging.options import JudgeOptions
from judgebox.limits import resolve_limits
from judgebox.service.http.native.models import NewSubmission
from judgebox.service.job import Job
import msgspec

add_judging_options(parser := Parser("judgebox", ""))
options = read_judging_options(parser.parse(["--brand-new", "7"]))
assert options.brand_new == 7
assert options == JudgeOptions.from_keywords({"brand_new": 7})
assert options == JudgeOptions.from_json({"brand_new": 7})
assert NewSubmission(source="", language="c", brand_new=7).brand_new == 7
job = Job(dialect="native", language="c", source=b"", max_limits=resolve_limits(), options=options)
assert Job.decode(job.encode()) == job
chunk = Chunk("c", options, [])
assert msgspec.json.decode(chunk.encode(), type=Chunk).options == options
print(job.encode().decode(), chunk.encode().decode(), sep="\\n")
assert options_digest(options, {}, None) != options_digest(JudgeOptions(), {}, None)
"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("data"), "--drain", "0", "--max-cpu-time", "1") as started:
        for name, more in {"plain": {}, "checked": {"output_validators/c.sh": "exit 42"}}.items():
            manifest = {"problem.yaml": "validation: custom" * bool(more)}
            archive = zipped(io.BytesIO(), PACKAGE | manifest | more).getvalue()
            started.put(f"/api/v1/problems/{name}", content=archive).raise_for_status()
        yield started


def test_one_new_field_reaches_every_front_door(tmp_path):
    package = shutil.copytree(judgebox.__path__[0], tmp_path / "judgebox")
    options = Path(package, "judging/options.py")
    field = (
        '    brand_new: Annotated[int | None, Option("run", "New.", "N", lambda x, _: x)] = None\n'
    )
    options.write_text(options.read_text().replace("    warm: A", f"{field}    warm: A"))
    env = os.environ | {"PYTHONPATH": str(tmp_path)}
    done = subprocess.run(
        [sys.executable, "-c", NEW_FIELD], env=env, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")
    # A worker without the field must not judge as if the option had not been given.
    job, chunk = done.stdout.splitlines()
    for language in (Job.decode(job).language, unmarked(json.loads(chunk)["language"])):
        with pytest.raises(JudgeboxError, match="upgrade this worker for brand_new"):
            catalog.named(language)


@pytest.mark.parametrize(
    ("flags", "fields", "expected"),
    [
        ((), {}, ("WA", 1)),
        (("--all",), {"all": True}, ("WA", 2)),
        (("--tolerance", "0.1"), {"tolerance": 0.1}, ("AC", 2)),
        (("--checker", "c.sh"), {"checker": ACCEPT}, ("AC", 2)),
        (
            ("--checker", "c.sh", "--checker-type", "cms"),
            {"checker": ACCEPT, "checker_type": "cms"},
            ("JE", 1),
        ),
        (
            ("--compare", "lines", "--ignore-case", "--tolerance", "0.1"),
            {"compare": "lines", "ignore_case": True, "tolerance": 0.1},
            ("AC", 2),
        ),
        (
            ("--input-file", "a", "--tolerance", "0.1"),
            {"input_file": "a", "tolerance": 0.1},
            ("WA", 1),
        ),
        (
            ("--output-file", "a", "--tolerance", "1"),
            {"output_file": "a", "tolerance": 1},
            ("WA", 1),
        ),
        (
            ("--language-limit", "bash:output=1B"),
            {"language_limits": {"bash": {"output": 1}}},
            ("OLE", 1),
        ),
    ],
)
def test_every_front_door_agrees(sandbox, cli, server, tmp_path, flags, fields, expected):
    def outcome(judgement):
        return judgement["verdict"], len(judgement["tests"])

    def batch(sample, *more):
        (tmp_path / "samples").write_text(
            json.dumps({"solution": NEAR, "language": "bash"} | sample)
        )
        cli("batch", "samples", "--out", out := f"{len(more)}.jsonl", *more, cwd=tmp_path)
        return json.loads((tmp_path / out).read_text())["judgement"]

    write(tmp_path, ACCEPT)
    write(tmp_path / "p", PACKAGE | {"submissions/other/a.sh": NEAR})
    command = cli("judge", "p/submissions/other/a.sh", "p", "--json", *flags, cwd=tmp_path)
    keywords = JudgeOptions.from_json(fields).stated()
    judgements = [
        json.loads(command.stdout),
        sandbox.judge(bash(NEAR), tmp_path / "p", **keywords).to_dict(),
        batch({"tests": TESTS} | fields),
        batch({}, "--problems", "p", *flags),
        server.judge(NEAR, tests=TESTS, **fields),
        server.result(server.submit(NEAR, tests=TESTS, **fields)),
    ]
    assert list(map(outcome, judgements)) == [expected] * len(judgements)
    [verified] = json.loads(cli("verify", "p", "--json", *flags, cwd=tmp_path).stdout)["problems"]
    assert verified["submissions"][0]["verdict"] == expected[0]


def test_a_record_names_only_files_in_its_own_folder(cli, tmp_path):
    files = {"set/c.sh": "grep -q hi && exit 42", "set/lib.sh": "echo hi", "outside.sh": "exit 42"}
    (write(tmp_path, files) / "set/link.sh").symlink_to("../outside.sh")
    record = {"solution": ". ./lib.sh", "language": "bash", "tests": TESTS, "root": "anything"}
    checkers = ("c.sh", "../outside.sh", "link.sh", str(tmp_path / "outside.sh"))
    lines = [json.dumps(record | {"checker": x, "include": ["lib.sh"]}) for x in checkers]
    (tmp_path / "set/samples").write_text("\n".join(lines))
    cli("batch", "set/samples", "--out", "out.jsonl", cwd=tmp_path)
    first, *others = map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines())
    assert first["passed"]
    assert ["is not in the records' folder" in line["error"] for line in others] == [True] * 3


def test_the_command_line_wins_over_a_record(cli, tmp_path):
    record = {"solution": NEAR, "language": "bash", "tests": TESTS, "tolerance": 0.1}
    (tmp_path / "samples").write_text(json.dumps(record))
    done = cli("batch", "samples", "--out", "out.jsonl", "--tolerance", "0", cwd=tmp_path)
    assert done.stdout.startswith("0 of 1 samples passed")


@pytest.mark.parametrize(
    "fields",
    [{"checker": "/etc/passwd"}, {"include": ["/etc"]}, {"root": "/"}, {"preload": ["os"]}],
)
def test_no_request_names_anything_on_the_host(server, fields):
    [name] = fields
    with pytest.raises(JudgeboxError, match=f"{name} would name something on the judge's host"):
        JudgeOptions.from_json(fields)
    assert server.submit(RIGHT, status=422, **fields)["error"].startswith(name)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"checker": ACCEPT, "tolerance": 0.1}, "leave out --tolerance"),
        ({"problem": "plain", "checker": ACCEPT}, "could reveal a stored problem's tests"),
        ({"checker": {"../c.sh": ""}}, "must map file names to text"),
        ({"checker": {"build": ""}}, "with no build script"),
        ({"language_limits": {"bash": {"cpu_time": 10}}}, "above the maximum of 1 s"),
        ({"language_limits": {"bsh": {}}}, "in language_limits"),
    ],
)
def test_the_service_refuses_at_once_what_it_cannot_honour(server, fields, message):
    reply = server.post(API, json={"source": RIGHT, "language": "bash", **fields})
    assert (reply.status_code, message in reply.text) == (422, True), reply.text


def test_a_stored_problems_checker_overrides_a_tolerance_as_it_was_released(server):
    assert server.judge("echo 0", problem="checked", tolerance=0.1)["verdict"] == "AC"


def test_a_checkers_convention_does_not_depend_on_the_order_of_its_files(sandbox):
    checker = {"notes.txt": "", "c.sh": "exit 0 # testlib"}
    assert sandbox.judge(bash(RIGHT), [Case()], checker=checker).verdict == "AC"


def test_a_callers_checker_is_held_to_the_operators_limits(server):
    judgement = server.judge(RIGHT, tests=TESTS, checker={"c.sh": "while :; do :; done"})
    assert judgement["message"] == "the checker went over the CPU time limit of 1 s"


@pytest.mark.parametrize(
    ("command", "flag"),
    [
        (("verify", "p"), ("--language", "c")),
        (("verify", "untimed"), ("--time-factors",)),
        (("image", "run", "any", "a.sh", "p"), ("--entry", "a")),
        (("image", "run", "any", "a.sh", "p"), ("--warm",)),
    ],
)
def test_a_command_names_the_option_that_it_cannot_honour(cli, tmp_path, command, flag):
    write(tmp_path / "p", PACKAGE)
    untimed = {"problem.yaml": "", **data(secret=[1]), "submissions/accepted/a.sh": RIGHT}
    write(tmp_path / "untimed", untimed)
    done = cli(*command, *flag, cwd=tmp_path)
    assert done.returncode
    assert f"leave out {flag[0]}" in done.stdout + done.stderr


def test_a_test_that_is_code_is_checked_by_the_checker_too(sandbox):
    source, tests = Source("def f(): print('no')", "python"), [Case(code="f()")]
    for word, verdict in (("no", "AC"), ("yes", "WA")):
        checker = {"c.sh": f"grep -q {word} && exit 42; exit 43"}
        assert sandbox.judge(source, tests, checker=checker).verdict == verdict


def test_options_are_frozen_checked_and_serialisable():
    options = JudgeOptions(limits=Limits(cpu_time=1), include=iter([Path("a")]), checker=ACCEPT)
    assert msgspec.json.decode(msgspec.json.encode(options), type=JudgeOptions) == options
    assert options.include == ("a",)
    with pytest.raises(AttributeError):
        options.all = True
    with pytest.raises(JudgeboxError, match="all must be true or false"):
        JudgeOptions.from_json({"all": "false"})
    with pytest.raises(TypeError, match="unexpected keyword argument 'tolerence'"):
        judgebox.judge(bash(RIGHT), [Case()], tolerence=1)
