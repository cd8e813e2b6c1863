"""An ordinary user's limits under real systemd, from a cgroup that is root's, as at a login."""

import shlex
import subprocess
import sys
from pathlib import Path

from tests.support.ordinary import USER
from tests.support.traces import eventually

CGROUP = Path("/sys/fs/cgroup/machine")
RUNTIME = f"/run/user/{USER}"


def unit(needs="", **sections):
    sections["Unit"] = ["DefaultDependencies=no", f"Requires={needs}", f"After={needs}"]
    return "".join(f"[{name}]\n" + "\n".join(lines) + "\n" for name, lines in sections.items())


def bus(kind, address):
    start = f"ExecStart=/usr/bin/dbus-daemon --{kind} --address=systemd: --nofork --nopidfile"
    return {
        "dbus.socket": unit(Socket=[f"ListenStream={address}"]),
        "dbus.service": unit("dbus.socket", Service=[start]),
    }


def units(folder):
    """systemd-run asks the user's manager over its bus, which asks the system's to move it."""
    as_user = [f"User={USER}", f"Environment=XDG_RUNTIME_DIR={RUNTIME}", "TimeoutSec=200"]
    manager = [
        *("Type=notify", "Delegate=pids memory", f"RuntimeDirectory=user/{USER}"),
        f"Environment=SYSTEMD_UNIT_PATH={folder}/user",
        "ExecStart=/lib/systemd/systemd --user",
    ]
    login = [f"ExecStart=/bin/sh {folder}/login.sh", f"StandardOutput=file:{folder}/output"]
    return {
        "system": bus("system", "/run/dbus/system_bus_socket")
        | {
            "manager.service": unit("dbus.service", Service=[*as_user, *manager]),
            "login.service": unit("manager.service", Service=[*as_user, *login]),
        },
        "user": bus("session", "%t/bus") | {"default.target": unit("dbus.service")},
    }


BOOT = """set -e
umount /sys/fs/cgroup; mount -t cgroup2 none /sys/fs/cgroup
mount -t tmpfs -o mode=755 none /run
mount --bind "$0/passwd" /etc/passwd; mount --bind "$0/machine-id" /etc/machine-id
exec env -i container=test SYSTEMD_UNIT_PATH="$0/system" SYSTEMD_GENERATOR_PATH=/none \
    SYSTEMD_ENVIRONMENT_GENERATOR_PATH=/none /lib/systemd/systemd --unit=login.service
"""
LOGIN = f"""unset XDG_RUNTIME_DIR
judgebox() {{ {shlex.quote(sys.executable)} -m judgebox "$@"; }}
scopes() {{ find /sys/fs/cgroup -name 'run-*.scope' -o -name 'judgebox-*'; }}
judgebox run -m 16MiB dd if=/dev/zero of=/dev/null bs=64M count=1
for _ in $(seq 100); do [ -z "$(scopes)" ] && break; sleep 0.2; done
echo "left: $(scopes)"
"""


def test_an_ordinary_user_gets_a_cgroup_with_no_set_up(folder_of):
    folder = folder_of()
    folder.chmod(0o755)
    files = {
        "login.sh": LOGIN,
        "passwd": Path("/etc/passwd").read_text() + f"tester:x:{USER}:{USER}::/:/bin/sh\n",
        "output": "",
        "machine-id": "1" * 32 + "\n",
    }
    for manager, texts in units(folder).items():
        (folder / manager).mkdir()
        files |= {f"{manager}/{name}": text for name, text in texts.items()}
    for name, text in files.items():
        (folder / name).write_text(text)
    CGROUP.mkdir()
    command = ["unshare", "--pid", "--kill-child", "--mount-proc", "--uts", "--net"]
    command += ["sh", "-c", 'echo 0 >"$0/cgroup.procs" && exec "$@"', CGROUP]
    with subprocess.Popen([*command, "unshare", "--cgroup", "sh", "-c", BOOT, folder]) as machine:
        eventually(lambda: machine.poll() or "left:" in (folder / "output").read_text(), 200)
        machine.kill()
    output = (folder / "output").read_text()
    assert output.startswith("judgebox: memory_limit (oom_kill)"), output
    assert output.endswith("[namespaces, cgroup2]\nleft: \n"), output
