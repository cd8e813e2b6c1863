"""The folder of commands and files that judgebox adds to a toolchain, first on a run's PATH.

It makes a shell inside the run find the run's own toolchain under the usual names, such as `python`
on a host that has only `python3`. Its content comes from the definitions, never from a submission.
"""

import atexit
import contextlib
import os
import shlex
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

from judgebox.errors import HostError
from judgebox.judging.programs.cache import key_of, open_folder, open_public_folder
from judgebox.languages.definition import expand_env
from judgebox.languages.toolchain import SYSTEM_PATH, Toolchain

_SYSTEM_PATH = ":".join(SYSTEM_PATH)

_folders: dict[tuple[str, str, str], str | None] = {}


def with_support(toolchain: Toolchain) -> Toolchain:
    """Return a toolchain with its support folder among its paths and on its PATH."""
    path = toolchain.env.get("PATH", _SYSTEM_PATH)
    key = (repr(toolchain.support), path, toolchain.image)
    folder = _folders.get(key, "")
    if folder is not None and not os.path.isdir(folder):
        files = _files(toolchain, path)
        folder = _folders[key] = _folder_with(files) if files else None
    if folder is None:
        return toolchain
    env = {**toolchain.env, **expand_env(toolchain.support.env, {"support": [folder]})}
    return replace(
        toolchain, paths=(*toolchain.paths, folder), env=env | {"PATH": f"{folder}:{path}"}
    )


def _files(toolchain: Toolchain, path: str) -> dict[str, str]:
    """Return the support files, and a script for each command that `path` would not give."""
    commands = dict(toolchain.support.commands)
    if not toolchain.image and not shutil.which("python", path=_SYSTEM_PATH):
        commands.setdefault("python", ("python3",))
    files = dict(toolchain.support.files)
    for name, words in commands.items():
        if toolchain.image:
            is_there = os.path.basename(words[0]) == name
        else:
            is_there = shutil.which(name, path=path) == words[0]
        if len(words) > 1 or not is_there:
            files[name] = f'#!/bin/sh\nexec {shlex.join(words)} "$@"\n'
    return files


def _folder_with(files: dict[str, str]) -> str:
    """Return a folder that holds just these files: one in the cache, or else a temporary one."""
    content = {name: os.fsencode(text) for name, text in files.items()}
    prefix = key_of(sorted(content.items()))[:16] + "-"
    with contextlib.suppress(OSError):
        # Root's runs belong to other users, who may not reach into root's own cache.
        parent = (open_public_folder if os.geteuid() == 0 else open_folder)("support")
        for folder in sorted(parent.glob(f"{prefix}*")):
            with contextlib.suppress(OSError):
                is_finished = folder.stat().st_mode & 0o001
                if is_finished and {x.name: x.read_bytes() for x in folder.iterdir()} == content:
                    return str(folder)
        return _write(content, prefix, parent)
    try:
        temporary = _write(content, "judgebox-support-", None)
    except OSError as error:
        raise HostError(
            f"cannot write to the cache or to a temporary folder ({error.strerror}); "
            "name a writable folder in XDG_CACHE_HOME"
        ) from None
    atexit.register(_remove, temporary, os.getpid())
    return temporary


def _write(content: dict[str, bytes], prefix: str, parent: Path | None) -> str:
    """Write a new folder. No name is used twice, since a box may still mount a deleted one."""
    folder = Path(tempfile.mkdtemp(prefix=prefix, dir=parent))
    for name, data in content.items():
        (folder / name).write_bytes(data)
        (folder / name).chmod(0o755)
    folder.chmod(0o755)
    return str(folder)


def _remove(folder: str, owner: int) -> None:
    if os.getpid() == owner:
        shutil.rmtree(folder, ignore_errors=True)
