"""`judgebox run` and `judgebox doctor`."""

import json
import shutil
import subprocess
import sys

import pytest

JUDGEBOX = [sys.executable, "-m", "judgebox"]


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
    with subprocess.Popen([*JUDGEBOX, "run", "yes"], stdout=-1, stderr=-1) as caller:
        assert caller.stdout.readline() == b"y\n"
        caller.stdout.close()
        assert b"signal (SIGPIPE)" in caller.stderr.read()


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


def test_no_isolation_is_given_only_by_name(cli):
    assert "[none, " not in cli("run", "true").stderr
    assert "[none, " in cli("run", "true", env={"JUDGEBOX_ISOLATION": "none"}).stderr


def test_doctor_names_what_auto_takes(cli, sandbox):
    doctor = json.loads(cli("doctor", "--json").stdout)
    assert (doctor["isolation"], doctor["limiter"]) == (sandbox.isolation, sandbox.limiter)
    assert {tuple(check) for check in doctor["checks"]} == {("name", "ok", "detail", "fix")}
    assert f"isolation {sandbox.isolation}, limiter {sandbox.limiter}" in cli("doctor").stdout
