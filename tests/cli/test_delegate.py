"""`judgebox delegate` where it has no cgroup to hand over. tests/guest has the rest."""

import os
import pwd
import re
import subprocess
import sys

import pytest

DELEGATE = [sys.executable, "-m", "judgebox", "delegate"]
# With the cgroups out of sight, none of this machine's can be altered.
NO_CGROUPS = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs none /sys/fs && exec "$@"', ""]
PRIVILEGED = ["setpriv", "--groups=4,5", "--inh-caps=+kill", "--ambient-caps=+kill"]
PRIVILEGED += ["--securebits=+no_setuid_fixup"]


def as_root(user, *command):
    if os.geteuid():
        pytest.skip("needs root")
    line = [*NO_CGROUPS, *PRIVILEGED, *DELEGATE, "--user", user, "--", *command]
    return subprocess.run(line, capture_output=True, text=True)


def test_without_cgroups_it_warns_drops_every_privilege_and_continues():
    done = as_root("1234:99", "sh", "-c", 'echo "Env: $USER $HOME"; cat /proc/$$/status; exit 7')
    assert (done.returncode, done.stderr.count("\n")) == (7, 1)
    assert "without delegating" in done.stderr
    status = {name: rest.split() for name, rest in re.findall(r"(\w+):(.*)", done.stdout)}
    assert (status["Uid"], status["Gid"], status["Groups"]) == (["1234"] * 4, ["99"] * 4, [])
    assert [int(status[f"Cap{each}"][0], 16) for each in ("Inh", "Prm", "Eff", "Bnd", "Amb")] == [
        0
    ] * 5
    assert (status["NoNewPrivs"], status["Env"]) == (["1"], ["1234", "/"])
    assert not int(status["SigIgn"][0], 16) & 1 << 12  # SIGPIPE


def test_a_name_gives_the_ids_and_the_home():
    user = pwd.getpwnam("nobody")
    printed = as_root("nobody", "/bin/sh", "-c", "echo $(id -u) $(id -G) $USER $HOME").stdout
    assert printed == f"{user.pw_uid} {user.pw_gid} nobody {user.pw_dir}\n"


@pytest.mark.parametrize(
    ("user", "command", "words"),
    [
        ("no-such-user", "id", "there is no user"),
        ("4294967295", "id", "there is no user"),
        ("0:1", "id", "is root"),
        ("1234", "/no/such", "cannot start '/no/such'"),
    ],
)
def test_bad_input_starts_nothing(user, command, words):
    done = as_root(user, command)
    assert (done.returncode, done.stdout, words in done.stderr) == (2, "", True)


def test_an_ordinary_user_can_only_stay_itself(ordinary_user):
    def delegate(user):
        line = ordinary_user.command(*DELEGATE, "--user", user, "id", "-u", cgroups=False)
        return subprocess.run(line, capture_output=True, text=True)

    same, other = delegate(65533), delegate(1234)
    assert (same.stdout, same.stderr) == ("65533\n", "")
    assert (other.returncode, other.stdout, "only root" in other.stderr) == (2, "", True)
