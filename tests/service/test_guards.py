"""The server's access control and size limits."""

import base64
import io
import socket
import venv
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.packages import NEW, data, zipped
from tests.support.servers import API, Server
from tests.support.traces import eventually

BODY = {"source": "", "language": "bash"}
RUN = {"code": "", "language": "bash"}


@pytest.fixture(scope="module")
def strict(tmp_path_factory):
    caps = ("--max-body", "1MiB", "--max-batch", 2, "--max-queue", 3, "--jobs", 1, "--drain", 0)
    max_limits = ("--max-cpu-time", 20, "--max-memory", "64MiB")
    with Server(tmp_path_factory.mktemp("data"), *caps, *max_limits) as server:
        yield server


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
        ({"Host": "other.example", "Origin": "http://other.example"}, 403),
        ({"Host": "127.0.0.1.other.example"}, 403),
        ({"Content-Type": "text/plain"}, 415),
        ({"Host": "localhost:1", "Origin": "http://localhost:1"}, 201),
        ({"Host": "[::1]:1"}, 201),
    ],
    ids=str,
)
def test_other_sites_pages_are_refused(server, headers, status):
    assert server.post(API, json=BODY, headers=headers).status_code == status


def test_a_token_is_needed_for_all_but_the_page_and_the_health_checks(serve):
    server = serve("--token", "secret")
    for path, methods in server.get("/openapi.json").json()["paths"].items():
        for method in methods:
            reply = server.request(method, path, headers={"X-Auth-Token": "secre"})
            assert reply.status_code == (200 if path in ("/healthz", "/v1/ping") else 401), path
    for way in (
        {"headers": {"Authorization": "Bearer secret", "Host": "judge.example"}},
        {"headers": {"X-Auth-Token": "secret"}},
        {"params": {"X-Auth-Token": "secret"}},
        {"auth": ("anyone", "secret")},
    ):
        assert server.post("/run_code", json=RUN, **way).json()["status"] == "Success"
    assert "secret" not in server.log


@pytest.mark.parametrize(
    ("options", "status", "cause"),
    [
        # No interface has this address, so nothing could listen on it even without the guard.
        (("--host", "192.0.2.1"), 2, "--token"),
        (("--token", ""), 2, "token"),
        (("--port", "70000"), 2, "--port"),
        (("--max-memory", "5"), 2, "unit"),
        (("--data", "/dev/null/x"), 2, "--data"),
        (("--database", "mysql://x"), 2, "--database"),
        (("--database", "sqlite:////dev/null/x"), 3, "--database"),
        (("--problems", "/dev/null/x"), 2, "/dev/null/x"),
        (("--preload", "no_such_module"), 2, "no_such_module"),
        (("--broker", "amqp://x"), 2, "redis://"),
    ],
    ids=str,
)
def test_a_bad_option_gets_one_line(cli, options, status, cause):
    done = cli("serve", "--port", 0, *options)
    assert (done.returncode, done.stderr.count("\n")) == (status, 1), done.stderr
    assert cause in done.stderr


def test_a_port_in_use_is_named(cli, server):
    assert "already in use" in cli("serve", env={"JUDGEBOX_PORT": str(server.port)}).stderr


def test_no_caller_gets_more_than_the_operators_limits(strict, tmp_path):
    assert "--max-memory" in strict.submit("", limits={"memory": "65MiB"}, status=422)["error"]
    assert strict.judge("")["limits"]["memory"] == 64 << 20
    hog = {"code": "x = b'x' * (100 << 20)", "language": "python", "memory_limit_MB": 1024}
    reply = strict.post("/run_code", json=hog).json()
    assert (reply["status"], "lowered memory to 64 MiB" in reply["message"]) == ("Failed", True)
    package = zipped(
        tmp_path / "p.zip", {"problem.yaml": "limits: {memory: 65}", **data(secret=[1])}
    )
    assert "--max-memory" in strict.put("/api/v1/problems/p", content=package.read_bytes()).text


def test_a_package_cannot_give_its_checker_more(strict, tmp_path):
    files = {
        "problem.yaml": NEW + "limits: {memory: 64, validation_memory: 9000}",
        **data(secret=[1]),
    }
    files["output_validator/v.py"] = "x = b'x' * (2100 << 20); exit(42)"
    strict.put("/api/v1/problems/q", content=zipped(tmp_path / "p.zip", files).read_bytes())
    assert "memory limit of 2 GiB" in strict.judge("", problem="q")["message"]


def test_a_run_reaches_neither_the_server_nor_a_path_of_the_hosts(server):
    script = f"echo >/dev/tcp/127.0.0.1/{server.port} || cat {server.data}/judgebox.db"
    assert server.judge(script)["verdict"] == "RE"
    server.submit("", problem=str(server.data), status=404)
    for name in ("../a", str(server.data / "a")):
        assert "work folder" in server.submit("", files={name: ""}, status=422)["error"]
    assert (server.data / "judgebox.db").stat().st_mode & 0o077 == 0


def test_a_large_body_is_refused_before_it_is_sent(strict):
    with socket.create_connection(("127.0.0.1", strict.port), timeout=20) as connection:
        connection.sendall(
            b"POST /run_code HTTP/1.1\r\nHost: localhost\r\nContent-Length: 1048577\r\n\r\n"
        )
        assert connection.recv(12) == b"HTTP/1.1 413"
    reply = strict.post(API, content=(b" " * 2**16 for _ in range(17)))
    assert (reply.status_code, "--max-body" in reply.text) == (413, True)


def test_headers_that_never_end_are_refused(strict):
    with socket.create_connection(("127.0.0.1", strict.port), timeout=20) as connection:
        connection.sendall(b"GET / HTTP/1.1\r\nX: ".ljust(2**18 + 1, b"x"))
        assert connection.recv(12) == b"HTTP/1.1 400"


def test_the_open_requests_bodies_are_capped_together(strict):
    head = b"POST /run_code HTTP/1.1\r\nHost: localhost\r\nContent-Length: 1048576\r\n\r\n"
    connections = [socket.create_connection(("127.0.0.1", strict.port)) for _ in range(16)]
    for connection in connections:
        connection.sendall(head + b" " * (2**20 - 1))
    assert eventually(
        lambda: "too many large" in strict.post(API, json=BODY | {"x": "x" * 99}).text, 10
    )
    for connection in connections:
        connection.close()
    assert eventually(lambda: strict.post("/run_code", json=RUN).status_code == 200)


@pytest.mark.parametrize(
    "body",
    [b"{", b"[" * 10**5, b"\xff", b"[]", b"null", b"", b'{"a": "\\ud800"}'],
    ids=lambda x: str(x[:4]),
)
@pytest.mark.parametrize("path", [API, "/submissions", "/submissions/batch", "/run_code"])
def test_a_body_that_is_no_json_object_is_refused(server, path, body):
    reply = server.post(path, content=body, headers={"Content-Type": "application/json"})
    assert (reply.status_code in (400, 422), list(reply.json())) == (True, ["error"])


def test_the_batch_and_the_queue_are_capped(strict):
    item = {"language_id": 46, "source_code": ":"}
    assert strict.post("/submissions/batch", json={"submissions": [item] * 3}).status_code == 400
    held = [strict.submit("sleep 40", limits={"cpu_time": 20}) for _ in range(3)]
    assert "--max-queue" in strict.submit("", status=503)["error"]
    assert strict.post("/submissions", json=item).status_code == 503
    assert strict.post("/run_code", json=RUN).status_code == 504
    for each in held:
        strict.post(f"{API}/{each['id']}/cancel")
    assert strict.judge("")["verdict"] == "RAN"


def test_a_batch_of_large_results_is_not_fetched_at_once(strict):
    item = {"language_id": 46, "source_code": "head -c 2M /dev/zero"}
    token = strict.post("/submissions?wait=true&fields=token", json=item).json()["token"]
    assert strict.get(f"/submissions/batch?tokens={token}").status_code == 200
    assert strict.get(f"/submissions/batch?tokens={token},{token}").status_code == 413


def test_what_zips_unpack_to_counts_among_the_open_bodies(serve):
    server, archive = serve("--max-body", "1MiB"), io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as file:
        file.writestr("zeros", bytes(50 << 20))
    item = {"language_id": 46, "source_code": "sleep 3"}
    item["additional_files"] = base64.b64encode(archive.getvalue()).decode()
    with ThreadPoolExecutor(3) as pool:
        replies = pool.map(lambda _: server.post("/submissions?wait=true", json=item), range(3))
    assert sorted(reply.status_code for reply in replies) == [201, 201, 503]


def test_a_compile_script_is_held_to_the_operators_limits(strict, tmp_path):
    archive = zipped(
        tmp_path / "z.zip", {"run": "", "compile": "head -c 99M /dev/zero | tail -c 99M >/dev/null"}
    )
    item = {"language_id": 89, "additional_files": base64.b64encode(archive.read_bytes()).decode()}
    assert "limit of 64 MiB" in strict.post("/submissions?wait=true", json=item).json()["message"]


def test_the_data_is_hidden_even_inside_a_toolchain(tmp_path):
    venv.create(tmp_path, symlinks=True)
    [packages] = tmp_path.glob("lib/*/site-packages")
    (packages / "data").mkdir()
    with Server(packages / "data", "--toolchain", f"python={tmp_path}/bin/python") as server:
        files = [packages / "data" / name for name in ("seen", "judgebox.db", "problems/a.zip")]
        for file in files[::2]:
            file.write_text("text")
        sources = (f"assert open({str(file)!r}, 'rb').read()" for file in files)
        for file in files:
            file.chmod(0o644)
        files[2].parent.chmod(0o755)
        assert [server.judge(source, "python")["verdict"] for source in sources] == [
            "RAN",
            "RE",
            "RE",
        ]
