"""Sends results to callback URLs on allowed hosts. The database records which calls are due."""

import http.client
import threading
from collections.abc import Collection
from contextlib import closing

import msgspec
import sqlalchemy as sql

from judgebox.errors import InputError, Unavailable
from judgebox.service.http.judge0.forms import parse_callback_url
from judgebox.service.http.judge0.views import DEFAULT_FIELDS, view
from judgebox.service.storage.database import submissions
from judgebox.service.storage.submissions import StoredSubmission, SubmissionStore, row
from judgebox.service.telemetry import log_failure

MAX_TRIES = 3
TIMEOUT = 5

_MAX_CALLS = 16
_CONNECTIONS = {"http": http.client.HTTPConnection, "https": http.client.HTTPSConnection}


class Callbacks:
    """Makes the calls that are due, each in a thread."""

    def __init__(self, store: SubmissionStore, hosts: Collection[str]) -> None:
        self._store, self._hosts = store, hosts
        self._free = threading.Semaphore(_MAX_CALLS)

    def deliver(self) -> None:
        """Start the calls that are due. Raises `Unavailable`."""
        database = self._store.database
        due = row.callback_at <= database.now
        query = sql.select(row.token, row.callback_tries).where(due).limit(500)
        for token, tries in database.rows(query):
            self._free.acquire()
            threading.Thread(target=self._try, args=(token, tries + 1), daemon=True).start()

    def _try(self, token: str, tries: int) -> None:
        database, failure = self._store.database, None
        change = sql.update(submissions).filter_by(token=token)
        # If this process dies during the call, it falls due again.
        claim = change.where(row.callback_tries == tries - 1, row.callback_at <= database.now)
        claim = claim.values(callback_tries=tries, callback_at=database.now + 4 * TIMEOUT)
        try:
            if database.execute(claim):
                submission = self._store.get([token], with_jobs=True).get(token)
                failure = self._call(submission) if submission else None
                again = database.now + tries if failure and tries < MAX_TRIES else None
                database.execute(change.values(callback_at=again))
        except Unavailable as error:
            failure = str(error)
        finally:
            self._free.release()
        if failure:
            log_failure("a callback failed", id=token, tries=tries, reason=failure)

    def _call(self, submission: StoredSubmission) -> str | None:
        """Return why the call failed, if it did. No redirect is followed, and no proxy is used."""
        assert submission.job
        try:
            url = parse_callback_url(submission.job.callback or "", self._hosts)
            with closing(_CONNECTIONS[url.scheme](url.netloc, timeout=TIMEOUT)) as connection:
                target = (url.path or "/") + (url.query and f"?{url.query}")
                body = msgspec.json.encode(view(submission, DEFAULT_FIELDS, {}, is_base64=True))
                connection.request("PUT", target, body, {"Content-Type": "application/json"})
                status = connection.getresponse().status
        except (InputError, OSError, http.client.HTTPException) as error:
            return str(error) or type(error).__name__
        return None if 200 <= status < 300 else f"the status was {status}"
