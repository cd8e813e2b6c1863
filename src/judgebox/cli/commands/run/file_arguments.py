"""Making the files that a command's arguments name visible in its sandbox."""

import os
from dataclasses import replace
from pathlib import Path

from judgebox.errors import InputError
from judgebox.sandbox.filesystem.collect import is_collected
from judgebox.sandbox.filesystem.mount_plan import SYSTEM, SYSTEM_FILES
from judgebox.sandbox.filesystem.staging import MAX_FILES_SIZE
from judgebox.sandbox.job import Job, Share
from judgebox.units import format_size


def share_file_arguments(job: Job) -> Job:
    """Return the job with each regular file in its command visible at the path given.

    A file that will be collected is a writable copy, and the others are read-only.
    """
    words, shares = list(job.command), list(job.view.shares)
    files: dict[str, bytes | Path] = {}
    visible = [*SYSTEM, *SYSTEM_FILES, "/proc", "/sys", "/dev", *job.view.toolchain]
    visible += [share.path for share in shares]
    for index, word in enumerate(words):
        if not os.path.isfile(word) or (job.cwd and os.path.isfile(os.path.join(job.cwd, word))):
            continue
        if index == 0 and "/" not in word:
            if not os.access(word, os.X_OK) or _is_system_command(word):
                continue
            words[0] = word = f"./{word}"
        path, name = Path(word).absolute(), os.path.normpath(word)
        is_outside = os.path.isabs(word) or ".." in path.parts or job.cwd
        if not is_outside and is_collected(name, job.collect):
            files[name] = _read(word)
        elif is_outside or path.stat().st_size > MAX_FILES_SIZE // 8:
            words[index] = word if os.path.isabs(word) else os.path.realpath(word)
            if not any(Path(words[index]).is_relative_to(folder) for folder in visible):
                shares.append(Share(words[index]))
        else:
            files[name] = path
    return replace(job, command=words, files=files, view=replace(job.view, shares=tuple(shares)))


def _is_system_command(name: str) -> bool:
    return any(os.path.exists(f"{folder}/{name}") for folder in ("/usr/local/bin", "/usr/bin"))


def _read(word: str) -> bytes:
    if os.path.getsize(word) > MAX_FILES_SIZE:
        raise InputError(
            f"{word!r} is above the maximum of {format_size(MAX_FILES_SIZE)} for a file to change "
            "and collect; share its folder with --dir PATH:rw"
        )
    try:
        return Path(word).read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {word!r}: {error.strerror}; check its mode") from None
