"""Fixtures for every part, the use of all cores, the quick subset, and no skipping in CI."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import pytest

import judgebox
from judgebox.host.cgroups import cgroup_of
from judgebox.sandbox.isolations import CONFINING
from tests.support.callers import Local, OrdinaryUser, Remote

CGROUP_LIMITER = "cgroup1" if cgroup_of("memory") else "cgroup2"
THIS_CALLER = "user" if os.geteuid() else "root"
CALLERS = [
    (isolation.name, limiter, caller)
    for isolation in CONFINING
    for limiter in (CGROUP_LIMITER, "poll")
    for caller in ("root", "user")
]
QUICK_CALLERS = [
    ("namespaces", CGROUP_LIMITER, THIS_CALLER),
    ("landlock", "poll", "user"),
]
"""The strongest and the weakest sandbox, which stand for all in the quick subset."""
QUICK_LIST = Path(__file__).parents[1] / "scripts/quick-tests.txt"


@pytest.hookimpl(wrapper=True)
def pytest_cmdline_main(config):
    """Start a worker on each core, unless `-n` is given, or one file is run or debugged."""
    option = config.option
    is_open = (
        config.pluginmanager.hasplugin("xdist")
        and not hasattr(config, "workerinput")
        and option.numprocesses is None
    )
    paths = {argument.partition("::")[0] for argument in config.args}
    is_one_file = len(paths) == 1 and paths.pop().endswith(".py")
    if is_open and not (is_one_file or option.usepdb or option.trace or option.capture == "no"):
        option.numprocesses = "logical"
        if option.dist == "no":
            option.dist = "loadfile"  # The tests of a file share servers and compiled programs.
    return (yield)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """Mark the tests of the quick list, and warn of names in it that no test has any more."""
    names = {line for line in QUICK_LIST.read_text().splitlines() if line.startswith("test_")}
    for item in items:
        parameters = item.callspec.params if hasattr(item, "callspec") else {}
        caller = parameters.get("each_sandbox", QUICK_CALLERS[0])
        if item.originalname in names and caller in QUICK_CALLERS:
            item.add_marker("quick")
    stale = names - {item.originalname for item in items}
    if stale and config.option.markexpr == "quick" and not config.option.file_or_dir:
        message = f"{QUICK_LIST.name} names tests that do not exist: {', '.join(sorted(stale))}"
        warnings.warn(pytest.PytestWarning(message), stacklevel=1)


def pytest_configure():
    # A background job ignores Ctrl-C, and what tests interrupt would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # Many container images set this, and then each command that a test starts compiles judgebox.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    sys.dont_write_bytecode = False


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _no_skip_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _no_skip_in_ci((yield))


def _no_skip_in_ci(report):
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"skipped in CI: {report.longrepr}"
    return report


@pytest.fixture(scope="session", autouse=True)
def _private_settings(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        # Workers share the cache, since it takes minutes to fill for Go, Kotlin and images.
        own = tmp_path_factory.getbasetemp()
        cache = (own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) / "cache"
        cache.mkdir(exist_ok=True)
        patch.setenv("XDG_CACHE_HOME", str(cache))
        for kind in ("CONFIG", "DATA", "STATE"):
            patch.setenv(f"XDG_{kind}_HOME", str(tmp_path_factory.mktemp(kind.lower())))
        for name in list(os.environ):
            if name.startswith("JUDGEBOX_") and name != "JUDGEBOX_SUPERVISOR":
                patch.delenv(name)
        yield


@pytest.fixture(scope="session")
def sandbox():
    """The sandbox that `auto` gives."""
    with judgebox.Sandbox() as made:
        yield made


@pytest.fixture(scope="session")
def base():
    if not (name := os.environ.get("TEST_BASE_IMAGE")):
        pytest.skip("needs a Docker engine with a base image: see scripts/with-docker")
    return name


@pytest.fixture(scope="session")
def postgres():
    from tests.support.servers import Postgres

    if not Postgres.program():
        pytest.skip("PostgreSQL is missing")
    with Postgres() as server:
        yield server


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    if not (path := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("chromium is missing")
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=quiet)


@pytest.fixture(scope="session")
def ordinary_user():
    if os.geteuid():
        pytest.skip("needs root, to become another user")
    user = OrdinaryUser()
    yield user
    user.close()


@pytest.fixture(scope="session")
def sandbox_of(request):
    """Returns the one sandbox for an isolation, a limiter and a caller, or skips."""
    made = {}
    user = None if os.geteuid() else request.getfixturevalue("ordinary_user")

    def get(isolation, limiter, caller, **options):
        if caller == "root" and not user:
            pytest.skip("needs root")
        key = (isolation, limiter, caller, *options.items())
        if key not in made:
            options |= {"isolation": isolation, "limiter": limiter}
            if isolation == "image":
                options |= {"isolation": "namespaces", "image": request.getfixturevalue("base")}
            if (isolation, caller) == ("landlock", "root"):  # Its runs cannot reach root's home.
                options["toolchains"] = {"python": "/usr/bin/python3"}
            made[key] = Remote(user, **options) if user and caller == "user" else Local(**options)
        try:
            assert made[key].limiter == limiter
        except judgebox.JudgeboxError as error:
            pytest.skip(str(error))
        return made[key]

    yield get
    for each in made.values():
        each.close()


@pytest.fixture(params=[*CALLERS, ("image", CGROUP_LIMITER, THIS_CALLER)], ids="-".join)
def each_sandbox(request, sandbox_of):
    """Every isolation with every limiter, as root and as an ordinary user. `uid` is the caller."""
    return sandbox_of(*request.param)


@pytest.fixture
def folder_of():
    """Returns a new private folder that belongs to a sandbox's caller, or to this process."""
    made = []

    def make(caller=None, parent=None):
        made.append(Path(tempfile.mkdtemp(prefix="shared-", dir=parent)).resolve())
        if caller and caller.uid != os.geteuid():
            os.chown(made[-1], caller.uid, caller.uid)
        return made[-1]

    yield make
    for folder in made:
        shutil.rmtree(folder)


@pytest.fixture
def cli():
    """Runs `judgebox`, and returns the completed process with its output as text."""

    def run(*arguments, input=b"", env=None, cwd=None):
        done = subprocess.run(
            [sys.executable, "-m", "judgebox", *map(str, arguments)],
            input=input,
            env=os.environ | (env or {}),
            cwd=cwd,
            capture_output=True,
        )
        done.stdout = done.stdout.decode(errors="surrogateescape")
        done.stderr = done.stderr.decode(errors="surrogateescape")
        assert "Traceback" not in done.stderr or "judgebox/" not in done.stderr
        return done

    return run
