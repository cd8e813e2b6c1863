"""Merging the `resources` section into a JSON file that the tool may write to as well."""

import contextlib
import json
import os
from typing import Any

from judgebox.errors import InputError
from judgebox.units import MiB, format_size

MAX_SIZE = 16 * MiB


def load(path: str) -> dict[str, Any]:
    """Return what the file holds. Raises `InputError` unless that is nothing or a JSON object."""
    if not os.path.exists(path):
        return {}
    try:
        if not os.path.isfile(path):
            raise ValueError("it is no regular file")
        with open(path, "rb") as file:
            data = file.read(MAX_SIZE + 1)
        if len(data) > MAX_SIZE:
            raise ValueError(f"it is above the maximum of {format_size(MAX_SIZE)}")
        document = json.loads(data) if data.strip() else {}
        if not isinstance(document, dict):
            raise ValueError("it holds no JSON object")
    except (OSError, ValueError, RecursionError) as error:
        raise InputError(
            f"cannot add statistics to {path!r} ({error}); mend it, or name another file"
        ) from None
    return document


def merge(path: str, resources: dict[str, Any]) -> None:
    """Replace the file atomically. A file that cannot be merged is kept as `.damaged`."""
    temporary = f"{path}.{os.getpid()}.new"
    try:
        try:
            document = load(path)
        except InputError:
            os.replace(path, f"{path}.damaged")
            document = {}
        with open(temporary, "x", encoding="ascii") as file:
            file.write(json.dumps(document | {"resources": resources}, indent=2) + "\n")
            with contextlib.suppress(FileNotFoundError):
                os.fchmod(file.fileno(), os.stat(path).st_mode & 0o777)
        os.replace(temporary, path)
    except OSError as error:
        with contextlib.suppress(OSError):
            os.unlink(temporary)
        raise InputError(
            f"cannot write the statistics to {path!r}: {error.strerror}; "
            "name a file in a writable folder"
        ) from None
