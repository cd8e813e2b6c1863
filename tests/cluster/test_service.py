"""The service on Redis, PostgreSQL and workers."""

import json
import os
import pickle
import re
import signal
import time
import uuid
from base64 import b64decode, b64encode

import redis

from judgebox.service.workers.lease import MAX_TRIES
from tests.support.packages import RIGHT, data, zipped
from tests.support.servers import API, free_port
from tests.support.traces import cgroups_of, descendants, eventually, is_alive, processes_with


def test_two_servers_and_two_workers_are_one_service(cluster, tmp_path):
    shell, both = cluster.worker("bash", jobs=2), cluster.worker("bash", "python")
    first, second = cluster.server(), cluster.server()
    first.put("/api/v1/problems/p", content=zipped(tmp_path / "p.zip", data(t=[1, 2])).read_bytes())
    submissions = [second.submit(f"sleep 0.1; {RIGHT}", problem="p") for _ in range(20)]
    assert {first.result(each)["verdict"] for each in submissions} == {"AC"}
    assert [len(worker.events("fetched a problem")) for worker in (shell, both)] == [1, 1]
    assert len(shell.events("judged") + both.events("judged")) == 20

    for n in range(6):
        reply = first.post("/run_code", json={"code": f"print({n})", "language": "python"}).json()
        assert reply["run_result"]["stdout"] == f"{n}\n"
    assert {each["language"] for each in shell.events("judged")} == {"bash"}
    body = {"language_id": 71, "source_code": "print(1)", "expected_output": "2"}
    assert second.post("/submissions?wait=true", json=body).json()["status"]["id"] == 4
    assert "no worker has c;" in first.submit("", "c", status=422)["error"]
    assert {x["id"] for x in first.get("/languages").json()} & {46, 50, 71} == {46, 71}
    assert eventually(lambda: 'language="bash",verdict="AC"} 20.0' in first.get("/metrics").text)

    word = f"50.{uuid.uuid4().int % 10**9}"
    slow = first.submit(
        "sleep $(cat)", tests=[{"input": "0"}, {"input": word}], limits={"cpu_time": 60}
    )
    assert eventually(lambda: processes_with(word) and second.show(slow)["progress"])
    second.post(f"{API}/{slow['id']}/cancel")
    assert eventually(lambda: not processes_with(word), 20)

    last = first.submit("import time; time.sleep(1)", "python")
    assert eventually(lambda: first.show(last)["state"] == "running")
    children = descendants(both.process.pid)
    assert both.stop() == 0
    assert first.show(last)["judgement"]["verdict"] == "RAN"
    assert eventually(lambda: not any(is_alive(pid) or cgroups_of(pid) for pid in children))
    assert set(re.findall(r'"level": "(\w+)"', both.log + first.log)) == {"info"}


def test_nothing_is_lost_when_a_worker_the_broker_or_the_database_dies(cluster, postgres):
    killed, _, server = cluster.worker(), cluster.worker(), cluster.server()
    submissions = []

    def submit(count):
        for _ in range(count):
            submissions.append(server.submit(f"sleep 0.3; echo {len(submissions)} $RANDOM"))

    submit(12)
    assert eventually(lambda: killed.events("judged"))
    children = descendants(killed.process.pid)
    killed.kill()
    assert eventually(lambda: not any(map(is_alive, children)))
    cluster.redis.kill()
    assert server.get("/healthz").status_code == 503
    submit(4)
    time.sleep(1)  # A job ends meanwhile.
    cluster.redis.start()
    assert eventually(lambda: server.show(submissions[-3])["state"] != "queued")
    postgres.kill()
    try:
        assert "database" in server.submit("", status=503)["error"]
    finally:
        postgres.start()
    results = list(map(server.result, submissions))
    assert [int(each["tests"][0]["stdout"].split()[0]) for each in results] == list(range(16))
    assert server.judge("")["verdict"] == "RAN"
    assert list(map(server.result, submissions)) == results


def test_a_job_that_keeps_killing_workers_is_je(cluster):
    worker, server = cluster.worker(), cluster.server()
    word = f"50.{uuid.uuid4().int % 10**9}"
    submission = server.submit(f"sleep {word}", limits={"cpu_time": 60})
    for _ in range(MAX_TRIES):
        assert eventually(lambda: processes_with(word))
        os.kill(descendants(worker.process.pid)[0], signal.SIGKILL)
        assert eventually(lambda: not processes_with(word))
    judgement = server.result(submission)
    assert (judgement["verdict"], "workers died" in judgement["message"]) == ("JE", True)
    assert server.judge("")["verdict"] == "RAN"


def test_a_submission_does_not_wait_for_a_worker_for_ever(cluster):
    worker, server = cluster.worker(), cluster.server("--worker-wait", "1s")
    worker.kill()
    assert "no worker has bash" in server.result(server.submit(""))["message"]


def test_messages_are_json_and_a_pickle_is_not_opened(cluster, tmp_path):
    class Opens:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "opened"),)

    server, client = cluster.server(), redis.Redis.from_url(cluster.redis.url)
    submission = server.submit("")
    [queue] = client.keys("judgebox.*.bash")
    message = json.loads(client.lindex(queue, 0))
    assert json.loads(b64decode(message["body"]))[0] == [submission["id"]]
    message["body"] = b64encode(pickle.dumps(Opens())).decode()
    message |= {"content-type": "application/x-python-serialize", "content-encoding": "binary"}
    client.rpush(queue, json.dumps(message))
    cluster.worker()
    assert server.result(submission)["verdict"] == "RAN"
    assert not (tmp_path / "opened").exists()


def test_a_broker_or_a_database_that_is_down_is_named_without_its_password(cli):
    place = f"u:hunter2@127.0.0.1:{free_port()}/0"
    broker, database = ("--broker", f"redis://{place}"), ("--database", f"postgresql://{place}")
    for command in (("worker", "--language", "bash"), ("serve", "--port", 0)):
        for options in (broker, broker + database):
            done = cli(*command, *options)
            assert (done.returncode, done.stderr.count("\n")) == (3, 1), done.stderr
            assert (options[-2] in done.stderr, "hunter2" in done.stderr) == (True, False)
