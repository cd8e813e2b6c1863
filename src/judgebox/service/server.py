"""Listening, keeping up, and stopping in good order."""

import asyncio
import contextlib
import gc
import ipaddress
import os
import resource
import signal
import socket
import threading
import time
from collections.abc import Callable, Iterator, Sequence

import uvicorn

from judgebox.errors import HostError, InputError, Unavailable
from judgebox.service.callbacks import Callbacks
from judgebox.service.desk import Desk
from judgebox.service.http.app import application
from judgebox.service.http.judge0.views import callback_body
from judgebox.service.http.protocol import BoundedProtocol
from judgebox.service.queue import Queue, Threads
from judgebox.service.settings import Settings
from judgebox.service.telemetry import event, trouble
from judgebox.service.upkeep import Upkeep
from judgebox.service.vault import Vault

_BACKLOG = 4096
_LAST_REPLIES = 3


def listen(settings: Settings) -> socket.socket:
    """Return the socket. Raises `InputError` for an address beyond loopback with no token."""
    place = f"{settings.host} port {settings.port}"
    try:
        found = socket.getaddrinfo(settings.host, settings.port, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        raise InputError(
            f"--host {settings.host!r} is no address; give one like 127.0.0.1"
        ) from None
    family, *_, address = min(found, key=lambda each: each[0])
    if not (settings.token or ipaddress.ip_address(address[0]).is_loopback):
        raise InputError(f"others can reach {place}; give a secret with --token or JUDGEBOX_TOKEN")
    try:
        listener = socket.create_server(address, family=family, backlog=_BACKLOG)
    except OSError as error:
        reason = os.strerror(error.errno or 0)
        raise HostError(f"cannot listen on {place}: {reason}; choose another --port") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def serve(listener: socket.socket, settings: Settings, vault: Vault, queue: Queue) -> None:
    """Answer until SIGTERM or SIGINT. Then finish what there is time for."""
    desk, upkeep = (
        Desk(settings, vault, queue),
        Upkeep(vault.store, queue, settings.keep, settings.worker_wait),
    )
    chores = [upkeep.recover, upkeep.resend, upkeep.expire]
    chores += [] if isinstance(queue, Threads) else [upkeep.count_results]
    callbacks = Callbacks(vault.store, settings.callback_hosts, callback_body)
    config = uvicorn.Config(
        application(desk),
        http=BoundedProtocol,
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=False,
        lifespan="off",
        ws="none",
        backlog=_BACKLOG,
        timeout_keep_alive=75,
        timeout_graceful_shutdown=int(settings.drain) + _LAST_REPLIES,
    )
    server = _Server(config, desk)
    for number in (signal.SIGTERM, signal.SIGINT):  # uvicorn hands them on once it has stopped.
        signal.signal(number, server.handle_exit)
    host, port = listener.getsockname()[:2]
    url = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    with contextlib.suppress(ValueError, OSError):  # The usual 1,024 is too few for connections.
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    gc.freeze()
    try:
        with _repeating(chores, 1), _repeating([callbacks.deliver], 0.25):
            event("listening", url=url, languages=list(queue.languages))
            server.run([listener])
    finally:
        for number in (signal.SIGTERM, signal.SIGINT):  # A second signal ends it at once.
            signal.signal(number, signal.SIG_DFL)
        queue.close(server.deadline)
    event("stopped")


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, desk: Desk) -> None:
        super().__init__(config)
        self._desk, self.deadline = desk, 0.0

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        drain = self._desk.settings.drain
        event("draining", seconds=drain)
        self.deadline = time.monotonic() + drain
        asyncio.get_running_loop().call_later(drain, self._desk.close)
        await super().shutdown(sockets)
        if self.force_exit:
            self.deadline = 0


@contextlib.contextmanager
def _repeating(chores: Sequence[Callable[[], None]], seconds: float) -> Iterator[None]:
    def loop() -> None:
        failing = set()
        while not stop.is_set():
            for chore in chores:
                try:
                    chore()
                    failing.discard(chore)
                except Exception as error:
                    if chore not in failing:
                        ours = None if isinstance(error, Unavailable) else error
                        trouble(f"cannot {chore.__name__}", ours, reason=error)
                    failing.add(chore)
            stop.wait(seconds)

    stop, thread = threading.Event(), threading.Thread(target=loop, name="upkeep")
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
