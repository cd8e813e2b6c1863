"""Redis, PostgreSQL and two one-core workers: kills, the cost of a job, and a HumanEval batch.

The batch needs HUMANEVAL, as batch.py does.
"""

import contextlib
import gzip
import json
import os
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from statistics import median

from batch import Bench
from clients import Postgres, Redis, Server, Worker, burst, count_right
from common import begin, row
from holdings import cpu_time


def await_backlog(server: Server, most: int) -> int:
    while (health := server.get("/healthz").json()).get("queued", most + 1) + health.get(
        "running", 0
    ) > most:
        time.sleep(0.5)
    return health["queued"]


def costs(server: Server, parts: dict[str, list], count: int) -> None:
    """The workers' figure has their sandboxes and the runs."""

    def used() -> list[float]:
        return [sum(cpu_time(each.process.pid) for each in daemons) for daemons in parts.values()]

    count_right(server.port, burst(server.port, count // 10))
    before, start = used(), time.monotonic()
    ids = burst(server.port, count)
    await_backlog(server, 0)
    assert count_right(server.port, ids) == count
    row("submissions handed in, judged and fetched", f"{count / (time.monotonic() - start):.0f}/s")
    for name, first, last in zip(parts, before, used(), strict=True):
        row(f"CPU time of a job in the {name}", f"{(last - first) / count * 1e3:.2f} ms")


def batch(folder: Path, problems: str, url: str) -> None:
    bench = Bench(folder, problems)
    with gzip.open(problems) as file:
        bench.save([(x["task_id"], x["canonical_solution"]) for x in map(json.loads, file)] * 20)
    rates: dict[str, list[float]] = {"--jobs=2": [], f"--broker={url}": []}
    for _ in range(3):
        for option, found in rates.items():
            took = bench.ours(option)[0]
            assert set(bench.verdicts()) == {"AC"}
            found.append(len(bench.verdicts()) / took)
    local, spread = map(median, rates.values())
    row("a local batch", f"{local:.0f}/s")
    row(
        "over two workers",
        f"{spread:.0f}/s",
        spread / local,
        "at least 0.8x",
        spread >= 0.8 * local,
    )


def kills(server: Server, worker: Worker, redis: Redis, count: int) -> None:
    ids = burst(server.port, count)
    at_first = await_backlog(server, count)
    worker.kill()
    at_second = await_backlog(server, at_first // 2)
    redis.kill()
    time.sleep(1)
    redis.start()
    right = count_right(server.port, ids)
    row(
        f"right; kills with {at_first} and {at_second} queued",
        f"{right} of {count}",
        None,
        "all",
        right == count,
    )


if __name__ == "__main__":
    quick = begin(__doc__)
    if not (Redis.program() and Postgres.program()):
        sys.exit(row("it needs redis-server and PostgreSQL", "missing"))
    with contextlib.ExitStack() as stack:
        enter, count = stack.enter_context, 10 if quick else 2000
        folder, redis, postgres = (
            Path(enter(tempfile.TemporaryDirectory())),
            enter(Redis()),
            enter(Postgres()),
        )
        places = ("--broker", redis.url, "--database", postgres.new_database())
        workers = [
            enter(
                Worker(
                    "--data",
                    folder / str(core),
                    *places,
                    preexec_fn=partial(os.sched_setaffinity, 0, [core]),
                )
            )
            for core in sorted(os.sched_getaffinity(0))[:2]
        ]
        server = enter(Server(folder / "data", *places))
        costs(
            server,
            {"API": [server], "broker": [redis], "database": [postgres], "workers": workers},
            count,
        )
        if not quick and (path := os.environ.get("HUMANEVAL")):
            batch(folder, path, redis.url)
        kills(server, workers[0], redis, count)
