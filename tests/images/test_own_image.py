"""The image that the project's Dockerfile builds."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from judgebox.images.store import open_image
from tests.images.conftest import docker

ROOT = Path(__file__).parents[2]

# What an engine does for a container whose cgroup is writable. The guest has no engine.
CONTAINER = """set -e
echo +memory +pids >/sys/fs/cgroup/cgroup.subtree_control
mkdir /sys/fs/cgroup/container; echo 0 >/sys/fs/cgroup/container/cgroup.procs
exec unshare --cgroup --mount sh -ec '
    cd "$0"; chown 1000 home/judge; chmod 1777 tmp; mount --bind . .; cd "$0"
    mount -t proc none proc; mount --rbind /dev dev; mount -t tmpfs none sys
    mkdir -p sys/fs/cgroup sys/kernel; mount --bind /sys/kernel sys/kernel
    mount -t cgroup2 none sys/fs/cgroup
    pivot_root . mnt; /mnt/usr/bin/umount -l /mnt; cd /tmp
    exec env -i PATH=/usr/local/bin:/usr/bin "$@"' "$0" "$@"
"""


@pytest.fixture(scope="module")
def own_image(base, tmp_path_factory):
    context = tmp_path_factory.mktemp("context") / "project"
    shutil.copytree(ROOT, context, ignore=shutil.ignore_patterns(".venv", ".git", ".*_cache"))
    shutil.copytree(os.environ["TEST_WHEELS"], context / "wheels")
    settings = (f"BASE={base}", "PACKAGES=gcc python3-venv", "PIP_NO_INDEX=1", "EXTRAS=")
    docker("build", "-t", "own-image", *(f"--build-arg={each}" for each in settings), context)
    docker(
        "build",
        "-t",
        "with-example",
        "-f-",
        ROOT / "examples",
        input="FROM own-image\nCOPY sum /sum",
    )
    return "with-example"


def assert_judged(output, isolation, limiter):
    judgement = json.loads(output)
    assert judgement["verdict"] == "AC"
    assert (judgement["tests"][0]["isolation"], judgement["tests"][0]["limiter"]) == (
        isolation,
        limiter,
    )


@pytest.mark.parametrize("name", ["solution.cpp", "solution.java", "solution.py"])
def test_it_judges_in_a_default_container(own_image, name):
    command = ("judgebox", "judge", f"/sum/{name}", "/sum/tests", "--json")
    assert_judged(docker("run", "--rm", "--pull=never", own_image, *command), "landlock", "poll")


def test_it_judges_with_a_delegated_cgroup_in_the_guest(own_image):
    if not shutil.which("qemu-system-x86_64"):
        pytest.skip("qemu-system-x86_64 is missing")
    entrypoint = json.loads(docker("inspect", "-f", "{{json .Config.Entrypoint}}", own_image))
    command = [*entrypoint, "judgebox", "judge", "/sum/solution.sh", "/sum/tests", "--json"]
    container = ["unshare", "--pid", "--fork", "sh", "-c", CONTAINER, open_image(own_image).folder]
    guest = [ROOT / "scripts/in-v2-guest", *container]
    env = {name: value for name, value in os.environ.items() if name != "XDG_CACHE_HOME"}
    done = subprocess.run([*guest, *command], env=env, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, ""), done.stdout
    assert_judged(done.stdout, "namespaces", "cgroup2")
