"""Telling the hosts that the operator has listed of results. What is due is in the store."""

import http.client
import threading
from collections.abc import Callable, Collection
from contextlib import closing
from urllib.parse import SplitResult, urlsplit

import msgspec
import sqlalchemy as sql

from judgebox.errors import InputError, Unavailable
from judgebox.service.database import submissions
from judgebox.service.store import Record, Store, row
from judgebox.service.telemetry import trouble

TRIES = 3
TIMEOUT = 5

_AT_ONCE = 16
_CONNECTIONS = {"http": http.client.HTTPConnection, "https": http.client.HTTPSConnection}


def allowed(url: str, hosts: Collection[str]) -> SplitResult:
    """Return the parts of a URL. Raises `InputError` unless its host is listed."""
    if not hosts:
        raise InputError("callbacks are off; the operator can list hosts with --callback-host")
    try:
        parts = urlsplit(url)
        host, port = parts.hostname or "", parts.port or (443 if parts.scheme == "https" else 80)
    except ValueError:
        raise InputError("it is no URL; write it as http://HOST:PORT/PATH") from None
    if (
        parts.scheme not in _CONNECTIONS
        or "@" in parts.netloc
        or not all("!" <= x <= "~" for x in url)
    ):
        raise InputError("write it as http://HOST:PORT/PATH, in ASCII and with no user or space")
    named = f"[{host}]" if ":" in host else host
    if {host, named, f"{named}:{port}"}.isdisjoint(hosts):
        raise InputError("its host is not one that the operator lists with --callback-host")
    return parts


class Callbacks:
    """`render` gives the body for a submission."""

    def __init__(
        self, store: Store, hosts: Collection[str], render: Callable[[Record], object]
    ) -> None:
        self._store, self._hosts, self._render = store, hosts, render
        self._free = threading.Semaphore(_AT_ONCE)

    def deliver(self) -> None:
        """Start the calls that are due. Raises `Unavailable`."""
        database = self._store.database
        due = row.callback_at <= database.now
        with database.reading() as connection:
            found = connection.execute(
                sql.select(row.token, row.callback_tries).where(due).limit(500)
            ).all()
        for token, tries in found:
            # Should this process die during the call, it falls due again.
            taken = {"callback_tries": tries + 1, "callback_at": database.now + 4 * TIMEOUT}
            with self._free, database.writing() as connection:
                change = sql.update(submissions).where(row.token == token, due).values(taken)
                is_ours = connection.execute(change).rowcount
            if is_ours:
                self._free.acquire()
                threading.Thread(target=self._try, args=(token, tries + 1), daemon=True).start()

    def _try(self, token: str, tries: int) -> None:
        database = self._store.database
        try:
            record = self._store.get([token], orders=True).get(token)
            fault = record and self._call(record)
            again = database.now + tries if fault and tries < TRIES else None
            with database.writing() as connection:
                connection.execute(
                    sql.update(submissions).filter_by(token=token).values(callback_at=again)
                )
        except Unavailable as error:
            fault = str(error)
        finally:
            self._free.release()
        if fault:
            trouble("a callback failed", id=token, tries=tries, reason=fault)

    def _call(self, record: Record) -> str | None:
        """Return what went wrong. No redirect is followed, and no proxy is used."""
        assert record.order
        try:
            url = allowed(record.order.callback or "", self._hosts)
            with closing(_CONNECTIONS[url.scheme](url.netloc, timeout=TIMEOUT)) as connection:
                target = (url.path or "/") + (url.query and f"?{url.query}")
                body = msgspec.json.encode(self._render(record))
                connection.request("PUT", target, body, {"Content-Type": "application/json"})
                status = connection.getresponse().status
        except (InputError, OSError, http.client.HTTPException) as error:
            return str(error) or type(error).__name__
        return None if 200 <= status < 300 else f"the answer was {status}"
