"""go-judge, with its cgroups below ours."""

import contextlib
import os
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import httpx
from clients import Client, Daemon, free_port


class _GoJudge(Daemon):
    def is_ready(self) -> bool:
        return "Starting http server" in self.log


def cgroup_prefix() -> str | None:
    """It takes one path for all of v1's hierarchies, and on v2 it goes to systemd."""
    own = dict(line.split(":")[1:] for line in Path("/proc/self/cgroup").read_text().split())
    if "memory" in own and all(
        Path(own["memory"]).is_relative_to(x) for name, x in own.items() if name
    ):
        return f"{own['memory']}/go-judge-{os.getpid()}".lstrip("/")
    return None


@contextlib.contextmanager
def running(source: str, prefix: str) -> Iterator[Callable[[], None]]:
    """Yield what runs a C program from its file store."""
    tops = [
        new
        for root in Path("/sys/fs/cgroup").iterdir()
        for new in [root / x for x in (prefix, *Path(prefix).parents) if not (root / x).exists()][
            -1:
        ]
    ]
    port = free_port()
    options = ["-http-addr", f"127.0.0.1:{port}", "-cgroup-prefix", prefix, "-release"]
    try:
        with (
            tempfile.TemporaryDirectory() as folder,
            _GoJudge(["go-judge", *options, "-dir", f"{folder}/files"], cwd=folder),
        ):
            subprocess.run(
                ["cc", "-O2", "-xc", "-", "-o", f"{folder}/a"], input=source.encode(), check=True
            )
            upload = {"file": Path(folder, "a").read_bytes()}
            stored = httpx.post(
                f"http://127.0.0.1:{port}/file", files=upload, trust_env=False
            ).json()
            streams = [{"content": ""}, *({"name": x, "max": 4096} for x in ("stdout", "stderr"))]
            limits = {"cpuLimit": 5 * 10**9, "memoryLimit": 512 << 20, "procLimit": 256}
            body = {
                "cmd": [
                    {"args": ["a"], "files": streams, "copyIn": {"a": {"fileId": stored}}, **limits}
                ]
            }
            client = Client(port)

            def run() -> None:
                assert client.call("/run", body)[0]["status"] == "Accepted"

            yield run
    finally:
        for top in tops:
            for path, _, _ in os.walk(top, topdown=False):
                os.rmdir(path)
