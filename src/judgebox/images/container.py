"""One container of an image that follows the contract, under the caps that the contract lacks."""

import contextlib
import io
import json
import os
import subprocess
import tarfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from judgebox.blobs import Blob, Spool
from judgebox.images import engine
from judgebox.limits import ResolvedLimits
from judgebox.units import MiB

_MIN_FILE_LIMIT = 256 * MiB
"""The limit on a file's size holds for the compiler too."""
_MIN_MEMORY = 6 * MiB
_SCRIPTS_PROCESSES = 8
_MAX_FILES = 1_000_000


@dataclass(frozen=True, slots=True)
class Ending:
    """How a start of a container ended. `cap` is `memory`, `time` or `disk`, if one was reached."""

    exit_code: int
    seconds: float
    cap: str | None


class Container:
    """One container. The submission is a copy in its own layer, so no host folder is writable."""

    def __init__(self, name: str, limits: ResolvedLimits) -> None:
        self._name, self._limits = name, limits
        self._max_size = 2 * _file_limit(limits) + limits.disk

    def start(self, seconds: float) -> Ending:
        """Run the image's script to its end, or to a cap."""
        command = [engine.program(), "start", "--attach", self._name]
        null, deadline, cap = subprocess.DEVNULL, time.monotonic() + seconds, None
        with subprocess.Popen(command, stdin=null, stdout=null, stderr=null) as attached:
            try:
                while not (cap or _has_ended(attached)):
                    if time.monotonic() > deadline:
                        cap = "time"
                    elif self._inspect("--size").get("SizeRw", 0) > self._max_size:
                        cap = "disk"
                if cap:
                    engine.call("stop", "-t", "0", self._name)
            finally:
                attached.kill()
        state = self._inspect()["State"]
        if state["Error"] or state["Running"]:
            raise engine.failure("start", (state["Error"] or "it lost the container").encode())
        start, end = (datetime.fromisoformat(state[key]) for key in ("StartedAt", "FinishedAt"))
        elapsed = (end - start).total_seconds()
        return Ending(state["ExitCode"], elapsed, "memory" if state["OOMKilled"] else cap)

    def limit(self, limits: ResolvedLimits) -> None:
        """Change the caps on memory and processes, for the next start."""
        engine.call("update", *_caps(limits), self._name)

    def log_tail(self) -> bytes:
        """Return the end of what the script printed."""
        return engine.call("logs", "--tail", "10", self._name)[-2048:]

    def collect(self, names: set[str], spool: Spool) -> dict[str, Blob] | None:
        """Return those of the submission's files that exist, or None if they are too many.

        They come as an archive, of which nothing is unpacked. What is no regular file is empty.
        """
        command = [engine.program(), "cp", f"{self._name}:/sandbox/submission", "-"]
        files, room = {}, self._max_size
        with (
            subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as copy,
            contextlib.suppress(tarfile.TarError),
            tarfile.open(fileobj=copy.stdout, mode="r|") as tar,
        ):
            for count, member in enumerate(tar):
                if (room := room - member.size) < 0 or count > _MAX_FILES:
                    copy.kill()
                    return None
                if (name := member.name.partition("/")[2]) in names:
                    file = tar.extractfile(member) if member.isreg() else None
                    files[name] = spool.keep(
                        Blob(file.read(self._limits.output + 1) if file else b"")
                    )
        return files

    def _inspect(self, *options: str) -> Any:
        return json.loads(engine.call("container", "inspect", *options, self._name))[0]


@contextlib.contextmanager
def container(
    image: str, source: bytes, inputs: str, env: dict[str, str], limits: ResolvedLimits
) -> Iterator[Container]:
    """Yield a container that has not started. It is removed even if this process is killed."""
    name = f"judgebox-{os.urandom(8).hex()}"
    options = [
        *("--pull=never", "--network=none", "--cap-drop=ALL", "--security-opt=no-new-privileges"),
        *("--log-driver=json-file", "--log-opt=max-size=1m", "--no-healthcheck"),
        *("--ulimit=core=0", f"--ulimit=fsize={_file_limit(limits)}", *_caps(limits)),
        '--mount=type=bind,target=/sandbox/testcases,readonly,"source={}"'.format(
            inputs.replace('"', '""')
        ),
        *(f"--env={key}={value}" for key, value in env.items()),
    ]
    if limits.cores:
        cores = sorted(os.sched_getaffinity(0))[: limits.cores]
        options.append(f"--cpuset-cpus={','.join(map(str, cores))}")
    remover = ["/bin/sh", "-c", 'read -r _; exec "$0" rm -fv "$1"', engine.program(), name]
    null = subprocess.DEVNULL
    with subprocess.Popen(
        remover, stdin=subprocess.PIPE, stdout=null, stderr=null, start_new_session=True
    ) as cleaner:
        assert cleaner.stdin
        # Holding the pipe keeps the removal from coming before the container does.
        engine.call("create", f"--name={name}", *options, image, pass_fds=(cleaner.stdin.fileno(),))
        engine.call("cp", "-", f"{name}:/sandbox", input=_submission(source))
        yield Container(name, limits)


def _file_limit(limits: ResolvedLimits) -> int:
    return max(limits.output + 1, limits.disk, _MIN_FILE_LIMIT)


def _caps(limits: ResolvedLimits) -> list[str]:
    memory, processes = max(limits.memory, _MIN_MEMORY), limits.processes + _SCRIPTS_PROCESSES
    return [f"--memory={memory}", f"--memory-swap={memory}", f"--pids-limit={processes}"]


def _submission(source: bytes) -> bytes:
    """Return an archive of the source's folder, which a script of any user may change."""
    folder, code = tarfile.TarInfo("submission"), tarfile.TarInfo("submission/code")
    folder.type, folder.mode, code.mode, code.size = tarfile.DIRTYPE, 0o777, 0o666, len(source)
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        tar.addfile(folder)
        tar.addfile(code, io.BytesIO(source))
    return archive.getvalue()


def _has_ended(process: "subprocess.Popen[bytes]") -> bool:
    with contextlib.suppress(subprocess.TimeoutExpired):
        process.wait(0.5)
    return process.returncode is not None
