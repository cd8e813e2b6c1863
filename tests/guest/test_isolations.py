"""The fallback isolations on cgroup v2, and on a Landlock that lacks truncation and signals."""

import pytest

from judgebox.host import kernel
from tests.sandbox import test_confinement
from tests.sandbox.test_confinement import targets_of  # noqa: F401


def test_no_attack_succeeds_on_an_old_landlock(sandbox_of, targets_of):  # noqa: F811
    assert kernel.landlock_abi() == 2
    test_confinement.test_no_attack_succeeds(sandbox_of("landlock", "cgroup2", "user"), targets_of)


@pytest.mark.parametrize("isolation", ["bwrap", "landlock"])
def test_the_cgroup_stops_a_hog(sandbox_of, probe_in, isolation):
    run = probe_in(sandbox_of(isolation, "cgroup2", "user"), "touch", 64, memory="16MiB")
    assert (run.isolation, run.status, run.cause) == (isolation, "memory_limit", "oom_kill")
