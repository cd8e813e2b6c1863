"""An unpacked image as the root."""

import subprocess
from contextlib import closing

import pytest

from judgebox.errors import HostError, InputError
from judgebox.limits import resolve_limits
from judgebox.sandbox.job import Image, Job, Share, View
from judgebox.sandbox.runner import Runner
from tests.conftest import THIS_CALLER

FINDER = """
#include <stdio.h>
#include <unistd.h>
int main(int count, char **paths) {
    while (--count) putchar(access(*++paths, R_OK) ? '-' : access(*paths, W_OK) ? 'r' : 'w');
}
"""


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    root = tmp_path_factory.mktemp("image")
    for folder in ("opt/tools", "var/lib", "var/tmp", "tmp/left", "sys/left", "empty"):
        (root / folder).mkdir(parents=True)
    (root / "var/lib/own").touch()
    (root / "bin").symlink_to("/opt/tools")
    (root / "host").symlink_to("/usr")
    command = ["cc", "-static", "-x", "c", "-", "-o", root / "opt/tools/find"]
    subprocess.run(command, input=FINDER.encode(), check=True)
    return Image(str(root), {"PATH": "/opt/tools"})


@pytest.mark.parametrize("isolation", ["namespaces", "bwrap"])
def test_a_run_sees_the_image_and_its_shares_and_none_of_the_host(
    sandbox_of, image, folder_of, isolation
):
    sandbox_of(isolation, "poll", THIS_CALLER)
    share = folder_of(parent="/var/tmp")
    share.chmod(0o755)
    expected = {"/bin/find": "r", "/var/lib/own": "r", str(share): "r", "/tmp": "w"}
    expected |= dict.fromkeys(("/usr", "/host", "/tmp/left", "/sys", image.folder), "-")
    view = View(shares=(Share(str(share)),))
    with closing(Runner(isolation, image=image)) as runner:
        run = runner.run(Job(command=["find", *expected], limits=resolve_limits(), view=view))
    assert dict(zip(expected, run.stdout.decode(), strict=True)) == expected


def test_a_share_below_a_link_of_the_images_is_refused(image, tmp_path):
    (tmp_path / "var").symlink_to("elsewhere")
    view = View(shares=(Share("/var/tmp"),))
    runner = Runner(image=Image(str(tmp_path)))
    with closing(runner), pytest.raises(InputError, match="not the same kind of file"):
        runner.run(Job(command=["find"], limits=resolve_limits(), view=view))


@pytest.mark.parametrize("isolation", ["landlock", "none"])
def test_an_isolation_with_no_root_of_its_own_refuses(image, isolation):
    with pytest.raises(HostError, match="leave out --image"):
        Runner(isolation, image=image).run(Job(command=["find"], limits=resolve_limits()))
