"""Parsing, help and usage errors. tests/compatibility has the released spellings."""

import os
import subprocess
import sys

import pytest

from judgebox.cli.commands import COMMANDS, serve
from judgebox.cli.parser import Parser


def parse_serve(*argv):
    serve.add_arguments(parser := Parser("judgebox serve", ""))
    return parser.parse(list(argv))


def test_a_flag_replaces_its_variable_and_that_the_default(monkeypatch):
    for name, value in {"PRELOAD": " a  b", "PORT": "010", "HOST": "", "MAX_BATCH": "x"}.items():
        monkeypatch.setenv(f"JUDGEBOX_{name}", value)
    args = parse_serve("--max-batch=08", "--token", "-abc", "--max-output-limit", "1K")
    assert (args.preload, args.port, args.host) == (["a", "b"], 10, "127.0.0.1")
    assert (args.max_batch, args.token, args.max_output) == (8, "-abc", "1K")
    assert parse_serve("--max-batch=1", "--preload", "c", "--preload=-d").preload == ["c", "-d"]


@pytest.mark.parametrize(("text", "is_set"), [("1", True), ("Yes", True), ("OFF", False)])
def test_a_boolean_variable(monkeypatch, text, is_set):
    monkeypatch.setenv("JUDGEBOX_CAP_ADDRESS_SPACE", text)
    assert bool(parse_serve().cap_address_space) == is_set


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("jugde", "no such command: 'jugde' (did you mean judge?)"),
        ("image biuld", "did you mean build?"),
        ("run --wall 1 true", "did you mean --wall-time"),
        ("run -x true", "no such option: -x"),
        ("run --cores x true", "--cores takes a whole number"),
        ("run --dir", "--dir option requires 1 argument"),
        ("run -t 1 --", "missing argument COMMAND"),
        ("judge a", "missing argument PROBLEM; see 'judgebox judge --help'"),
        ("judge a b c", "unexpected argument 'c'"),
        ("judge a b --all=1", "does not take a value"),
        ("judge a b --tolerance x", "--tolerance"),
        ("batch a", "missing option --out"),
        ("worker", "missing option --broker"),
    ],
)
def test_a_usage_error_is_one_line(cli, line, message):
    done = cli(*line.split())
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert message in done.stderr


@pytest.mark.parametrize("name", ["JUDGEBOX_JOBS", "JUDGEBOX_CAP_ADDRESS_SPACE"])
def test_a_bad_variable_is_named(cli, name):
    done = cli("worker", env={name: "many", "JUDGEBOX_BROKER": "unused"})
    assert (done.returncode, f"{name} takes" in done.stderr) == (2, True)


@pytest.mark.parametrize(("argv", "status"), [([], 2), (["-h"], 0)])
def test_the_help_lists_the_commands(cli, argv, status):
    done = cli(*argv)
    assert done.returncode == status
    assert all(f"\n  {name} " in done.stdout for name in COMMANDS)


def test_a_commands_help_has_groups_defaults_and_variables(cli):
    text = " ".join(cli("run", "-h").stdout.split())
    assert "Limits: -t TIME, --cpu-time TIME" in text
    assert "Default: auto. [$JUDGEBOX_LIMITER]" in text


def test_the_version(cli):
    assert cli("--version").stdout.startswith("judgebox 0.")


def test_help_into_a_closed_pipe_is_silent():
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([sys.executable, "-m", "judgebox", "-h"], stdout=writer, stderr=-1)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


@pytest.mark.parametrize("command", ["run", "budget"])
def test_only_the_called_command_is_imported(cli, command):
    log = cli(command, "true", env={"PYTHONVERBOSE": "1"}).stderr
    assert [name for name in COMMANDS if f"'judgebox.cli.commands.{name}'" in log] == [command]
