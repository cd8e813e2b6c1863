"""Writes `released/` with the installed judgebox, which must be the release. See README.md."""

import base64
import contextlib
import io
import json
import pickle
import shutil
import socket
import sqlite3
import tempfile
import threading
import zipfile
from pathlib import Path

import httpx

import judgebox
from tests.compatibility import interface
from tests.compatibility.interface import BATCHES, RELEASED
from tests.support.packages import RIGHT, WRONG, data, right_below, write
from tests.support.servers import API, Redis, Server, Worker
from tests.support.traces import eventually

COMMANDS = [
    *["", "judge", "verify", "batch", "serve", "worker", "run", "budget", "languages", "doctor"],
    *["delegate", "image", "image render", "image build", "image run"],
]
PACKAGE = data(sample=[9], secret_a=[1, 2], secret_b=[3, 4]) | {
    "problem.yaml": "problem_format_version: 2025-09\ntype: scoring\nname: Twice\n"
    "limits: {time_limit: 2, memory: 128}\n",
    "data/secret/a/test_group.yaml": "max_score: 30\n",
    "data/secret/b/test_group.yaml": "max_score: 70\n",
    "submissions/accepted/right.sh": RIGHT,
}
TWICE = [{"input": "21\n", "answer": "42\n", "name": "first"}, {"input": "2\n", "answer": "4\n"}]
BASH, C, PYTHON, MULTI_FILE = 46, 50, 71, 89


def save(name, value):
    (RELEASED / name).write_text(json.dumps(value, indent=1) + "\n")


def lines(*records):
    return "".join(json.dumps(each) + "\n" for each in records)


def zipped(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return buffer.getvalue()


def encoded(content):
    return base64.b64encode(content).decode()


def record_batches():
    thirds = [{"input": "1\n", "answer": "0.333\n"}, {"input": "3\n", "answer": "1\n"}]
    add = {
        "task_id": "add",
        "prompt": "def add(a, b):\n",
        "entry_point": "add",
        "test": "def check(f):\n    assert f(1, 2) == 3\n",
    }
    samples = [
        {"task_id": "add", "completion": "    return a + b\n"},
        {"task_id": "third", "solution": "print(0)"},
        {"task_id": "third", "solution": "print(int(input()) / 3)"},
        {"task_id": "third", "solution": "echo 1", "language": "bash"},
        {"task_id": "add", "completion": "    return a - b\n"},
    ]
    near = (
        'read answer <"$2"; read given\n'
        "((given >= answer - 1 && given <= answer + 1)) && exit 42\nexit 43\n"
    )
    uses = [f". ./lib.sh; read n; echo $(($(twice $n) + {off}))" for off in (0, 5, 1, 2)]
    inputs = {
        "records": {
            "problems.jsonl": lines(add, {"task_id": "third", "tests": thirds}),
            "samples.jsonl": lines(*samples),
        },
        "class": {f"package/{name}": text for name, text in PACKAGE.items()}
        | {
            "students/ada.sh": RIGHT,
            "students/ben.sh": WRONG,
            "students/cy/main.sh": right_below(3),
            "students/di.sh": RIGHT,
        },
        "checker": {
            "tests/1.in": "21\n",
            "tests/1.ans": "42\n",
            "near.sh": near,
            "lib.sh": "twice() { echo $((2 * $1)); }\n",
            "samples.jsonl": lines(*({"solution": each, "language": "bash"} for each in uses)),
        },
    }
    for name, arguments in BATCHES.items():
        folder = write(RELEASED / "batches" / name, inputs[name])
        done = interface.command("batch", *arguments.split(), cwd=folder)
        assert done.returncode == 0, done.stderr
        [out] = folder.glob("out.*[lv]")
        whole = Path(shutil.copy(out, out.with_stem("whole"))).read_bytes().splitlines(True)
        kept = 2 + (out.suffix == ".csv")
        out.write_bytes(b"".join(whole[:kept]) + whole[kept][:9])


def record_results():
    source = judgebox.Source(f"echo note >&2; {right_below(3)}", "bash")
    judgement = judgebox.judge(source, RELEASED / "batches/class/package", all=True)
    run = judgebox.run(["sh", "-c", "echo out; echo err >&2; echo kept >f; exit 3"], collect=["f"])
    (RELEASED / "results.pickle").write_bytes(pickle.dumps((judgement, run)))
    save("results.json", {"judgement": judgement.to_dict(), "run": run.to_dict()})


def native(source, language="bash", **fields):
    return API, {"source": source, "language": language, **fields}


def judge0(source, language_id=BASH, **fields):
    return "/submissions", {"source_code": source, "language_id": language_id, **fields}


FINISHED = {
    "native": native(f"echo note >&2; {right_below(3)}", tests=TWICE, all=True),
    "native-compile-error": native("int main( {", "c"),
    "native-problem": native(right_below(3), problem="twice"),
    "judge0": judge0(RIGHT, stdin="21\n", expected_output="42\n", cpu_time_limit=2),
    "judge0-crash": judge0("echo oops >&2; exit 3"),
    "run_code": ("/run_code", {"code": "print(42)", "language": "python"}),
}
LIMITS = {"cpu_time": 2, "wall_time": 20, "memory": "128MiB", "output": "1MiB", "disk": "2MiB"}
QUEUED = {
    "native-limits": native(RIGHT, tests=TWICE, limits=LIMITS | {"processes": 30, "cores": 1}),
    "native-all": native(right_below(3), tests=TWICE, all=True),
    "native-tolerance": native("echo 0.333", tests=[{"answer": "0.33"}], tolerance=0.01),
    "native-files-entry": native(
        "WORD = 'imported'",
        "python",
        files={"start.py": "import main\nprint(main.WORD, open('d.txt').read())", "d.txt": "data"},
        entry="start.py",
        tests=[{"answer": "imported data"}],
    ),
    "native-warm-preload": native(
        "import sys\nprint('wave' in sys.modules)", "python", warm=True, tests=[{"answer": "True"}]
    ),
    "native-code": native(
        "def f(): return 1",
        "python",
        tests=[{"code": "assert f() == 1"}, {"code": "assert f() == 2"}],
    ),
    "native-problem": native(right_below(3), problem="twice"),
    "native-replaced-problem": native("echo old", problem="replaced"),
    "judge0-options-arguments": judge0(
        '#include <stdio.h>\nint main(int n, char **v) { printf("%d %s\\n", N, v[1]); }',
        C,
        compiler_options="-DN=7",
        command_line_arguments="'a b'",
        expected_output="7 a b\n",
    ),
    "judge0-runs-stderr-files": judge0(
        "cat d.txt >&2",
        additional_files=encoded(zipped({"d.txt": "data\n"})),
        redirect_stderr_to_stdout=True,
        number_of_runs=2,
        expected_output="data\n",
    ),
    "judge0-by-lines": judge0("echo 1; echo 2", expected_output="1 2\n"),
    "judge0-syntax-error": judge0("def", PYTHON),
    "judge0-multi-file": judge0(
        None,
        MULTI_FILE,
        additional_files=encoded(
            zipped(
                {
                    "compile": "gcc -o built a.c",
                    "run": "./built",
                    "a.c": '#include <stdio.h>\nint main(void) { puts("built"); }',
                }
            )
        ),
        expected_output="built\n",
    ),
    "run_code": (
        "/run_code",
        {
            "code": "open('made', 'w').write('x'); print(input(), open('d.txt').read())",
            "language": "python",
            "stdin": "given",
            "files": {"d.txt": encoded(b"data")},
            "fetch_files": ["made"],
            "compile_timeout": 7,
            "run_timeout": 100,
        },
    ),
}


def record_service(scratch):
    folder, record = RELEASED / "service", {}

    def query(text):
        with contextlib.closing(sqlite3.connect(folder / "judgebox.db")) as database:
            return database.execute(text).fetchall()

    def send(path, body, **headers):
        """`/run_code` tells no token and waits for its result, so look the token up."""

        def post():
            with contextlib.suppress(httpx.TransportError):
                server.post(path, json=body, headers=headers).raise_for_status()

        before = set(query(tokens := "SELECT token, dialect FROM submissions"))
        threading.Thread(target=post, daemon=True).start()
        [(token, dialect)] = eventually(lambda: set(query(tokens)) - before, 20)
        return {"token": token, "dialect": dialect}

    def with_answers(server, submissions):
        return {
            name: each | {"answers": interface.answers_about(server, **each)}
            for name, each in submissions.items()
        }

    def put(name, files):
        server.put(f"/api/v1/problems/{name}", content=zipped(files)).raise_for_status()

    # Nothing answers on `listener`. It only keeps the callback's port from other programs.
    with Redis() as redis, socket.create_server(("127.0.0.1", 0)) as listener:
        host = f"127.0.0.1:{listener.getsockname()[1]}"
        options = ["--preload", "wave", "--max-cpu-time", "30", "--callback-host", host]
        with Server(folder, "--broker", redis.url, *options) as server:
            with Worker("--broker", redis.url, "--data", folder):
                put("twice", PACKAGE)
                put("replaced", {"1.in": "", "1.ans": "old\n"})
                eventually(lambda: server.get("/languages").json())
                finished = {name: send(*request) for name, request in FINISHED.items()}
                path, body = native(RIGHT, tests=TWICE, limits={"cpu_time": 1})
                record["idempotent_request"] = body
                finished["idempotent"] = send(path, body, **{"Idempotency-Key": "once"})
                with_answers(server, finished)
            finished["cancelled"] = send(*native(RIGHT))
            server.post(f"{API}/{finished['cancelled']['token']}/cancel")
            record["finished"] = with_answers(server, finished)
            record["callback_host"] = host
            called = judge0("echo called", callback_url=f"http://{host}/done")
            requests = QUEUED | {"judge0-callback": called}
            queued = {name: send(*request) for name, request in requests.items()}
            put("replaced", {"1.in": "", "1.ans": "new\n"})
            record["problems"] = server.get("/api/v1/problems").json()
            server.kill()
    query("PRAGMA wal_checkpoint(TRUNCATE)")
    assert query("SELECT count(*) FROM submissions WHERE state = 'queued'") == [(len(queued),)]
    with Server(shutil.copytree(folder, scratch / "service")) as copy:
        save("service.json", record | {"queued": with_answers(copy, queued)})
        return interface.routes_of(copy)


def judge_options():
    """The release lists its options when it is given an unknown one."""
    try:
        judgebox.judge("", [], unknown=True)
    except TypeError as error:
        return str(error).partition("the options are ")[2].split(", ")


def main():
    shutil.rmtree(RELEASED, ignore_errors=True)
    write(RELEASED, {".gitattributes": "* -text\n"})
    record_batches()
    record_results()
    with tempfile.TemporaryDirectory() as scratch:
        snapshot = {
            "names": {name: interface.public_name(name) for name in judgebox.__all__},
            "judge_options": judge_options(),
            "json_keys": interface.json_keys(Path(scratch)),
            "commands": {words: interface.help_of(words) for words in COMMANDS},
            "routes": record_service(Path(scratch)),
        }
    save("interface.json", snapshot)


if __name__ == "__main__":
    main()
