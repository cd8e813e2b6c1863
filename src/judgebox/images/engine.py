"""Calling the container engine through its `docker` command, which never pulls an image."""

import json
import re
import shutil
import subprocess
from typing import Any

from judgebox.errors import HostError, InputError
from judgebox.files.text import printable

_NAME = re.compile(r"[A-Za-z0-9][\w.:/@-]{0,254}", re.ASCII)
_TIMEOUT = 600


def program() -> str:
    """Return the engine's command. Raises `HostError` if there is none."""
    if found := shutil.which("docker"):
        return found
    raise HostError(
        "there is no docker command on PATH; install Docker, "
        "or use --image with a `docker save` archive, which needs no engine"
    )


def call(*arguments: str, input: bytes = b"", pass_fds: tuple[int, ...] = ()) -> bytes:
    """Return what a command prints. Raises `HostError` if it fails."""
    try:
        done = subprocess.run(
            [program(), *arguments],
            input=input,
            capture_output=True,
            pass_fds=pass_fds,
            timeout=_TIMEOUT,
        )
    except subprocess.TimeoutExpired:
        raise HostError(f"the Docker engine was silent for {_TIMEOUT} s; restart it") from None
    if done.returncode:
        raise failure(arguments[0], done.stderr)
    return done.stdout + (done.stderr if arguments[0] == "logs" else b"")


def failure(command: str, stderr: bytes) -> HostError:
    """Return the error for the engine's message on stderr."""
    message = printable(b" ".join(stderr.split())[-600:])
    if re.search("permission denied.*(?:socket|docker API)", message, re.IGNORECASE):
        return HostError(
            "this user has no permission on the Docker engine's socket; "
            "join the group docker, or use rootless Docker"
        )
    if re.search("(?:cannot|failed to|error during) connect", message, re.IGNORECASE):
        return HostError("no Docker engine is running; start one, or name it in DOCKER_HOST")
    return HostError(f"docker {command} failed: {message}")


def check_name(name: str) -> None:
    """Validate an image's name, so that it cannot be read as an option or a Dockerfile line."""
    if not _NAME.fullmatch(name):
        raise InputError(f"{name!r} is no image's name; write it as in cpjudge/cpp or gcc:14")


def inspect_image(name: str, cure: str = "") -> dict[str, Any]:
    """Return what the engine knows of an image that it has."""
    check_name(name)
    try:
        facts: dict[str, Any] = json.loads(call("image", "inspect", name))[0]
    except HostError as error:
        if re.search("no such image|image not known", str(error), re.IGNORECASE):
            raise InputError(
                f"the engine has no image {name}, and judgebox pulls none; "
                f"build it, or run `docker pull {name}`{cure}"
            ) from None
        raise
    return facts
