"""The native API."""

import base64
import json
import uuid
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from judgebox.service.http.native import models
from tests.support.packages import RIGHT, SLOW, WRONG, data, polygon, write, zipped
from tests.support.servers import API
from tests.support.traces import eventually, processes_with

TESTS = [{"input": f"{n}\n", "answer": f"{2 * n}\n"} for n in (1, 2, 3)]


def sleeper():
    """Return a script that sleeps, and a function that finds its process."""
    word = f"60.{uuid.uuid4().int % 10**9}"
    return f"sleep {word}", lambda: processes_with(word)


def events(server, submission, **headers):
    with server.stream("GET", f"{API}/{submission['id']}/events", headers=headers) as reply:
        for line in reply.iter_lines():
            if line.startswith("event: "):
                name = line[7:]
            elif line.startswith("data: "):
                yield name, json.loads(line[6:])


@pytest.mark.parametrize(
    ("source", "language", "verdict"),
    [
        (RIGHT, "bash", "AC"),
        (WRONG, "bash", "WA"),
        (SLOW, "bash", "TLE"),
        ("b'x' * (200 << 20 + len(input()))", "py", "MLE"),
        ("yes", "bash", "OLE"),
        ("exit 3", "bash", "RE"),
        ("int main( {", "c", "CE"),
        ("def", "python", "CE"),
    ],
)
@pytest.mark.parametrize("wait", [True, False])
def test_each_verdict_is_as_openapi_describes_it(server, source, language, verdict, wait):
    limits = {"cpu_time": 0.3, "memory": "64MiB", "output": 100_000}
    first = server.submit(source, language, tests=TESTS, limits=limits, wait=wait)
    last = server.show(first, wait=True)
    assert first == last if wait else first["judgement"] is None
    assert (last["state"], last["judgement"]["verdict"]) == ("done", verdict)
    assert models.Submission.model_validate(last).judgement.limits.memory == 64 << 20


def test_the_judging_options(server):
    assert len(server.judge(WRONG, tests=TESTS, all=True)["tests"]) == 3
    assert server.judge("echo 2.001", tests=TESTS[:1], tolerance=0.01)["verdict"] == "AC"
    files, tests = {"twice.py": "f = lambda n: 2 * n"}, [{"code": "assert f(2) == 4"}]
    judgement = server.judge("from twice import f", "python", files=files, tests=tests, warm=True)
    assert judgement["verdict"] == "AC"


def test_bytes_pass_both_ways_in_base64(server):
    everything = base64.b64encode(bytes(range(256))).decode()
    body = {"source": "Y2F0", "language": "bash", "tests": [{"input": everything}]}
    reply = server.post(API, params={"wait": True, "base64": True}, json=body).json()
    assert reply["judgement"]["tests"][0]["stdout"] == everything
    assert server.result(reply)["tests"][0]["stdout"].endswith("\x7f" + "\ufffd" * 128)


def test_ten_megabytes_go_in_and_come_out(server):
    text = "0123456789" * 10**6
    assert server.judge("cat", tests=[{"input": text}])["tests"][0]["stdout"] == text


def test_what_is_kept_of_outputs_is_bounded(serve):
    server = serve("--max-output", "1MiB")
    tests = server.judge("head -c 900000 /dev/zero", tests=[{}] * 4)["tests"]
    assert [test["stdout_truncated"] for test in tests] == [False, False, True, True]
    assert sum(len(test["stdout"]) for test in tests) == 2 << 20


def test_events_come_while_it_runs_and_can_be_resumed(server):
    tests = [{"input": "0"}, {"input": "0"}, {"input": "30"}]
    submission = server.submit("sleep $(cat)", tests=tests, limits={"cpu_time": 30})
    seen = []
    for name, body in events(server, submission):
        seen.append((name, body.get("name") or body["state"]))
        if seen[-1] == ("test", "2"):
            assert [test["verdict"] for test in server.show(submission)["progress"]] == ["RAN"] * 2
            server.post(f"{API}/{submission['id']}/cancel")
    assert seen[-4:] == [
        ("state", "running"),
        ("test", "1"),
        ("test", "2"),
        ("result", "cancelled"),
    ]
    again = events(server, server.submit(RIGHT, tests=TESTS, wait=True), **{"Last-Event-ID": "2"})
    assert [body.get("name", name) for name, body in again] == ["3", "result"]


def test_cancelling_kills_the_run_and_leaves_a_result_alone(server):
    script, processes = sleeper()
    submission = server.submit(script, limits={"cpu_time": 60})
    assert eventually(processes)
    assert server.post(f"{API}/{submission['id']}/cancel").json()["state"] == "cancelled"
    assert eventually(lambda: not processes(), 20)
    assert server.show(submission)["state"] == "cancelled"
    done = server.submit("", wait=True)
    assert server.post(f"{API}/{done['id']}/cancel").json() == done


def test_a_waiting_caller_that_goes_away_ends_its_run(server):
    script, processes = sleeper()
    body = {"source": script, "language": "bash", "limits": {"cpu_time": 60}}
    with ThreadPoolExecutor() as pool:
        call = pool.submit(server.post, API, params={"wait": True}, json=body, timeout=2)
        assert eventually(processes, 10)
    assert isinstance(call.exception(), httpx.ReadTimeout)
    assert eventually(lambda: not processes(), 20)


def test_an_idempotency_key_gives_one_submission(server):
    headers = {"Idempotency-Key": str(uuid.uuid4())}
    body = {"source": "echo $RANDOM", "language": "bash"}
    with ThreadPoolExecutor(8) as pool:
        replies = list(
            pool.map(lambda _: server.post(f"{API}?wait=1", json=body, headers=headers), range(8))
        )
    assert sorted(reply.status_code for reply in replies) == [200] * 7 + [201]
    assert len({reply.text for reply in replies}) == 1
    assert "another request" in server.submit("echo", headers=headers, status=409)["error"]


@pytest.mark.parametrize(
    "files",
    [data(t=[1, 2]), {"problem.yaml": "", **data(secret=[1, 2])}, polygon()],
    ids=["plain", "icpc", "polygon"],
)
def test_a_stored_problem_in_each_format(server, tmp_path, files):
    place = f"/api/v1/problems/{(name := tmp_path.name)}"
    stored = server.put(place, content=zipped(tmp_path / "p.zip", files).read_bytes()).json()
    assert models.Problem.model_validate(stored).tests == 2
    assert stored in server.get("/api/v1/problems").json()
    assert [server.judge(x, problem=name)["verdict"] for x in (RIGHT, WRONG)] == ["AC", "WA"]
    accepted = server.submit(f"sleep 0.2; {RIGHT}", problem=name)
    assert server.delete(place).status_code == 204
    assert server.result(accepted)["verdict"] == "AC"
    assert "no problem" in server.submit(RIGHT, problem=name, status=404)["error"]


def test_the_operators_folder_of_problems_is_stored_with_its_links(serve, tmp_path):
    write(tmp_path / "set", {"a/problem.yaml": "languages: c", "README.md": ""})
    write(tmp_path / "set/a", data(secret=[1]))
    write(tmp_path / "set/b", data(t=[1]))
    for end in ("in", "ans"):
        (tmp_path / f"set/b/data/t/2.{end}").symlink_to(f"1.{end}")
    zipped(tmp_path / "set/c.zip", polygon())
    server = serve("--problems", tmp_path / "set")
    assert [(x["name"], x["tests"]) for x in server.get("/api/v1/problems").json()] == [
        ("a", 1),
        ("b", 2),
        ("c", 2),
    ]
    assert server.judge(RIGHT, problem="b")["tests_passed"] == 2
    assert "does not allow Bash" in server.submit(RIGHT, problem="a", status=422)["error"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "neither a folder nor a zip"),
        ({"1.in": "", "2.in": "", "2.ans": ""}, "1.in"),
        ({"../x": ""}, "x"),
    ],
)
def test_a_bad_problem_is_refused(server, tmp_path, content, cause):
    content = content and zipped(tmp_path / "p.zip", content).read_bytes()
    reply = server.put("/api/v1/problems/bad", content=content)
    assert reply.status_code == 422
    assert cause in reply.json()["error"]
    assert "/tmp" not in reply.text


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"language": "cobol"}, "choose one of"),
        ({"source": None}, "source"),
        ({"source": "#" * (9 << 20)}, "8 MiB"),
        ({"stdin": ""}, "stdin"),
        ({"tests": []}, "empty"),
        ({"tests": [{}] * 1001}, "1000"),
        ({"tests": [{"answer": ""}, {}]}, "no answer"),
        ({"tests": [{"code": ""}]}, "Python"),
        ({"tests": [{}], "problem": "p"}, "give one"),
        ({"limits": {"cpu_time": 0}}, "CPU time"),
        ({"limits": {"memory": 256}}, "unit"),
        ({"files": {"a\n": ""}}, "printable"),
        ({"files": dict.fromkeys(map(str, range(1001)), "")}, "1,000"),
        ({"tolerance": -1}, "tolerance"),
        ({"compile_flag": ["-O"]}, "Bash has no compiler"),
    ],
)
def test_a_bad_submission_is_refused_with_its_cause(server, fields, cause):
    body = json.dumps({"source": "", "language": "bash"} | fields)
    reply = server.post(API, content=body, headers={"Content-Type": "application/json"})
    assert reply.status_code == 422
    assert cause in reply.json()["error"]


def test_health_metrics_logs_and_openapi(server):
    def judged():
        samples = [
            x
            for family in text_string_to_metric_families(server.get("/metrics").text)
            for x in family.samples
        ]
        return sum(
            x.value
            for x in samples
            if x.labels == {"language": "bash", "verdict": "WA"} and x.name.endswith("total")
        )

    before, submission = judged(), server.submit(WRONG, tests=TESTS, wait=True)
    assert judged() == before + 1
    assert f'route="{API}"' in server.get("/metrics").text
    assert server.get("/healthz").json()["status"] == "ok"
    assert all(map(json.loads, server.log.splitlines()))
    assert [x["verdict"] for x in server.events("judged") if x["id"] == submission["id"]] == ["WA"]
    assert {API, "/run_code", "/submissions"} < server.get("/openapi.json").json()["paths"].keys()
    languages = [models.Language(**x) for x in server.get("/api/v1/languages").json()]
    assert next(x for x in languages if x.name == "bash").available
    assert server.get(f"{API}/%00").status_code == 404
