"""Jobs, views and the pool."""

import os
import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

import judgebox
from judgebox.limits import resolve_limits
from judgebox.sandbox.boxes import pool
from judgebox.sandbox.boxes.pool import Pool
from judgebox.sandbox.filesystem import mount_plan
from judgebox.sandbox.job import Job, Share, View
from judgebox.sandbox.runner import Runner
from tests.support.traces import descendants


@pytest.fixture(scope="module")
def shell():
    with closing(Runner("namespaces")) as runner:

        def run(script, **view):
            job = Job(command=["sh", "-c", script], limits=resolve_limits(), view=View(**view))
            return runner.run(job).stdout.decode().split()

        yield run


@pytest.fixture(params=["/tmp", "/var/tmp", "/dev/shm"])
def place(request, folder_of):
    """A private folder; each run has its own /tmp and /dev/shm, so those take another way."""
    folder = folder_of(parent=request.param)
    if os.geteuid() == 0 and request.param == "/dev/shm":
        folder.chmod(0o755)  # Older kernels cannot map the owners of a tmpfs.
    return folder


def make(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"{name}\n")


def test_a_toolchain_shows_nothing_of_the_home_around_it(shell, place):
    make(place, "tool/bin/a", "secret")
    (place / "shim").symlink_to("tool/../tool/bin")
    script = f"cat {place}/shim/a {place}/secret; ls {place}"
    assert shell(script, toolchain=(f"{place}/shim", "/no/such")) == ["tool/bin/a", "shim", "tool"]


def test_what_is_hidden_stays_so_inside_what_is_shown(shell, place):
    make(place, "a", "b.ans", "tests/1.ans", "tests/venv/c")
    view = {
        "toolchain": (str(place), f"{place}/tests/venv"),
        "hidden": (f"{place}/tests", f"{place}/b.ans"),
    }
    script = f"cd {place}; cat a b.ans tests/1.ans tests/venv/c; touch tests/x || echo refused"
    assert shell(script, **view) == ["a", "tests/venv/c", "refused"]


def test_shares_nest(shell, place):
    make(place, "out/kept/a")
    shares = (Share(f"{place}/out/kept"), Share(str(place)), Share(f"{place}/out", writable=True))
    script = f"cd {place}; for d in . out out/kept; do touch $d/x && echo $d; done"
    assert shell(script, shares=shares) == ["out"]


def test_private_files_in_a_public_share_can_be_read(shell, folder_of):
    folder = folder_of(parent="/var/tmp")
    make(folder, "a")
    folder.chmod(0o755)
    (folder / "a").chmod(0o600)
    assert shell(f"cat {folder}/a", shares=(Share(str(folder)),)) == ["a"]


def test_the_callers_umask_does_not_reach_a_run(sandbox):
    usual = os.umask(0o777)
    try:
        run = sandbox.run(["sh", "-c", "cat sub/a; umask"], files={"sub/a": "a"})
    finally:
        os.umask(usual)
    assert run.stdout == b"a0022\n"


def test_a_replaced_folder_is_seen_anew(shell, place):
    for name in ("first", "second"):
        make(place, f"data/{name}")
        assert shell(f"ls {place}/data", shares=(Share(f"{place}/data"),)) == [name]
        (place / "data").rename(place / name)


@pytest.mark.parametrize("moment", ["between runs", "as the box is made"])
def test_a_system_file_may_be_replaced_as_by_an_upgrade(monkeypatch, folder_of, moment):
    file = folder_of(parent="/var/tmp") / "ld.so.cache"
    file.write_text("old")
    monkeypatch.setattr(mount_plan, "SYSTEM_FILES", (*mount_plan.SYSTEM_FILES, str(file)))
    mount_plan._resolve.cache_clear()
    job, take = Job(command=["cat", str(file)], limits=resolve_limits()), Pool.take

    def upgrade():
        file.with_name("new").write_text("new")
        file.with_name("new").rename(file)

    def take_after_upgrade(*arguments, new):
        monkeypatch.setattr(Pool, "take", take)
        upgrade()
        return take(*arguments, new=True)

    with closing(Runner("namespaces")) as runner:
        if moment == "between runs":
            assert runner.run(job).stdout == b"old"
            upgrade()
        else:
            assert runner.isolation == "namespaces"
            monkeypatch.setattr(Pool, "take", take_after_upgrade)
        assert runner.run(job).stdout == b"new"


def test_files_arguments_and_variables_arrive_as_given(each_sandbox):
    script = 'cat "$1" && echo more >>"$1" && touch sub/new && printf "%s" "$A$HOME"'
    name = "sub/-ä \"'$(x)=\udcff"
    run = each_sandbox.run(
        ["sh", "-c", script, "", name], files={name: b"\0\xff"}, env={"A": "=\n", "HOME": "h"}
    )
    assert (run.stdout, run.stderr) == (b"\0\xff=\nh", b"")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"command": ["a\0b"]}, "holds a NUL"),
        ({"command": ["true", "x" * 200_000]}, "above the maximum of 128 KiB"),
        ({"command": ["/etc"]}, "not an executable file"),
        ({"env": {"A=B": ""}}, "no name for a variable"),
        ({"files": {"../a": b""}}, "no path inside the work folder"),
        ({"files": {"/a": b""}}, "no path inside the work folder"),
        ({"files": {"a": b"", "a/b": b""}}, "both a file and a folder"),
        ({"files": {"a" * 300: b""}}, "too long"),
        ({"collect": ["../*"]}, "give a glob inside the work folder"),
    ],
)
def test_a_bad_job_is_refused(sandbox, options, message):
    with pytest.raises(judgebox.JudgeboxError, match=message):
        sandbox.run(**{"command": ["true"]} | options)


def test_an_unknown_choice_is_refused_with_the_known_ones():
    with pytest.raises(judgebox.JudgeboxError, match="no limiter 'x'; choose auto, cgroup2"):
        judgebox.Sandbox(limiter="x")


def test_many_threads_each_get_their_own_result(sandbox):
    def echo(number):
        limits = judgebox.Limits(memory=random.Random(number).choice(["32M", "64M"]))
        return int(sandbox.run(["cat"], stdin=str(number), limits=limits).stdout)

    with ThreadPoolExecutor(8) as threads:
        assert list(threads.map(echo, range(200))) == list(range(200))


def test_a_forked_child_has_boxes_of_its_own(sandbox):
    sandbox.run(["true"])
    if not (child := os.fork()):
        try:
            right = all(sandbox.run(["echo", "c"]).stdout == b"c\n" for _ in range(20))
            sandbox.close()
            os._exit(not right)
        finally:
            os._exit(2)
    assert all(sandbox.run(["echo", "p"]).stdout == b"p\n" for _ in range(20))
    assert os.waitpid(child, 0)[1] == 0


def test_idle_boxes_are_capped(monkeypatch, tmp_path):
    monkeypatch.setattr(pool, "MAX_IDLE", 2)
    before = set(descendants(os.getpid()))
    with judgebox.Sandbox(isolation="namespaces") as sandbox:
        for name in "abcdef":
            (tmp_path / name).mkdir()
            sandbox.run(["true"], dirs=[tmp_path / name])
        assert len(set(descendants(os.getpid())) - before) <= 2 * 4
