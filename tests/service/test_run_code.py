"""`/run_code`, by SandboxFusion's own client and as verl calls it."""

import asyncio

import pytest
import sandbox_fusion
from sandbox_fusion import RunCodeRequest


@pytest.fixture
def run(server):
    def call(code, language="python", **more):
        request = RunCodeRequest(code=code, language=language, **more)
        return sandbox_fusion.run_code(request, endpoint=server.url, max_attempts=1)

    return call


def post(server, code, **more):
    reply = server.post(
        "/run_code", json={"code": code, "language": "python", "stdin": None} | more
    )
    assert reply.status_code == 200
    return reply.json()


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("print(input())", ("Success", "Finished", 0, "hi\n")),
        ("print(1); exit(3)", ("Failed", "Finished", 3, "1\n")),
        ("def", ("Failed", "Finished", 1, "")),
        ("import os; os.abort()", ("Failed", "Finished", -6, "")),
        ("while 1: pass", ("Failed", "TimeLimitExceeded", None, "")),
        ("import time; time.sleep(9)", ("Failed", "TimeLimitExceeded", None, "")),
        (r"import os; os.write(1, b'\xff')", ("Success", "Finished", 0, "\ufffd")),
    ],
)
def test_each_way_that_a_run_can_end(run, code, expected):
    reply = run(code, stdin="hi", run_timeout=0.5)
    ran = reply.run_result
    assert (reply.status, ran.status, ran.return_code, ran.stdout) == expected
    assert reply.compile_result is None


def test_compiling(run):
    good, bad = run("int main() {}", "cpp"), run("int main( {", "cpp")
    assert (good.status, good.compile_result.return_code) == ("Success", 0)
    assert (bad.status, bad.compile_result.return_code, bad.run_result) == ("Failed", 1, None)
    assert "error" in bad.compile_result.stderr
    slow = run('#include <regex>\nint main() { std::regex x("a"); }', "cpp", compile_timeout=0.5)
    assert (slow.status, slow.compile_result.status) == ("Failed", "TimeLimitExceeded")


def test_files_go_in_and_come_out(run):
    code = "import lib; open('[o].txt', 'w').write(open('d/in').read() + lib.x)"
    files = {"./d/in": "aGk=", "lib.py": "eD0nISc=", "broken.py": "ZGVm", "none": None}
    assert run(code, files=files, fetch_files=["./[o].txt", "absent"]).files == {
        "./[o].txt": "aGkh"
    }


def test_memory(server):
    hog = "x = b'x' * (100 << 20)"
    assert post(server, hog, memory_limit_MB=-1)["status"] == "Success"
    reply = post(server, hog, memory_limit_MB=64)
    assert (reply["status"], reply["run_result"]["status"]) == ("Failed", "Finished")
    assert reply["run_result"]["return_code"] != 0
    assert "memory limit of 64 MiB" in reply["message"]


@pytest.mark.parametrize(
    "more",
    [
        {"language": "lean"},
        {"files": {"a": "!"}},
        {"files": {"../a": ""}},
        {"files": {"/a": ""}},
        {"fetch_files": ["/a"]},
    ],
    ids=str,
)
def test_what_cannot_be_run_is_a_sandbox_error(server, more):
    reply = post(server, "", **more)
    assert (reply["status"], reply["run_result"]) == ("SandboxError", None)


def test_many_at_once_each_get_their_own_answer(server):
    async def all_of_them():
        requests = (RunCodeRequest(code=f"print({n})", language="python") for n in range(128))
        return await asyncio.gather(
            *(sandbox_fusion.run_code_async(x, server.url, 1) for x in requests)
        )

    assert [int(x.run_result.stdout) for x in asyncio.run(all_of_them())] == list(range(128))
    assert server.get("/v1/ping").json() == "pong"
