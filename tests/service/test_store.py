"""The store and its upkeep, on SQLite and PostgreSQL alike."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import sqlalchemy as sql
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from judgebox.errors import HostError, InputError
from judgebox.limits import Limits, resolve_limits
from judgebox.service.database import archives, bodies, submissions, tables
from judgebox.service.order import InlineTest, Order, failure
from judgebox.service.pulse import LEASE, MAX_TRIES
from judgebox.service.store import KeyTaken, Record
from judgebox.service.upkeep import Upkeep
from judgebox.service.vault import Vault
from tests.support.packages import RIGHT, data, zipped


class Line(list):
    """A queue that the test can empty, as a broker's restart does."""

    refresh, present = tuple, ("bash",)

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
def vault(url, tmp_path):
    opened = Vault(str(tmp_path / "a?b%20 c"), url)
    yield opened
    opened.close()


def add(vault, language="bash", key=None, **more):
    tests = [InlineTest(b"\0\xff", b"")]
    order = Order(
        dialect="native",
        language=language,
        source=b"",
        limits=Limits(),
        most=resolve_limits(),
        tests=tests,
        **more,
    )
    (record := Record.of(order)).key = key
    vault.store.add([record])
    return record


def now(vault, record):
    return vault.store.get([record.token], orders=True).get(record.token)


def age(vault, column, seconds):
    with vault.database.writing() as connection:
        connection.execute(sql.update(column.table).values({column: column - seconds}))


def test_the_migrations_give_the_tables_even_when_many_start_at_once(url, tmp_path):
    with ThreadPoolExecutor(4) as pool:
        vaults = list(pool.map(lambda _: Vault(str(tmp_path), url), range(4)))
    assert len({vault.name for vault in vaults}) == 1
    with vaults[0].database.writing() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": "judgebox_version"})
        assert compare_metadata(context, tables) == []
        connection.exec_driver_sql("UPDATE judgebox_version SET version_num = 'later'")
    with pytest.raises(InputError, match="a later judgebox"):
        Vault(str(tmp_path), url)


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


def test_a_submission_comes_back_whole_and_its_key_is_taken(vault):
    record = add(vault, key="k", data={"é": b"\xfe"})
    assert now(vault, record) == record
    assert vault.store.with_key("k").token == record.token
    with pytest.raises(KeyTaken):
        add(vault, key="k")
    assert vault.store.backlog() == {"queued": 1, "running": 0}


def test_one_worker_gets_the_claim_and_one_result_stands(vault):
    record, store = add(vault), vault.store
    with ThreadPoolExecutor(6) as pool:
        assert list(filter(None, pool.map(store.claim, [record.token] * 6))) == [(record.order, 1)]
        firsts = list(
            pool.map(lambda n: store.finish(record.token, failure("bash", str(n))), range(6))
        )
    assert firsts.count(True) == 1
    assert now(vault, record).outcome.judgement["message"] == str(firsts.index(True))
    assert not store.renew(record.token, 1, None)


def test_a_silent_workers_job_is_sent_again_until_too_many_have_died(vault):
    record, upkeep = add(vault), Upkeep(vault.store, line := Line(), 100, 0)
    for tries in range(1, MAX_TRIES + 1):
        assert vault.store.claim(record.token)[1] == tries
        assert not vault.store.renew(record.token, tries - 1, None)
        age(vault, submissions.c.seen_at, LEASE + 1)
        assert vault.store.renew(record.token, tries, [{"name": "1"}])
        upkeep.recover()
        assert (now(vault, record).state, now(vault, record).progress) == (
            "running",
            [{"name": "1"}],
        )
        age(vault, submissions.c.seen_at, LEASE + 1)
        upkeep.recover()
        upkeep.resend()
        assert line == [record.token] * (tries < MAX_TRIES)
        line.clear()
    assert now(vault, record).outcome.judgement["verdict"] == "JE"


def test_only_what_the_queue_has_lost_is_sent_again(vault):
    lost, orphan = add(vault), add(vault, "ruby")
    age(vault, submissions.c.seen_at, 10)
    line = Line([(waiting := add(vault)).token])
    age(vault, submissions.c.seen_at, 10)
    for worker_wait in (100, 0):
        assert now(vault, orphan).state == "queued"
        Upkeep(vault.store, line, 100, worker_wait).resend()
        assert line == [waiting.token, lost.token]
        age(vault, submissions.c.seen_at, 10)
    assert "no worker has ruby" in now(vault, orphan).outcome.judgement["message"]


def test_old_results_and_unneeded_archives_go(vault, tmp_path):
    def put(number):
        archive = zipped(tmp_path / "p.zip", data(t=[number])).read_bytes()
        return vault.problems.put("p", archive, resolve_limits())["digest"]

    unneeded, needed, named = map(put, range(3))
    old, queued, young = add(vault), add(vault, archive=needed), add(vault)
    vault.store.finish(old.token, None)
    age(vault, submissions.c.finished_at, 101)
    age(vault, archives.c.used_at, 10**6)
    vault.store.finish(young.token, None)
    Upkeep(vault.store, Line(), 100, 0).expire()
    with vault.database.reading() as connection:
        assert set(connection.scalars(sql.select(bodies.c.token))) == {queued.token, young.token}
    assert all(map(vault.problems.archive, (needed, named)))
    with pytest.raises(HostError, match="deleted"):
        vault.problems.archive(unneeded)
