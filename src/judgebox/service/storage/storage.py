"""Opens the data folder and the database."""

import contextlib
import fcntl
import os
from pathlib import Path

import platformdirs
from sqlalchemy import URL

from judgebox.errors import InputError
from judgebox.files.entry import label_of
from judgebox.service.storage.database import Database
from judgebox.service.storage.problems import ProblemStore
from judgebox.service.storage.submissions import SubmissionStore


class Storage:
    """The stores, on a migrated database. With no `url`, that is a file in the folder `data`."""

    def __init__(self, data: str | None, url: str | None) -> None:
        folder = _make_folder(Path(data or platformdirs.user_data_path("judgebox")))
        self.cache_folder = _make_folder(folder / "problems")
        if not url:
            file = folder / "judgebox.db"
            with contextlib.suppress(OSError):  # SQLite would make it world-readable.
                os.close(os.open(file, os.O_CREAT | os.O_EXCL, 0o600))
            url = URL.create("sqlite", database=str(file)).render_as_string()
        self.database = Database(url)
        self.name = self.database.migrate()
        self.submissions = SubmissionStore(self.database)
        self.problems = ProblemStore(self.database)
        self.hidden = (str(self.cache_folder), *self.database.files)  # Runs must not see them.


def default_data_folder(port: int) -> str:
    """Lock the default folder until exit. If another server has it, return one for this port.

    Servers that share a database judge each other's submissions, which must not happen by default.
    """
    usual = _make_folder(platformdirs.user_data_path("judgebox"))
    own = usual / f"port-{port}"
    with contextlib.suppress(OSError):
        if not own.exists():
            fcntl.flock(os.open(usual, os.O_RDONLY), fcntl.LOCK_EX | fcntl.LOCK_NB)
            return str(usual)
    return str(own)


def _make_folder(folder: Path) -> Path:
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot use {label_of(folder)}: {error.strerror}; set --data") from None
    return folder.resolve()
