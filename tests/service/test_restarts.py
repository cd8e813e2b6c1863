"""An accepted submission survives a crash or a restart of the server."""

import signal
from concurrent.futures import ThreadPoolExecutor

from tests.support.servers import API, Server
from tests.support.traces import cgroups_of, eventually


def test_all_is_judged_after_a_kill(serve):
    server = serve("--jobs", 2)
    done = server.submit("echo $RANDOM", wait=True)
    submissions = [server.submit(f"sleep {3 * (n < 2)}; echo {n}") for n in range(20)]
    assert eventually(lambda: server.show(submissions[0])["state"] == "running")
    killed = server.process.pid
    server.kill()
    server.start()
    assert [int(server.result(x)["tests"][0]["stdout"]) for x in submissions] == list(range(20))
    assert server.show(done) == done
    assert not cgroups_of(killed)


def test_sigterm_finishes_what_was_accepted(serve):
    server = serve("--jobs", 1, "--drain", 60)
    with ThreadPoolExecutor() as pool:
        waited = pool.submit(server.judge, "sleep 1")
        assert eventually(lambda: server.get("/workers").json()[0]["working"])
        queued = server.submit("sleep 0.5")
        assert server.stop() == 0
    assert waited.result()["verdict"] == "RAN"
    assert queued["id"] in [each["id"] for each in server.events("judged")]


def test_what_outlasts_the_drain_is_judged_after_the_restart(serve):
    server = serve("--jobs", 2, "--drain", "100ms")
    stored = server.submit("sleep 3")
    with ThreadPoolExecutor() as pool:
        waited = pool.submit(server.post, "/run_code", json={"code": "sleep 9", "language": "bash"})
        assert eventually(lambda: server.get("/workers").json()[0]["working"] == 2)
        assert server.stop(signal.SIGINT) == 0
    assert (waited.result().status_code, server.events("judged")) == (504, [])
    server.start()
    assert server.result(stored)["verdict"] == "RAN"
    assert not server.events("a worker fell silent")


def test_two_servers_share_a_folder_and_results_expire(serve):
    first, second = serve(), serve("--keep", "2s")
    submission = first.submit("sleep 0.3")
    assert second.result(submission)["verdict"] == "RAN"
    assert eventually(lambda: first.get(f"{API}/{submission['id']}").status_code == 404, 20)


def test_two_servers_on_the_default_folder_do_not_share_submissions():
    with Server(None) as first, Server(None) as second:
        own = second.submit("", wait=True)
        assert first.get(f"{API}/{own['id']}").status_code == 404
        first.stop()
        second.kill()
        second.start()
        assert second.show(own) == own
