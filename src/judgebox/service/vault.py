"""All that the service keeps, opened as one."""

import contextlib
import fcntl
import os
from collections.abc import Iterator
from pathlib import Path

import platformdirs
from sqlalchemy import URL

from judgebox.errors import InputError
from judgebox.files.entry import label_of
from judgebox.languages.overrides import Overrides
from judgebox.sandbox.runner import Runner
from judgebox.service.database import Database
from judgebox.service.judge import Judge
from judgebox.service.problems import Problems
from judgebox.service.shelf import Shelf
from judgebox.service.store import Store


class Vault:
    """With no `url`, the database is a file in the folder `data`. Opening it migrates it."""

    def __init__(self, data: str | None, url: str | None) -> None:
        folder = _made(Path(data or platformdirs.user_data_path("judgebox")))
        self.shelf = _made(folder / "problems")
        if not url:
            file = folder / "judgebox.db"
            with contextlib.suppress(OSError):  # SQLite would let all read it.
                os.close(os.open(file, os.O_CREAT | os.O_EXCL, 0o600))
            url = URL.create("sqlite", database=str(file)).render_as_string()
        self.database = Database(url)
        self.name = self.database.migrate()
        self.store, self.problems = Store(self.database), Problems(self.database)
        self.hidden = (str(self.shelf), *self.database.files)

    def judge(self, runner: Runner, toolchains: Overrides) -> Judge:
        """Return a judge that has the stored problems, and whose runs see nothing of ours."""
        shelf = Shelf(self.shelf, self.problems.archive)
        return Judge(runner, toolchains, shelf.problem, self.hidden)

    def close(self) -> None:
        """Close the connections. Later use opens new ones."""
        self.database.close()


@contextlib.contextmanager
def own_default_folder(port: int) -> Iterator[str]:
    """Yield the default folder or, where another server has or had that, one for this port.

    Servers that share a store judge each other's submissions, which nobody has asked for here.
    """
    usual = _made(platformdirs.user_data_path("judgebox"))
    own, lock = usual / f"port-{port}", os.open(usual, os.O_RDONLY)
    try:
        with contextlib.suppress(OSError):
            if not own.exists():
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                own = usual
        yield str(own)
    finally:
        os.close(lock)


def _made(folder: Path) -> Path:
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"cannot use {label_of(folder)}: {error.strerror}; name a folder with --data"
        ) from None
    return folder.resolve()
