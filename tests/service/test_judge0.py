"""Judge0's routes, by its own SDK and by hand."""

import base64
import http.server
import json
import queue
import threading

import judge0
import pytest
from judge0 import File, Filesystem, LanguageAlias, Status

from tests.support.packages import zipped


@pytest.fixture(scope="module")
def run(server):
    """Always pass the client: without one, the SDK calls a public service."""
    client = judge0.Client(server.url, retry_strategy=judge0.RegularPeriodRetry(0.02))
    return lambda source, language=LanguageAlias.BASH, **more: judge0.run(
        client=client, source_code=source, language=language, **more
    )


def post(server, query="wait=true", status=201, **body):
    reply = server.post(
        f"/submissions/?{query}", json={"language_id": "46", "source_code": ":"} | body
    )
    assert reply.status_code == status, reply.text
    return reply.json()


def encoded(data):
    return base64.b64encode(data).decode()


@pytest.mark.parametrize(
    ("source", "more", "status", "message"),
    [
        ("cat", {"stdin": "é \n\n", "expected_output": "é"}, Status.ACCEPTED, None),
        ("printf 'a \\r\\nb'", {"expected_output": "a\nb\n"}, Status.ACCEPTED, None),
        ("echo 'a  b'", {"expected_output": "a b"}, Status.WRONG_ANSWER, None),
        ("echo ' a'", {"expected_output": "a"}, Status.WRONG_ANSWER, None),
        ("echo a; echo b", {"expected_output": "a b"}, Status.WRONG_ANSWER, None),
        ("echo a", {"expected_output": ""}, Status.WRONG_ANSWER, None),
        ("while :; do :; done", {"cpu_time_limit": 0.2}, Status.TIME_LIMIT_EXCEEDED, "Time limit"),
        ("sleep 9", {"wall_time_limit": 0.2}, Status.TIME_LIMIT_EXCEEDED, "wall clock"),
        ("kill -SEGV $$", {}, Status.RUNTIME_ERROR_SIGSEGV, "signal 11"),
        ("kill -FPE $$", {}, Status.RUNTIME_ERROR_SIGFPE, "signal 8"),
        ("kill -ABRT $$", {}, Status.RUNTIME_ERROR_SIGABRT, "signal 6"),
        ("kill -40 $$", {}, Status.RUNTIME_ERROR_OTHER, "signal 40"),
        ("exit 137", {}, Status.RUNTIME_ERROR_NZEC, "status 137"),
        ("yes", {"max_file_size": 1}, Status.RUNTIME_ERROR_SIGXFSZ, "Output limit"),
        (
            "head -c 99M /dev/zero | tail",
            {"memory_limit": 16000},
            Status.RUNTIME_ERROR_OTHER,
            "Memory limit",
        ),
    ],
)
def test_the_sdk_reads_each_status(run, source, more, status, message):
    result = run(source, **more)
    assert result.status == status
    assert message.encode() in base64.b64decode(result.message) if message else not result.message
    assert result.finished_at >= result.created_at


def test_the_sdk_runs_test_cases_as_a_batch(run):
    cases = [("1", "2"), ("2", "5"), ("x", "")]
    results = run("print(2 * int(input()))", LanguageAlias.PYTHON, test_cases=cases)
    assert [(x.status, x.stdout) for x in results] == [(3, "2\n"), (4, "4\n"), (11, None)]
    assert "ValueError" in results[2].stderr
    assert results[0].memory > 1000


def test_only_a_compiler_gives_a_compilation_error(run):
    failed = run("int main( {", LanguageAlias.C)
    assert (failed.status, failed.time, "error" in failed.compile_output) == (6, None, True)
    failed = run("def", LanguageAlias.PYTHON)
    assert (failed.status, "SyntaxError" in failed.stderr) == (11, True)


def test_options_and_arguments_are_words_that_no_shell_sees(run):
    source = '#include <stdio.h>\nint main(int n, char **w) { printf("%d %s %s", N, w[1], w[2]); }'
    for n in (1, 2):
        more = {
            "compiler_options": f"-DN={n} '-DM={{x}}'",
            "command_line_arguments": "'a b' $(id);",
        }
        assert run(source, LanguageAlias.C, **more).stdout == f"{n} a b (id)"


def test_additional_files_keep_their_paths(run):
    files = Filesystem(
        content=[File(name="d/a.txt", content="hi"), File(name="d/x.c", content="?")]
    )
    source = '#include <stdlib.h>\nint main(void) { return system("cat d/*"); }'
    assert run(source, LanguageAlias.C, additional_files=files).stdout == "hi?"


def test_a_multi_file_program(server, tmp_path):
    def judged(files):
        archive = encoded(zipped(tmp_path / "z.zip", files).read_bytes())
        return post(server, language_id=89, source_code=None, additional_files=archive, stdin="in")

    files = {
        "compile": "gcc a.c -o a\r\n",
        "run": "./a; echo $?; cat",
        "a.c": "int main() {return 7;}",
    }
    assert judged(files)["stdout"] == "7\nin"
    assert judged(files | {"a.c": "?"})["status"]["id"] == 6
    assert judged({"run": ". main.sh", "main.sh": "echo own"})["stdout"] == "own\n"


def test_stderr_can_go_to_stdout_and_a_run_be_repeated(server):
    more = {"redirect_stderr_to_stdout": True, "number_of_runs": 3}
    reply = post(server, source_code="echo 1; echo 2 >&2; echo 3", **more)
    assert (reply["stdout"], reply["stderr"]) == ("1\n2\n3\n", None)
    assert len(server.result({"id": reply["token"]})["tests"]) == 3


@pytest.mark.parametrize(
    ("value", "text"), [(21, "21"), (0, "0"), (1.0, "1.0"), (1e20, "1.0e+20"), (True, "t")]
)
def test_a_number_or_a_boolean_is_text_as_rails_writes_it(server, value, text):
    fields = dict.fromkeys(("stdin", "command_line_arguments"), value)
    assert post(server, source_code='echo "$(cat) $1"', **fields)["stdout"] == f"{text} {text}\n"
    assert post(server, source_code=f"echo {text}", expected_output=value)["status"]["id"] == 3


def test_a_number_is_not_taken_for_base64(server):
    reply = post(server, "base64_encoded=true", 422, source_code=encoded(b"cat"), stdin=1234)
    assert list(reply) == ["stdin"]


def test_parameters_may_be_in_the_body_the_query_or_a_header(server):
    reply = post(server, "", source_code=encoded(b"echo 1"), wait="true", base64_encoded="true")
    assert reply["stdout"] == encoded(b"1\n")
    assert (
        post(server, "wait=true&stdin=query", source_code="cat", stdin="body")["stdout"] == "query"
    )
    assert server.post("/submissions?wait=true&language_id=46&source_code=:").status_code == 201
    many = server.get("/submissions/batch", headers={"tokens": reply["token"]}).json()
    assert many["submissions"][0]["stdout"] == "1\n"


def test_a_multi_file_program_takes_no_source(server):
    assert post(server, status=422, language_id=89) == {"source_code": ["must be blank"]}


def test_a_compiler_that_takes_too_long_says_so(serve, tmp_path):
    archive = zipped(tmp_path / "z.zip", {"compile": "while :; do :; done"}).read_bytes()
    fields = {"language_id": 89, "source_code": None, "additional_files": encoded(archive)}
    reply = post(serve("--max-cpu-time", "0.5"), **fields)
    assert reply["compile_output"] == "Compilation time limit exceeded."


def test_the_shape_of_a_reply(server):
    reply = post(server, cpu_time_limit=None, memory_limit="", unknown=1)
    assert list(reply) == [
        "token",
        "time",
        "memory",
        "stdout",
        "stderr",
        "compile_output",
        "message",
        "status",
    ]
    assert (type(reply["time"]), type(reply["memory"])) == (str, int)
    place = f"/submissions/{reply['token']}"
    assert server.get(place).json() == reply
    assert server.get(f"{place}?fields=language_id,source_code").json() == {
        "language_id": 46,
        "source_code": ":",
    }
    assert server.get(f"{place}?fields=nope").status_code == 400
    many = server.get(f"/submissions/batch?tokens=x,{reply['token']}&fields=status_id").json()
    assert many == {"submissions": [None, {"status_id": 3}]}
    assert server.get(f"/submissions/{server.submit('')['id']}").status_code == 404


def test_output_that_is_not_text_needs_base64(server):
    reply = post(server, source_code=r"printf '\377'")
    place = f"/submissions/{reply['token']}"
    assert "base64_encoded" in reply["error"]
    assert server.get(place).status_code == 400
    assert server.get(f"{place}?base64_encoded=true").json()["stdout"] == "/w=="


@pytest.mark.parametrize(
    "body",
    [
        {"language_id": 999},
        {"language_id": None},
        {"stdin": [1]},
        {"source_code": ""},
        {"cpu_time_limit": 61},
        {"cpu_time_limit": "nan"},
        {"memory_limit": 10**9},
        {"memory_limit": 10},
        {"enable_network": True},
        {"number_of_runs": 21},
        {"compiler_options": "-x"},
        {"command_line_arguments": "'"},
        {"command_line_arguments": "\0"},
        {"additional_files": "AAAA"},
        {"callback_url": "http://127.0.0.1:1/"},
    ],
    ids=str,
)
def test_a_bad_field_is_named(server, body):
    assert list(post(server, status=422, **body)) == list(body)
    good = {"language_id": 46, "source_code": ":"}
    reply = server.post("/submissions/batch", json={"submissions": [good, good | body, 1]})
    assert [list(each) for each in reply.json()] == [["token"], list(body), ["submission"]]


@pytest.mark.parametrize("files", [{"../a": ""}, {"/a": ""}, {str(n): "" for n in range(1001)}])
def test_a_zip_may_not_escape_its_folder_or_exceed_the_limits(server, tmp_path, files):
    archive = encoded(zipped(tmp_path / "z.zip", files).read_bytes())
    assert "the zip" in post(server, status=422, additional_files=archive)["additional_files"][0]


def test_the_informational_routes(server):
    client = judge0.Client(server.url)
    assert client.get_language(71).name.startswith("Python (3.")
    assert [each["id"] for each in client.get_statuses()] == list(Status)
    assert (client.config.max_cpu_time_limit, client.config.enable_callbacks) == (60, False)
    assert server.get("/workers").json()[0]["available"] > 0
    assert "Architecture" in server.get("/system_info").json()


def test_listing_and_deleting_need_their_own_secret(server, serve):
    assert server.get("/submissions", headers={"X-Auth-User": ""}).status_code == 403
    server, admin = serve("--admin-token", "boss"), {"X-Auth-User": "boss"}
    first, second = (post(server)["token"] for _ in range(2))
    page = server.get("/submissions?per_page=1", headers=admin).json()
    assert (page["submissions"][0]["token"], page["meta"]["total_pages"]) == (second, 2)
    assert server.delete(f"/submissions/{first}", headers={"X-Auth-User": "x"}).status_code == 403
    assert server.delete(f"/submissions/{first}", headers=admin).json()["token"] == first
    assert server.get(f"/submissions/{first}").status_code == 404


def test_a_callback_goes_only_to_a_listed_host_and_is_tried_three_times(serve):
    calls = queue.SimpleQueue()

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_PUT(self):
            calls.put((self.path, json.loads(self.rfile.read(int(self.headers["Content-Length"])))))
            self.send_response(200 if self.path == "/good?x=1" else 307)
            self.send_header("Location", "/elsewhere")
            self.end_headers()

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as receiver:
        threading.Thread(target=receiver.serve_forever, daemon=True).start()
        server = serve("--callback-host", host := f"127.0.0.1:{receiver.server_port}")
        for url in (
            f"http://localhost:{receiver.server_port}/",
            f"http://x@{host}/",
            f"ftp://{host}/",
            server.url,
        ):
            assert list(post(server, status=422, callback_url=url)) == ["callback_url"]
        post(server, source_code="echo hi", callback_url=f"http://{host}/good?x=1")
        path, body = calls.get(timeout=30)
        assert (path, body["stdout"], body["status"]["id"]) == ("/good?x=1", encoded(b"hi\n"), 3)
        post(server, "", callback_url=f"http://{host}/bad")
        assert [calls.get(timeout=30)[0] for _ in range(3)] == ["/bad"] * 3
        with pytest.raises(queue.Empty):
            calls.get(timeout=4)
        receiver.shutdown()
