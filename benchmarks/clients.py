"""HTTP clients that leave the cores to the server, and the tests' way of starting servers."""

import json
import socket
import sys
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

sys.path.append(str(Path(__file__).parent.parent))
from tests.support.servers import API, Daemon, Postgres, Redis, Server, Worker, free_port

__all__ = ["API", "Client", "Daemon", "Postgres", "Redis", "Server", "Worker", "free_port"]


class Client:
    """One connection, for JSON."""

    def __init__(self, port: int) -> None:
        self._socket = socket.create_connection(("127.0.0.1", port))
        self._replies = self._socket.makefile("rb")

    def call(self, path: str, body: object = None) -> Any:
        data = b"" if body is None else json.dumps(body).encode()
        head = f"{'POST' if data else 'GET'} {path} HTTP/1.1\r\nHost: localhost\r\n"
        head += f"Content-Type: application/json\r\nContent-Length: {len(data)}\r\n\r\n"
        self._socket.sendall(head.encode() + data)
        status, size = self._replies.readline(), 0
        while line := self._replies.readline().strip():
            if line.lower().startswith(b"content-length:"):
                size = int(line[15:])
        reply = self._replies.read(size)
        if not status.startswith(b"HTTP/1.1 2"):
            raise ConnectionError(status + reply)
        return json.loads(reply)


def crowd(
    port: int, clients: int, items: Iterable[int], ask: Callable[[Client, int], Any]
) -> list[Any]:
    """Have some clients share the items, and return the answers in order."""

    def one() -> list[tuple[int, Any]]:
        client = Client(port)
        return [(item, ask(client, item)) for item in rest]

    rest = iter(items)
    with ThreadPoolExecutor(clients) as pool:
        shares = [pool.submit(one) for _ in range(clients)]
    return [answer for _, answer in sorted(pair for share in shares for pair in share.result())]


def burst(port: int, count: int) -> list[str]:
    """Hand in programs that each print their own number, and return their ids."""

    def submit(client: Client, number: int) -> str:
        return client.call(API, {"source": f"print({number})", "language": "python", "warm": True})[
            "id"
        ]

    return crowd(port, 16, range(count), submit)


def count_right(port: int, ids: list[str]) -> int:
    """Wait for the results of a burst."""

    def is_right(client: Client, number: int) -> bool:
        judgement = client.call(f"{API}/{ids[number]}?wait=true")["judgement"]
        return judgement["verdict"] == "RAN" and judgement["tests"][0]["stdout"] == f"{number}\n"

    return sum(crowd(port, 4, reversed(range(len(ids))), is_right))
