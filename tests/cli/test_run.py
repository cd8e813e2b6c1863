"""`judgebox run` and `judgebox doctor`."""

import json
import os
import shlex
import shutil
import subprocess
import sys

import pytest

from judgebox.languages import catalog
from judgebox.sandbox.filesystem.collect import is_collected

JUDGEBOX = [sys.executable, "-m", "judgebox"]


def shell(script, cwd):
    """Run a script in which `judgebox` is the one under test."""
    script = f'judgebox() {{ {shlex.join(JUDGEBOX)} "$@"; }}; {script}'
    return subprocess.run(["sh", "-c", script], cwd=cwd, input="", capture_output=True, text=True)


def test_streams_pass_through_and_a_summary_follows(cli):
    done = cli("run", "sh", "-c", "cat /dev/stdin; echo said >&2", input=b"\xff\0")
    assert (done.returncode, done.stdout) == (0, "\udcff\0")
    assert done.stderr.startswith("said\njudgebox: ok, cpu ")
    assert done.stderr.count("\n") == 2


def test_a_file_on_stdin_is_seekable_and_safe(tmp_path):
    path = tmp_path / "input"
    path.write_text("one\ntwo\n")
    with path.open("r+") as file:
        script = "echo x >&0; cat /dev/stdin /dev/stdin"
        done = subprocess.run([*JUDGEBOX, "run", "sh", "-c", script], stdin=file, stdout=-1)
    assert (done.stdout, path.read_text()) == (b"one\ntwo\n" * 2, "one\ntwo\n")


def test_a_reader_that_leaves_ends_the_program():
    command = [*JUDGEBOX, "run", "-t", "60", "sh", "-c", "while echo y; do sleep 0.01; done"]
    with subprocess.Popen(command, stdout=-1, stderr=-1) as caller:
        assert caller.stdout.readline() == b"y\n"
        caller.stdout.close()
        assert b"signal (SIGPIPE)" in caller.stderr.read()


def test_a_slow_reader_does_not_hold_the_program_up(tmp_path):
    script = "head -c 5000000 /dev/zero; echo written >&2"
    with subprocess.Popen([*JUDGEBOX, "run", "sh", "-c", script], stdout=-1, stderr=-1) as caller:
        assert caller.stderr.readline() == b"written\n"
        assert caller.stdout.read() == bytes(5_000_000)
        assert caller.wait() == 0


def test_output_that_cannot_be_written_is_a_host_fault(tmp_path):
    done = shell("judgebox run echo a >/dev/full", tmp_path)
    assert (done.returncode, done.stderr.count("\n")) == (3, 1)
    assert "stdout: No space left" in done.stderr
    assert shell("judgebox run sh -c 'echo a >&2' 2>/dev/full", tmp_path).returncode == 3


def test_joined_streams_keep_their_order_behind_a_slow_reader(tmp_path):
    # The shared folder tells the reader when both writes have been made.
    script = "head -c 5000000 /dev/zero; sleep 0.3; echo last >&2; touch done"
    reader = "until [ -e done ]; do sleep 0.05; done; cat"
    line = f"judgebox run --dir .:rw --cwd . sh -c '{script}' 2>&1 | ({reader})"
    assert shell(line, tmp_path).stdout.index("last\njudgebox: ok") == 5_000_000


@pytest.mark.parametrize("closed", ["<&-", ">&-", "2>&-", "<&- >&- 2>&-"])
def test_a_closed_stream_is_dev_null(tmp_path, closed):
    done = shell(f"judgebox run sh -c 'cat; echo out; echo err >&2' {closed}", tmp_path)
    assert (done.returncode, done.stdout) == (0, "" if ">&-" in closed.split() else "out\n")
    assert done.stderr.partition(",")[0] == ("" if "2>&-" in closed else "err\njudgebox: ok")


def test_a_background_job_is_not_stopped_by_typing():
    keyboard, terminal = os.openpty()
    os.write(keyboard, b"typed\n")
    job = shlex.join([*JUDGEBOX, "run", "sleep", "0.2"])
    script = f'set -m; {job} & wait $!; echo "status $?"; kill -9 $! 2>&-; read a; echo $a'
    done = subprocess.run(
        ["setsid", "-wc", "bash", "-c", script], stdin=terminal, stdout=-1, stderr=terminal
    )
    os.close(terminal)
    os.close(keyboard)
    assert done.stdout == b"status 0\ntyped\n"


@pytest.mark.parametrize(
    ("line", "status"),
    [("true", 0), ("python3 -V", 0), ("--dir . true", 2), ("--collect a true", 2)],
)
def test_a_deleted_current_folder_matters_only_where_it_is_used(tmp_path, line, status):
    done = shell(f"mkdir gone; cd gone; rmdir ../gone; judgebox run {line}", tmp_path)
    assert (done.returncode, done.stderr.count("\n")) == (status, 1)
    assert ("current folder has been deleted" in done.stderr) == bool(status)


def test_a_named_file_is_collected_only_if_it_has_changed(cli, tmp_path):
    for name in ("in.txt", "out.txt"):
        (tmp_path / name).write_text(name)
        os.utime(tmp_path / name, (0, 0))
    command = ["sh", "-c", 'cat "$0" >"$1"', "in.txt", "./out.txt"]
    assert cli("run", "--collect", "*.txt", *command, cwd=tmp_path).returncode == 0
    assert (tmp_path / "out.txt").read_text() == "in.txt"
    assert (tmp_path / "in.txt").stat().st_mtime == 0


def test_wildcards_collect_no_dot_files(cli, tmp_path):
    script = "mkdir -p .git/hooks d; touch .bashrc .git/hooks/a d/.b d/c .named"
    cli("run", "--collect", "**", "--collect", ".named", "sh", "-c", script, cwd=tmp_path)
    assert {path.name for path in tmp_path.rglob("*")} == {".named", "d", "c"}
    assert not is_collected(".git/a", ["*/*", "**/a", "?git/a", "[.]git/a"])
    assert all(is_collected("a/.b/c", [glob]) for glob in ("**/.b/**", "*/.*/c", "**/**/.b/c"))


def test_a_plain_run_imports_no_library(cli):
    lines = cli("run", "-t", "1", "true", env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr.splitlines()
    imported = {line.rpartition("|")[2].strip() for line in lines}
    assert "judgebox.sandbox.runner" in imported
    assert not imported & {"rich", "msgspec", "platformdirs", "tomllib"}


def test_every_command_of_a_toolchain_is_recognised():
    for name, language in catalog.languages().items():
        for word in (*language.toolchain.programs, *language.toolchain.tools):
            assert catalog.of_command(word) == name


def test_named_files_are_visible_and_read_only(cli, tmp_path):
    here = tmp_path / "here"
    (here / "sub").mkdir(parents=True)
    shutil.copy("/bin/cat", here / "a.out")
    names = ["-a b", "sub/c", "../d", str(tmp_path / "e")]
    for name in [*names, "unnamed"]:
        (here / name).write_text(f"{name}\n")
    assert cli("run", "./a.out", "--", *names, cwd=here).stdout.splitlines() == names
    script = 'for f; do echo x >>"$f"; done; cat unnamed'
    assert cli("run", "sh", "-c", script, "", *names, cwd=here).stdout == ""
    assert [(here / name).read_text() for name in names] == [f"{name}\n" for name in names]


def test_python_is_the_callers(cli, tmp_path):
    (tmp_path / "a.py").write_text("import sys; print(sys.prefix)")
    expected = subprocess.check_output(["python3", "a.py"], cwd=tmp_path, text=True)
    assert cli("run", "python3", "a.py", cwd=tmp_path).stdout == expected


def test_folders_variables_collecting_and_the_report(cli, tmp_path):
    (tmp_path / "out").mkdir()
    script = "echo $A >a; mkdir ~/d; echo b >~/d/b.txt; exit 7"
    options = ["--dir", "out:rw", "--cwd", "out", "--env", "A=1", "--collect", "d/*.txt"]
    done = cli("run", *options, "--report", "r.json", "--", "sh", "-c", script, cwd=tmp_path)
    assert (done.returncode, "nonzero_exit (code 7)" in done.stderr) == (1, True)
    assert ((tmp_path / "out/a").read_text(), (tmp_path / "d/b.txt").read_text()) == ("1\n", "b\n")
    assert json.loads((tmp_path / "r.json").read_text())["exit_code"] == 7


@pytest.mark.parametrize("name", ["link", "link/secret"])
def test_collecting_never_writes_through_a_link(cli, tmp_path, name):
    (tmp_path / "here").mkdir()
    (tmp_path / "secret").write_text("kept")
    (tmp_path / "here/link").symlink_to(tmp_path if "/" in name else tmp_path / "secret")
    script = f"mkdir -p $(dirname {name}); echo >{name}"
    done = cli("run", "--collect", "**", "sh", "-c", script, cwd=tmp_path / "here")
    assert (done.returncode, (tmp_path / "secret").read_text()) == (2, "kept")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-m", "256", "true"], "write 256MiB"),
        (["-t", "0", "true"], "above zero"),
        (["--env", "A", "true"], "NAME=VALUE"),
        (["--dir", "/no/such", "true"], "does not exist"),
        (["--report", "/no/such/r.json", "true"], "cannot write the report"),
        (["--isolation", "chroot", "true"], "choose auto, namespaces"),
        (["no-such-command"], "not in the sandbox"),
    ],
)
def test_bad_input_gets_one_line(cli, arguments, message):
    done = cli("run", *arguments)
    assert (done.returncode, message in done.stderr, done.stderr.count("\n")) == (2, True, 1)


@pytest.mark.parametrize(
    ("flags", "value"), [(["--cap-address-space"], ""), ([], "1"), ([], "true"), ([], "0")]
)
def test_the_address_space_is_capped_on_request(cli, flags, value):
    line = ["run", "--limiter", "poll", "-m", "64MiB", *flags, "sh", "-c", "ulimit -v"]
    printed = cli(*line, env={"JUDGEBOX_CAP_ADDRESS_SPACE": value}).stdout
    assert printed == ("unlimited\n" if value == "0" else f"{128 * 1024}\n")


def test_no_isolation_is_given_only_by_name(cli):
    assert "[none, " not in cli("run", "true").stderr
    assert "[none, " in cli("run", "true", env={"JUDGEBOX_ISOLATION": "none"}).stderr


def test_doctor_names_what_auto_takes(cli, sandbox):
    doctor = json.loads(cli("doctor", "--json").stdout)
    assert (doctor["isolation"], doctor["limiter"]) == (sandbox.isolation, sandbox.limiter)
    assert {tuple(check) for check in doctor["checks"]} == {("name", "ok", "detail", "fix")}
    assert f"isolation {sandbox.isolation}, limiter {sandbox.limiter}" in cli("doctor").stdout
