"""Today's server, started on a copy of a data folder that the release wrote."""

import contextlib
import json
import os
import shutil
import sqlite3
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.compatibility.interface import (
    RELEASED,
    answers_about,
    repeatable,
    restricted,
    routes_of,
)
from tests.support.servers import API, Server
from tests.support.traces import eventually

ROUTES = json.loads((RELEASED / "interface.json").read_text())["routes"]
RECORD = json.loads((RELEASED / "service.json").read_text())
A_CENTURY = "36500d"


class Callback(BaseHTTPRequestHandler):
    def do_PUT(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.calls.append((self.path, json.loads(body)))
        self.send_response(200)
        self.end_headers()


@pytest.fixture(scope="module")
def receiver():
    with HTTPServer(("127.0.0.1", 0), Callback) as made:
        made.calls, made.host = [], f"127.0.0.1:{made.server_port}"
        threading.Thread(target=made.serve_forever, daemon=True).start()
        yield made
        made.shutdown()


@pytest.fixture(scope="module")
def server(tmp_path_factory, receiver):
    data = shutil.copytree(RELEASED / "service", tmp_path_factory.mktemp("released") / "data")
    # The one change to the copy: the queued callback goes to the port that this test listens on.
    with contextlib.closing(sqlite3.connect(data / "judgebox.db")) as database, database:
        database.execute(
            "UPDATE bodies SET json = CAST(replace(CAST(json AS TEXT), ?, ?) AS BLOB)",
            (RECORD["callback_host"], receiver.host),
        )
    with Server(data, "--keep", A_CENTURY, "--callback-host", receiver.host) as made:
        yield made


def test_every_route_keeps_its_parameters_and_fields(server):
    now = routes_of(server)
    assert ROUTES.keys() - now.keys() == set()
    for route, fields in ROUTES.items():
        assert set(fields) - set(now[route]) == set(), route
    for page in ("/", "/docs"):
        assert server.get(page).status_code == 200


@pytest.mark.parametrize("name", RECORD["finished"])
def test_a_finished_submission_reads_back_as_the_release_showed_it(server, name):
    then = RECORD["finished"][name]
    now = answers_about(server, then["token"], then["dialect"])
    assert restricted(now, then["answers"]) == then["answers"]


@pytest.mark.parametrize("name", RECORD["queued"])
def test_a_queued_submission_is_judged_as_the_release_judged_it(server, receiver, name):
    queued = RECORD["queued"][name]
    now = answers_about(server, queued["token"], queued["dialect"])
    answers = json.dumps(queued["answers"]).replace(RECORD["callback_host"], receiver.host)
    then = repeatable(json.loads(answers))
    assert restricted(now, then) == then


def test_a_queued_callback_is_made(server, receiver):
    [(path, body)] = eventually(lambda: receiver.calls)
    assert (path, body["token"]) == ("/done", RECORD["queued"]["judge0-callback"]["token"])
    assert body["status"]["id"] == 3


def test_an_idempotency_key_still_finds_its_submission(server):
    reply = server.post(API, json=RECORD["idempotent_request"], headers={"Idempotency-Key": "once"})
    assert reply.status_code == 200, reply.text
    assert reply.json()["id"] == RECORD["finished"]["idempotent"]["token"]


def test_the_stored_problems_are_listed_and_judge(server):
    then = RECORD["problems"]
    assert restricted(server.get("/api/v1/problems").json(), then) == then
    judgement = server.judge("read n; echo $((2 * n))", problem="twice")
    assert (judgement["verdict"], judgement["score"]) == ("AC", 100)
    assert server.judge("echo new", problem="replaced")["verdict"] == "AC"


def test_the_server_takes_its_options_from_variables(tmp_path):
    settings = {
        "DATA": str(tmp_path / "data"),
        "PROBLEMS": str(RELEASED / "batches/class/package"),
        "TOKEN": "caller",
        "ADMIN_TOKEN": "admin",
        "JOBS": "3",
        "MAX_CPU_TIME": "7",
        "MAX_MEMORY": "1GiB",
        "MAX_BATCH": "5",
        "PRELOAD": "wave colorsys",
    }
    env = os.environ | {f"JUDGEBOX_{name}": value for name, value in settings.items()}
    with Server(None, env=env) as server:
        assert server.get("/config_info").status_code == 401
        server.headers.update({"X-Auth-Token": "caller", "X-Auth-User": "admin"})
        assert server.post("/authorize").status_code == 200
        assert server.get("/healthz").json()["slots"] == 3
        assert server.get("/api/v1/problems/package").json()["tests"] == 5
        config = server.get("/config_info").json()
        assert (config["max_cpu_time_limit"], config["max_memory_limit"]) == (7, 2**20)
        assert config["max_submission_batch_size"] == 5
        source = "import sys\nprint({'wave', 'colorsys'} <= set(sys.modules))"
        assert server.judge(source, "python", warm=True)["tests"][0]["stdout"] == "True\n"
    assert (tmp_path / "data/judgebox.db").exists()
