"""10 minutes of 128 clients on `judgebox serve`, with 5% of the programs hanging or hogging."""

import itertools
import tempfile
import time
from statistics import quantiles

from clients import API, Client, Server, crowd
from common import begin, row
from holdings import holdings

LIMITS = {"cpu_time": 0.5, "wall_time": 1, "memory": "128MiB", "output": "1MiB"}
TROUBLE = (
    ("import time; time.sleep(60)", "TLE"),
    ("while True: pass", "TLE"),
    ("x = [b'x' * (n + 10**6) for n in range(500)]", "MLE"),
    ("while True: print('x' * 999)", "OLE"),
)


def ask(client: Client, number: int) -> tuple[bool, float]:
    """Return whether the verdict is right, and how long it took. One in three is not waited for."""
    source, verdict = (
        (f"print(int(input()) + {number})", "AC") if number % 20 else TROUBLE[number // 20 % 4]
    )
    tests = [{"input": "1", "answer": str(number + 1)}]
    body = {"source": source, "language": "python", "tests": tests, "limits": LIMITS, "warm": True}
    start, reply = time.monotonic(), client.call(f"{API}?wait={number % 3 > 0}", body)
    judgement = reply["judgement"] or client.call(f"{API}/{reply['id']}?wait=true")["judgement"]
    return judgement["verdict"] == verdict, time.monotonic() - start


if __name__ == "__main__":
    parts, length, clients = (1, 0.5, 4) if begin(__doc__) else (5, 120, 128)
    with tempfile.TemporaryDirectory() as data, Server(data) as server:
        numbers = itertools.count()
        for part in range(1, parts + 1):
            end = time.monotonic() + length
            some = iter(lambda: next(numbers) if time.monotonic() < end else None, None)  # noqa: B023
            rights, times = zip(*crowd(server.port, clients, some, ask), strict=True)
            wrong, cuts = rights.count(False), quantiles(times, n=100)
            row(
                f"wrong verdicts in part {part}",
                f"{wrong} of {len(rights)}",
                None,
                "none",
                not wrong,
            )
            held = dict(holdings(server.process.pid))
            print(f"  median {cuts[49]:.2f} s, 99% {cuts[98]:.2f} s, {held}")
