"""Messages to and from the supervisor; the other half is message.c."""

import os
import socket
from array import array
from collections.abc import Iterable, Sequence

Field = tuple[str | int, ...]
"""A key, its value, and any further arguments."""

MAX_MESSAGE = 192 * 1024
_MAX_REPLY = 32 * 1024
_FD_ROOM = socket.CMSG_SPACE(4 * array("i").itemsize)


def encode(fields: Iterable[Field]) -> bytes:
    """Return fields as bytes, which can be joined to others."""
    return os.fsencode(
        "".join(f"{key}=" + "\0=".join(map(str, values)) + "\0" for key, *values in fields)
    )


def send(channel: socket.socket, message: bytes, fds: Sequence[int] = ()) -> None:
    """Send a message, whose `fd` fields name `fds` in order."""
    rights = [(socket.SOL_SOCKET, socket.SCM_RIGHTS, array("i", fds))] if fds else []
    channel.sendmsg([message], rights, socket.MSG_NOSIGNAL)


def receive(channel: socket.socket) -> tuple[dict[str, str], list[int]]:
    """Return the next message, which is empty if the other end has gone."""
    try:
        data, rights, _, _ = channel.recvmsg(_MAX_REPLY, _FD_ROOM, socket.MSG_CMSG_CLOEXEC)
    except ConnectionResetError:  # It died with messages unread. Its last one comes next.
        return receive(channel)
    fields = dict([field.split("=", 1) for field in os.fsdecode(data).split("\0")[:-1]])
    return fields, list(array("i", rights[0][2])) if rights else []
