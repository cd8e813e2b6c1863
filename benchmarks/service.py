"""`judgebox serve` on loopback: its latency, its rate, and a burst with a kill."""

import contextlib
import shutil
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from statistics import median

import go_judge
from clients import API, Client, Server, burst, count_right, crowd
from common import begin, medians, row, seconds

import judgebox

TRIVIAL = "int main(void) { return 0; }"
HELLO = "print('hello')"


def latency(server: Server, calls: int) -> None:
    client, source = Client(server.port), judgebox.Source(TRIVIAL, "c")

    def library() -> None:
        assert judgebox.judge(source, [judgebox.Case()]).verdict == "RAN"

    def native() -> None:
        reply = client.call(f"{API}?wait=true", {"source": TRIVIAL, "language": "c"})
        assert reply["judgement"]["verdict"] == "RAN"

    def judge0() -> None:
        reply = client.call("/submissions?wait=true", {"source_code": TRIVIAL, "language_id": 50})
        assert reply["status"]["id"] == 3

    def run_code() -> None:
        assert client.call("/run_code", {"code": TRIVIAL, "language": "c"})["status"] == "Success"

    ours = {
        "a waited native request": native,
        "a waited Judge0 request": judge0,
        "/run_code": run_code,
    }
    with contextlib.ExitStack() as stack:
        peers = {}
        if shutil.which("go-judge") and (prefix := go_judge.cgroup_prefix()):
            peers["go-judge's /run"] = stack.enter_context(go_judge.running(TRIVIAL, prefix))
        times = medians({"the library call": library} | ours | peers, 10, calls)
    base = times["the library call"]
    for name, time in times.items():
        target = f"{(time - base) * 1e3:.2f} ms more, at most 3" if name in ours else ""
        row(name, f"{time * 1e3:.2f} ms", time / base, target, time - base <= 0.003)


def rate(server: Server, count: int) -> None:
    """The interpreter is named by its own path, since a shim would slow the bare runs."""
    ask = ["python3", "-c", "import sys; print(sys.executable)"]
    python, failures = subprocess.check_output(ask, text=True).strip(), []

    def bare() -> None:
        with ThreadPoolExecutor(2) as pool:
            commands = [[python, "-c", HELLO]] * count
            assert set(pool.map(subprocess.check_output, commands)) == {b"hello\n"}

    def hello(client: Client, number: int) -> bool:
        reply = client.call("/run_code", {"code": f"{HELLO} # {number}", "language": "python"})
        return reply["status"] == "Success" and reply["run_result"]["stdout"] == "hello\n"

    def served() -> None:
        failures.append(crowd(server.port, 64, range(count), hello).count(False))

    served()
    theirs, ours = map(
        median, zip(*((seconds(bare), seconds(served)) for _ in range(3)), strict=True)
    )
    row("two threads of bare python3", f"{count / theirs:.0f}/s")
    row(
        "/run_code, 64 clients",
        f"{count / ours:.0f}/s",
        theirs / ours,
        "at least 2x",
        theirs >= 2 * ours,
    )
    row("requests that failed", str(sum(failures)), None, "none", not sum(failures))


def kill(server: Server, count: int) -> None:
    ids = burst(server.port, count)
    health = server.get("/healthz").json()
    server.kill()
    server.start()
    right, label = (
        count_right(server.port, ids),
        f"right, with {health['queued']} queued at a kill -9",
    )
    row(label, f"{right} of {count}", None, "all", right == count)


if __name__ == "__main__":
    quick = begin(__doc__)
    with tempfile.TemporaryDirectory() as data, Server(data) as started:
        latency(started, 1 if quick else 100)
        rate(started, 10 if quick else 1000)
        kill(started, 10 if quick else 2000)
