"""The stores, the database lease and maintenance, on both SQLite and PostgreSQL."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import sqlalchemy as sql
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from judgebox.errors import Cancelled, HostError, InputError, Unavailable
from judgebox.limits import resolve_limits
from judgebox.sandbox.cancel import Cancellation
from judgebox.service.job import InlineTest, Job, judge_error
from judgebox.service.maintenance import Maintenance
from judgebox.service.storage.database import archives, bodies, submissions, tables
from judgebox.service.storage.storage import Storage
from judgebox.service.storage.submissions import StoredSubmission
from judgebox.service.workers.database_lease import DatabaseLease
from judgebox.service.workers.lease import LEASE_SECONDS, MAX_TRIES
from judgebox.service.workers.worker import run_job
from tests.support.packages import RIGHT, data, zipped


class ListQueue(list):
    """A queue that the test can empty, as a broker's restart does."""

    refresh, online = tuple, ("bash",)

    def send(self, token, language):
        self.append(token)

    def length(self, language):
        return len(self)


@pytest.fixture(params=["sqlite", "postgresql"])
def url(request):
    return (
        request.getfixturevalue("postgres").new_database()
        if request.param == "postgresql"
        else None
    )


@pytest.fixture
def storage(url, tmp_path):
    opened = Storage(str(tmp_path / "a?b%20 c"), url)
    yield opened
    opened.database.close()


def add(storage, language="bash", key=None, **more):
    tests = [InlineTest(b"\0\xff", b"")]
    job = Job(
        dialect="native",
        language=language,
        source=b"",
        max_limits=resolve_limits(),
        tests=tests,
        **more,
    )
    (submission := StoredSubmission.new(job)).key = key
    storage.submissions.add([submission])
    return submission


def load(storage, submission):
    return storage.submissions.get([submission.token], with_jobs=True).get(submission.token)


def age(storage, column, seconds):
    with storage.database.transaction() as connection:
        connection.execute(sql.update(column.table).values({column: column - seconds}))


def test_the_migrations_create_the_tables_even_when_many_start_at_once(url, tmp_path):
    with ThreadPoolExecutor(4) as pool:
        storages = list(pool.map(lambda _: Storage(str(tmp_path), url), range(4)))
    assert len({storage.name for storage in storages}) == 1
    with storages[0].database.transaction() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": "judgebox_version"})
        assert compare_metadata(context, tables) == []
        connection.exec_driver_sql("UPDATE judgebox_version SET version_num = 'later'")
    with pytest.raises(InputError, match="a later judgebox"):
        Storage(str(tmp_path), url)


def test_what_the_first_release_stored_is_served_and_judged(serve, tmp_path):
    (tmp_path / "data").mkdir()
    with sqlite3.connect(tmp_path / "data/judgebox.db") as connection:
        connection.executescript(Path(__file__).with_name("schema-1.sql").read_text())
    server = serve("--keep", "36500d")
    assert server.result({"id": "done"})["tests"][0]["stdout"] == "4\n"
    assert server.result({"id": "queued"})["verdict"] == "AC"
    assert server.get("/submissions/done?fields=stdin,status_id").json() == {
        "stdin": "2",
        "status_id": 3,
    }
    assert server.judge(RIGHT, problem="twice")["verdict"] == "AC"


def test_a_submission_is_read_back_unchanged_and_its_key_is_unique(storage):
    submission = add(storage, key="k", data={"é": b"\xfe"})
    assert load(storage, submission) == submission
    assert storage.submissions.find_by_key("k").token == submission.token
    with pytest.raises(sql.exc.IntegrityError):
        add(storage, key="k")
    assert storage.submissions.backlog() == {"queued": 1, "running": 0}


def test_one_worker_gets_the_lease_and_only_the_first_result_is_stored(storage):
    submission = add(storage)
    leases = [DatabaseLease(storage.submissions, submission.token) for _ in range(6)]
    with ThreadPoolExecutor(6) as pool:
        assert list(filter(None, pool.map(DatabaseLease.claim, leases))) == [submission.job]
        stored = list(pool.map(lambda n: leases[n].complete(judge_error("bash", str(n))), range(6)))
    assert stored.count(True) == 1
    assert load(storage, submission).outcome.judgement["message"] == str(stored.index(True))
    assert not any(lease.renew() for lease in leases)


def test_an_expired_lease_is_retried_until_max_tries(storage):
    submission, store = add(storage), storage.submissions
    maintenance = Maintenance(store, queue := ListQueue(), 100, 0)
    expired = DatabaseLease(store, submission.token)
    for tries in range(1, MAX_TRIES + 1):
        lease = DatabaseLease(store, submission.token, [{"name": "1"}])
        assert (lease.claim(), lease.tries) == (submission.job, tries)
        assert not expired.renew()
        age(storage, submissions.c.seen_at, LEASE_SECONDS + 1)
        assert lease.renew()
        maintenance.recover()
        current = load(storage, submission)
        assert (current.state, current.progress) == ("running", [{"name": "1"}])
        age(storage, submissions.c.seen_at, LEASE_SECONDS + 1)
        maintenance.recover()
        maintenance.resend()
        assert queue == [submission.token] * (tries < MAX_TRIES)
        queue.clear()
        expired = lease
    assert load(storage, submission).outcome.verdict == "JE"


@pytest.mark.parametrize("error", [Cancelled, Unavailable])
def test_an_interrupted_job_is_released_and_the_try_is_not_counted(storage, error):
    def interrupted(job):
        raise error

    submission = add(storage)
    first, second = (DatabaseLease(storage.submissions, submission.token) for _ in range(2))
    assert run_job(first, interrupted, Cancellation()) is None
    assert (second.claim(), second.tries) == (submission.job, 1)


def test_only_what_the_queue_has_lost_is_sent_again(storage):
    lost, orphan = add(storage), add(storage, "ruby")
    age(storage, submissions.c.seen_at, 10)
    queue = ListQueue([(waiting := add(storage)).token])
    age(storage, submissions.c.seen_at, 10)
    for worker_wait in (100, 0):
        assert load(storage, orphan).state == "queued"
        Maintenance(storage.submissions, queue, 100, worker_wait).resend()
        assert queue == [waiting.token, lost.token]
        age(storage, submissions.c.seen_at, 10)
    assert "no worker has ruby" in load(storage, orphan).outcome.judgement["message"]


def test_old_results_and_unused_archives_are_deleted(storage, tmp_path):
    def put(number):
        archive = zipped(tmp_path / "p.zip", data(t=[number])).read_bytes()
        return storage.problems.put("p", archive, resolve_limits())["digest"]

    unneeded, needed, named = map(put, range(3))
    old, queued, young = add(storage), add(storage, archive=needed), add(storage)
    storage.submissions.finish(old.token, None)
    age(storage, submissions.c.finished_at, 101)
    age(storage, archives.c.used_at, 10**6)
    storage.submissions.finish(young.token, None)
    Maintenance(storage.submissions, ListQueue(), 100, 0).expire()
    with storage.database.connect() as connection:
        assert set(connection.scalars(sql.select(bodies.c.token))) == {queued.token, young.token}
    assert all(map(storage.problems.archive, (needed, named)))
    with pytest.raises(HostError, match="deleted"):
        storage.problems.archive(unneeded)
