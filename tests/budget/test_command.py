"""`judgebox budget`."""

import json
import re
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from judgebox.budget.answers import watcher

SOON = ("--wall-time", "3.5", "--time-headroom", "1.5", "--answer", "^(SAFE|VIOLATION)$")


def test_a_tool_that_ends_by_itself_keeps_its_streams_and_status(cli):
    done = cli("budget", "--", "sh", "-c", "cat; echo note >&2; exit 7", input=b"a\nb")
    assert (done.returncode, done.stdout, done.stderr) == (7, "a\nb", "note\n")
    assert cli("budget", "sh", "-c", "kill -ABRT $$").returncode == 134


@pytest.mark.parametrize(
    ("script", "output"),
    [
        ("echo VIOLATION; echo more; sleep 20", "VIOLATION\nmore\nVIOLATION\n"),
        ("printf SAFE; sleep 20", "SAFE\nUNKNOWN\n"),
        ("trap 'echo VIOLATION; exit 1' TERM; sleep 20 & wait", "VIOLATION\nVIOLATION\n"),
        ("(trap 'sleep 0.1; echo SAFE; exit' TERM; sleep 20 & wait); :", "SAFE\nSAFE\n"),
        ("(trap '' TERM; sleep 20; echo SAFE); :", "UNKNOWN\n"),
        ("trap 'printf SAFE; exit 0' TERM; sleep 20 & wait", "SAFE\nSAFE\n"),
        ("trap '' TERM; sleep 20; echo SAFE", "UNKNOWN\n"),
    ],
)
def test_a_stopped_tool_ends_with_its_own_answer_or_unknown(cli, script, output):
    done = cli("budget", *SOON, "--", "sh", "-c", script)
    assert (done.returncode, done.stdout) == (0, output)


def test_a_memory_hog_gets_no_sigterm(cli, tmp_path):
    script = "trap 'echo SAFE' TERM; head -c 400M /dev/zero | tail"
    done = cli("budget", "-m", "200MB", "--stats", tmp_path / "s.json", "sh", "-c", script)
    assert (done.returncode, done.stdout) == (0, "UNKNOWN\n")
    stops = json.loads((tmp_path / "s.json").read_text())["resources"]["stop_counts"]
    assert stops == {"out_of_memory": 1}


def test_a_sigterm_from_the_harness_is_a_soft_limit():
    command = [sys.executable, "-m", "judgebox", "budget", "sh", "-c", "echo up; sleep 20"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.terminate()
        assert (process.stdout.read(), process.wait()) == (b"UNKNOWN\n", 0)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [(["no-such-tool"], "cannot run"), (["--answer", "(", "true"], "no regular expression")],
)
def test_bad_input_gets_one_message(cli, arguments, words):
    done = cli("budget", *arguments)
    assert done.returncode == 2
    assert words in done.stderr


@settings(derandomize=True, deadline=None)
@given(
    st.sampled_from(["ab", "^(a|bc)$", "a?b", "(?i)A", "(?i:A)b", "a(b|)c", "é+a", "[ab]c", "a|"]),
    st.lists(st.text("abcé", min_size=1, max_size=4), min_size=1, max_size=4),
)
def test_the_literal_prefilter_agrees_with_the_expression(pattern, lines):
    found = []
    watcher(pattern, found.append)("".join(f"{line}\n" for line in lines).encode())
    assert found == [line for line in lines if re.search(pattern, line)][-1:]
