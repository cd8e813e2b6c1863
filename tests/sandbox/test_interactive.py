"""Two runs that talk to each other."""

import threading

import pytest

from judgebox import Limits
from judgebox.errors import Cancelled, InputError
from judgebox.host import memory
from judgebox.limits import resolve_limits
from judgebox.sandbox.cancel import Cancellation
from judgebox.sandbox.interactive import run_interactive
from judgebox.sandbox.isolations import CONFINING
from judgebox.sandbox.job import Job
from tests.conftest import THIS_CALLER
from tests.sandbox.test_host_faults import busy_core  # noqa: F401


def shell(script, files=None, **limits):
    limits = resolve_limits(Limits(**{"wall_time": 30} | limits))
    return Job(command=["sh", "-c", script], limits=limits, files=files or {})


def interact(sandbox, program, interactor, **options):
    def is_final(run):
        return run.exit_code != 42

    return run_interactive(sandbox._runner, program, interactor, is_final=is_final, **options)


@pytest.mark.parametrize("isolation", [kind.name for kind in CONFINING])
def test_each_reads_what_the_other_writes(sandbox_of, isolation):
    sandbox = sandbox_of(isolation, "poll", THIS_CALLER)
    program = shell("read n </dev/stdin; echo $((2 * n)); echo said >&2")
    runs = interact(sandbox, program, shell("echo 21; read n; cat; exit $n"))
    assert (runs.program.status, runs.program.stderr) == ("ok", b"said\n")
    assert (runs.interactor.exit_code, runs.program_ended_first) == (42, True)


def test_who_failed_first_is_certain(sandbox):
    for _ in range(30):
        runs = interact(sandbox, shell("yes"), shell("read line; exit 43"))
        assert (runs.program_ended_first, runs.program.cause) == (False, "interactor")
        runs = interact(sandbox, shell("exit 1"), shell("read line; exit 43"))
        assert (runs.program_ended_first, runs.program.exit_code) == (True, 1)


@pytest.mark.parametrize("isolation", [kind.name for kind in CONFINING])
def test_an_interactor_may_end_the_input_and_then_read_the_answer(sandbox_of, isolation):
    sandbox = sandbox_of(isolation, "poll", THIS_CALLER)
    program = shell("echo $(($(cat) * 2))", wall_time=5)
    runs = interact(sandbox, program, shell("echo 21; exec >&-; read n; exit $n"))
    assert (runs.program.status, runs.interactor.exit_code) == ("ok", 42)


def test_a_crash_at_the_end_of_the_input_is_blamed_on_whoever_ended_it(sandbox):
    rejects_slowly = shell("exec >&-; sleep 0.2; exit 43")
    assert not interact(sandbox, shell("cat; exit 1"), rejects_slowly).program_ended_first
    awaits_the_answer = shell("exec >&-; read n; exit 43")
    assert interact(sandbox, shell("cat; exit 1"), awaits_the_answer).program_ended_first


def test_writing_to_a_side_that_has_gone_is_harmless(sandbox):
    flood = "cat >/dev/null; head -c 5000000 /dev/zero && exit 42"
    assert interact(sandbox, shell("true"), shell(flood)).interactor.exit_code == 42
    assert interact(sandbox, shell(flood), shell("exit 42")).program.exit_code == 42


def test_a_deadlock_ends_at_the_programs_wall_limit(sandbox):
    runs = interact(sandbox, shell("read a", wall_time=0.1), shell("read b; exit 43"))
    assert (runs.program.status, runs.program_ended_first) == ("wall_limit", True)


def test_the_partners_wait_for_a_core_is_excused(busy_core, sandbox, probe_file):  # noqa: F811
    interactor = shell("./probe spin 80; echo; exit 42", {"probe": probe_file.read_bytes()})
    runs = interact(sandbox, shell("read a", wall_time=0.4), interactor)
    assert (runs.program.status, runs.program.wall_time > 0.4) == ("ok", True)


def test_both_are_admitted_as_one(sandbox, monkeypatch):
    monkeypatch.setattr(memory, "available", lambda: 1)
    assert interact(sandbox, shell("echo 42"), shell("read n; exit $n")).interactor.exit_code == 42


def test_a_fault_or_a_cancellation_ends_both(sandbox):
    missing = Job(command=["no-such-command"], limits=resolve_limits())
    with pytest.raises(InputError, match="no-such-command"):
        interact(sandbox, shell("sleep 999", wall_time=999), missing)
    cancel = Cancellation()
    threading.Timer(0.1, cancel.cancel).start()
    with pytest.raises(Cancelled):
        interact(sandbox, *[shell("sleep 999", wall_time=999)] * 2, cancel=cancel)
