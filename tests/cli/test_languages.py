"""`judgebox languages`."""

import json
import platform
import sys

from tests.languages.installed import missing


def test_every_language_passes_its_self_test(cli):
    done = cli("languages", "--test", "--json")
    rows = {row["name"]: row for row in json.loads(done.stdout)}
    assert done.returncode == 0, rows
    for name in {"c", "cpp", "java", "python"} - set(missing()):
        assert (rows[name]["available"], rows[name]["self_test"]) == (True, True)
        assert rows[name]["version"][0].isdigit()
    assert ".cc" in rows["cpp"]["extensions"]


def test_the_table_shows_what_is_missing_and_what_was_named(cli, tmp_path):
    env = {"JUDGEBOX_TOOLCHAIN": f"python={sys.executable}"}
    done = cli("languages", "--toolchain", f"java={tmp_path}", env=env)
    rows = {line.split()[0]: line for line in done.stdout.splitlines()}
    assert done.returncode == 0
    assert rows["java"].split()[1] == "missing"
    assert "apt install" in rows["java"]
    assert rows["python"].split()[1] == platform.python_version()
    assert rows["python"].endswith(sys.executable)


def test_a_failed_self_test_exits_with_3(cli, tmp_path):
    (tmp_path / "gcc").write_text('#!/bin/sh\necho gcc version 1.0\n[ "$1" = -v ]\n')
    (tmp_path / "gcc").chmod(0o755)
    done = cli("languages", "--test", "--toolchain", f"c={tmp_path}")
    assert done.returncode == 3
    assert "self-test FAILED" in done.stdout
