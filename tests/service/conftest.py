import contextlib

import pytest

from tests.support.servers import Server


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """A shared server with the default options."""
    with Server(tmp_path_factory.mktemp("data"), "--drain", "0") as started:
        yield started
    assert '"level": "error"' not in started.log


@pytest.fixture
def serve(tmp_path):
    """Starts a server of the test's own."""
    with contextlib.ExitStack() as stack:
        yield lambda *options: stack.enter_context(
            Server(tmp_path / "data", "--drain", "0", *options)
        )
