"""A batch that is judged by remote workers."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import uuid

import pytest
import redis

from judgebox.cluster import chunk_sender
from judgebox.service.workers.lease import MAX_TRIES
from tests.support.packages import RIGHT, WRONG, data, write
from tests.support.traces import descendants, eventually, processes_with

MEASUREMENTS = ("cpu_time", "wall_time", "peak_memory")
TASK = {
    "task_id": "t",
    "prompt": "def f(n):\n",
    "entry_point": "f",
    "test": "def check(f):\n    assert f(2) == 4\n",
}


def save(path, records):
    path.write_text("".join(f"{json.dumps(record)}\n" for record in records))


def lines_in(path):
    lines = list(map(json.loads, path.read_text().splitlines()))
    for test in (x for line in lines for x in (line["judgement"] or {}).get("tests", ())):
        test.update(dict.fromkeys(MEASUREMENTS))
    return lines


@contextlib.contextmanager
def start(folder, cluster, *options):
    command = [sys.executable, "-m", "judgebox", "batch", "samples", "--out", "out.jsonl"]
    process = subprocess.Popen([*command, "--broker", cluster.redis.url, *options], cwd=folder)
    try:
        yield process
        process.wait(120)
    finally:
        process.kill()


def test_the_output_is_that_of_a_local_batch(cluster, cli, tmp_path):
    cluster.worker("python", "bash"), cluster.worker("python")
    bodies = ("return 2 * n", "return n", "return (", "exit(0)", "return 1 / 0", "\n while 1: pass")
    samples = [{"task_id": "t", "completion": f" {body}", "n": 10**30} for body in bodies]
    save(tmp_path / "samples", [*samples * 3, {"task_id": "absent", "completion": ""}, []])
    save(tmp_path / "tasks", [TASK])
    near = {"solution": "print(1.01)", "tests": [{"answer": "1"}]}
    own = [{}, {"tolerance": 0.1}, {"checker": {"c.sh": "exit 42"}}, {"checker": "check.sh"}]
    save(tmp_path / "native", [near | options for options in own])
    students = {"ann.sh": RIGHT, "bo/main.sh": WRONG, "Jos\udce9.py": "print(3)", "di.txt": ""}
    write(tmp_path / "class", students)
    write(tmp_path / "twice", data(t=[1, 2]))
    write(tmp_path, {"check.sh": "read n; ((n > 0)) && exit 42; exit 43"})
    write(tmp_path, {"fails.sh": "read n; ((n > 0)) && exit 42; exit 7"})
    write(tmp_path, {"cms.sh": 'cmp -s "$2" "$3" && echo 1 || echo 0'})
    for options in (
        ("samples", "--problems", "tasks", "-t", "0.2"),
        ("class", "--problems", "twice", "--language-limit", "bash:cpu-time=3"),
        ("class", "--problems", "twice", "--checker", "check.sh"),
        ("class", "--problems", "twice", "--checker", "fails.sh"),
        ("class", "--problems", "twice", "--checker", "cms.sh", "--checker-type", "cms"),
        ("native",),
    ):
        outcomes = []
        for where in ((), ("--broker", cluster.redis.url)):
            done = cli(
                "batch",
                *options,
                *where,
                "--out",
                out := tmp_path / f"{uuid.uuid4()}.jsonl",
                cwd=tmp_path,
            )
            outcomes.append((done.returncode, done.stderr, done.stdout, lines_in(out)))
        assert outcomes[0] == outcomes[1]
        assert {line["passed"] for line in outcomes[1][3]} == {True, False}
    assert not redis.Redis.from_url(cluster.redis.url).keys("judgebox:chunk:*")

    over = ("batch", "samples", "--problems", "tasks", "--broker", cluster.redis.url)
    for number, (options, status, cause) in enumerate(
        [
            (("--language", "c"), 3, "no worker has c;"),
            (("--preload", "no_such_module"), 2, "no_such_module"),
            (("--isolation", "none"), 2, "give --isolation to them"),
        ]
    ):
        done = cli(*over, "--out", f"{number}.jsonl", *options, cwd=tmp_path)
        assert (done.returncode, cause in done.stderr) == (status, True), done.stderr


def test_a_batch_stops_when_its_workers_have_gone(cluster, monkeypatch):
    monkeypatch.setattr(chunk_sender, "OUTAGE_WAIT", 0)
    worker = cluster.worker()
    sender = chunk_sender.ChunkSender(cluster.redis.url)
    worker.kill()
    with pytest.raises(chunk_sender.ClusterDown):
        eventually(lambda: sender.require("bash"))


def test_a_batch_survives_losing_a_worker_and_the_broker_and_resumes(cluster, tmp_path):
    killed, _ = cluster.worker(), cluster.worker()
    tests = [[{"input": "", "answer": str(n)}] for n in range(80)]
    save(
        tmp_path / "samples",
        [
            {"language": "bash", "code": f"sleep 0.1; echo {n}", "tests": x}
            for n, x in enumerate(tests)
        ],
    )
    out = tmp_path / "out.jsonl"

    def reaches(count):
        return eventually(lambda: out.exists() and out.read_text().count("\n") >= count)

    with start(tmp_path, cluster) as first:
        assert reaches(1)
        first.kill()
    with start(tmp_path, cluster) as second:
        assert reaches(21)
        killed.kill()
        assert reaches(40)
        cluster.redis.kill()
        cluster.redis.start()
    assert second.returncode == 0
    assert [(line["tests"], line["passed"]) for line in lines_in(out)] == [(x, True) for x in tests]


def test_a_sample_that_keeps_killing_workers_is_je_and_its_neighbours_are_not(cluster, tmp_path):
    worker, word = cluster.worker(), f"50.{uuid.uuid4().int % 10**9}"
    write(tmp_path / "twice", data(t=[1]))
    save(tmp_path / "samples", [{"code": code} for code in [RIGHT, f"sleep {word}", *[RIGHT] * 14]])
    with start(tmp_path, cluster, "--problems", "twice", "--language", "bash", "-t", "60"):
        for _ in range(MAX_TRIES):
            assert eventually(lambda: processes_with(word))
            os.kill(descendants(worker.process.pid)[0], signal.SIGKILL)
            assert eventually(lambda: not processes_with(word))
    verdicts = [line["judgement"]["verdict"] for line in lines_in(tmp_path / "out.jsonl")]
    assert verdicts == ["AC", "JE", *["AC"] * 14]
