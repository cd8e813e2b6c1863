"""No sample is lost, doubled, or mixed with those of other inputs."""

import fcntl
import resource
import subprocess
import sys

import pytest

from tests.batch.conftest import lines
from tests.support.traces import eventually

PROBLEMS = [{"task_id": 1, "tests": [{"code": "assert x % 2"}]}]
SAMPLES = [{"task_id": 1, "n": n, "solution": f"x = {n}"} for n in range(120)]
COMMAND = [sys.executable, "-m", "judgebox", "batch", "samples"]
COMMAND += ["--problems", "problems", "--out", "out.jsonl"]


@pytest.fixture
def out(tmp_path):
    (tmp_path / "samples").write_text(lines(SAMPLES))
    (tmp_path / "problems").write_text(lines(PROBLEMS))
    return tmp_path / "out.jsonl"


def assert_resumes(batch):
    done = batch(None, None)
    assert [(line["n"], line["passed"]) for line in done.lines] == [(n, n % 2) for n in range(120)]
    assert 0 < done.summary["resumed"] < 120
    assert done.summary["pass_at_k"]["1"] == 0.5


@pytest.mark.parametrize("signal", [2, 9])
def test_the_same_command_resumes_after_a_signal(batch, out, signal):
    with subprocess.Popen([*COMMAND, "--jobs", "1"], cwd=out.parent) as process:
        assert eventually(lambda: out.exists() and out.stat().st_size)
        process.send_signal(signal)
    assert_resumes(batch)


def test_the_same_command_resumes_after_a_write_that_was_cut_short(batch, out):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_001, resource.RLIM_INFINITY))

    done = subprocess.run(COMMAND, cwd=out.parent, preexec_fn=limit, capture_output=True, text=True)
    assert (done.returncode, out.stat().st_size) == (3, 20_001)
    assert "give the same command to resume" in done.stderr
    assert_resumes(batch)


def test_an_output_from_other_inputs_is_left_alone(batch, out):
    batch(SAMPLES[:2], PROBLEMS)
    before = out.read_bytes()
    assert batch(None, None, "--cold", "--jobs", "1").summary["resumed"] == 2
    assert "other options" in batch(None, None, "-t", "1", status=2).stderr
    assert "other samples" in batch(SAMPLES[:3], None, status=2).stderr
    assert "other problems" in batch(SAMPLES[:2], [PROBLEMS[0] | {"a": 1}], status=2).stderr
    with out.open() as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        assert "another batch" in batch(None, PROBLEMS, status=2).stderr
    out.with_name("out.jsonl.batch").unlink()
    assert "what it came from" in batch(None, None, status=2).stderr
    assert out.read_bytes() == before


def test_a_missing_toolchain_stops_the_batch_before_its_line_is_written(cli, out):
    (out.parent / "samples").write_text(lines([{"solution": "", "language": "c", "tests": [{}]}]))
    done = cli("batch", "samples", "--out", out, cwd=out.parent, env={"PATH": "/none"})
    assert (done.returncode, out.read_text()) == (3, "")


def test_a_changed_starter_file_is_another_option(batch, out):
    for text, status in (("a = 1", 0), ("a = 2", 2)):
        (out.parent / "given.py").write_text(text)
        assert batch(SAMPLES[:1], None, "--include", "given.py", status=status).returncode == status
