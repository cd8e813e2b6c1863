"""`judgebox serve`: start-up, the HTTP server, and graceful shutdown."""

import asyncio
import contextlib
import gc
import ipaddress
import os
import resource
import signal
import socket
import time
from collections.abc import Callable
from pathlib import Path

import uvicorn

from judgebox.errors import HostError, InputError
from judgebox.service.dispatcher import Dispatcher
from judgebox.service.http.app import application
from judgebox.service.http.judge0.callbacks import Callbacks
from judgebox.service.http.protocol import BoundedProtocol
from judgebox.service.maintenance import Maintenance, run_periodically
from judgebox.service.settings import Settings
from judgebox.service.storage.storage import Storage, default_data_folder
from judgebox.service.telemetry import log_event, start_logging
from judgebox.service.workers.queue import JobQueue

_BACKLOG = 4096
_REPLY_GRACE = 3


def serve(settings: Settings, open_queue: Callable[[Settings, Storage], JobQueue]) -> None:
    """Serve until SIGTERM or SIGINT, and then keep judging for the drain time."""
    start_logging()
    listener, data = _listen(settings), settings.data
    if not (data or settings.database or settings.broker):
        data = default_data_folder(listener.getsockname()[1])
    storage = Storage(data, settings.database)
    with listener, contextlib.closing(storage.database):
        if settings.problems:
            storage.problems.put_folder(Path(settings.problems), settings.max_limits)
        _run(listener, Dispatcher(settings, storage, open_queue(settings, storage)))


def _listen(settings: Settings) -> socket.socket:
    """Return the socket. Raises `InputError` for an address beyond loopback with no token."""
    place = f"{settings.host} port {settings.port}"
    try:
        found = socket.getaddrinfo(settings.host, settings.port, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        raise InputError(f"--host {settings.host!r} is unknown; give one like 127.0.0.1") from None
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


def _run(listener: socket.socket, dispatcher: Dispatcher) -> None:
    settings, store, queue = dispatcher.settings, dispatcher.store, dispatcher.queue
    maintenance = Maintenance(store, queue, settings.keep, settings.worker_wait)
    tasks = [maintenance.recover, maintenance.resend, maintenance.expire]
    tasks += [maintenance.count_results] if settings.broker else []
    callbacks = Callbacks(store, settings.callback_hosts)
    config = uvicorn.Config(
        application(dispatcher),
        http=BoundedProtocol,
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=False,
        lifespan="off",
        ws="none",
        backlog=_BACKLOG,
        timeout_keep_alive=75,
        timeout_graceful_shutdown=int(settings.drain) + _REPLY_GRACE,
    )
    server = _Server(config, dispatcher)
    for number in (signal.SIGTERM, signal.SIGINT):  # uvicorn re-raises them once it has stopped.
        signal.signal(number, server.handle_exit)
    host, port = listener.getsockname()[:2]
    url = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
    _, max_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    with contextlib.suppress(ValueError, OSError):  # The usual 1,024 is too few for connections.
        resource.setrlimit(resource.RLIMIT_NOFILE, (max_files, max_files))
    gc.freeze()
    try:
        with run_periodically(1, *tasks), run_periodically(0.25, callbacks.deliver):
            log_event("listening", url=url, languages=list(queue.languages))
            server.run([listener])
    finally:
        for number in (signal.SIGTERM, signal.SIGINT):  # A second signal ends it at once.
            signal.signal(number, signal.SIG_DFL)
        queue.close(server.deadline)
    log_event("stopped")


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, dispatcher: Dispatcher) -> None:
        super().__init__(config)
        self._dispatcher, self.deadline = dispatcher, 0.0

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        drain = self._dispatcher.settings.drain
        log_event("draining", seconds=drain)
        self.deadline = time.monotonic() + drain
        asyncio.get_running_loop().call_later(drain, self._dispatcher.close)
        await super().shutdown(sockets)
        if self.force_exit:
            self.deadline = 0
