"""Messages between the tool and its watchdog: a JSON object and descriptors, one packet each."""

import contextlib
import json
import os
import signal
import socket
import sys
from collections.abc import Sequence
from typing import Any

from judgebox.errors import InputError
from judgebox.units import KiB, format_size

MAX_MESSAGE = 192 * KiB
EXIT_SIGNAL = signal.SIGRTMIN + 11
"""How the watchdog makes the tool exit: see tool/exit_handler.py."""

Message = dict[str, Any]


def pair() -> tuple[socket.socket, socket.socket]:
    """Return two connected sockets, which block whatever the default timeout is."""
    ends = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    for end in ends:
        end.setblocking(True)
    return ends


def send(channel: socket.socket, message: Message, fds: Sequence[int] = ()) -> None:
    """Send a message. If the other end has closed, that shows when the reply is read."""
    data = json.dumps(message).encode()
    if len(data) > MAX_MESSAGE:
        raise InputError(
            f"a command and its environment take {format_size(len(data))}, above the maximum of "
            f"{format_size(MAX_MESSAGE)}; pass long data as a file"
        )
    packed = b"".join(fd.to_bytes(4, sys.byteorder) for fd in fds)
    rights = [(socket.SOL_SOCKET, socket.SCM_RIGHTS, packed)] if fds else []
    with contextlib.suppress(ConnectionError):
        channel.sendmsg([data], rights, socket.MSG_NOSIGNAL)


def receive(channel: socket.socket) -> tuple[Message, list[int]]:
    """Return the next message, which is empty if the other end has gone."""
    try:
        data, fds, _, _ = socket.recv_fds(channel, MAX_MESSAGE, 4)
    except ConnectionResetError:
        return {}, []
    for fd in fds:
        os.set_inheritable(fd, False)
    return json.loads(data or "{}"), fds
