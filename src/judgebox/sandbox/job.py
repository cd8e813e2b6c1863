"""What to run, and what of the host it may see."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from judgebox.limits import ResolvedLimits
from judgebox.units import MiB

if TYPE_CHECKING:
    from pathlib import Path


@dataclass(frozen=True, slots=True)
class Share:
    """A file or folder of the caller's, visible at its own absolute path."""

    path: str
    writable: bool = False


@dataclass(frozen=True, slots=True)
class View:
    """What a run sees of the host besides the system's programs and libraries.

    All paths are absolute. Runs with equal views reuse the same boxes.
    """

    toolchain: tuple[str, ...] = ()
    """Read-only files and folders. Those that do not exist are skipped."""
    shares: tuple[Share, ...] = ()
    hidden: tuple[str, ...] = ()
    """Paths to hide even inside a visible folder, such as the answers."""


@dataclass(frozen=True, slots=True)
class Image:
    """An unpacked container image, to be the root in place of the host's system folders."""

    folder: str
    env: Mapping[str, str] = field(default_factory=dict)
    """Given to every run that does not set them itself."""


@dataclass(frozen=True, slots=True)
class Warm:
    """How to start a warm Python interpreter: its command, and the modules to preload."""

    interpreter: tuple[str, ...]
    modules: tuple[str, ...]
    env: tuple[tuple[str, str], ...]
    """The job's environment."""
    script: str
    """The text of a harness that many runs start with, to be compiled once."""


@dataclass(frozen=True, slots=True)
class Streams:
    """Descriptors to use in place of captured streams: pipes that the caller owns and serves."""

    stdin: int | None
    stdout: int
    stderr: int


@dataclass(slots=True)
class Peer:
    """One side of an interactive run. `interactive.py` makes these, and owns the descriptors."""

    side: int
    stdin: int
    stdout: int
    halt: int
    """Once this is readable, the run is killed."""
    waits: int
    """Where each side's supervisor tells the other how long its run has waited for a core."""
    wait_for_start: Callable[[], object]
    """Returns when both sides are ready to start."""
    ended: int = 0
    """Set to the time at which the run ended or was stopped."""

    def close_stdout(self) -> None:
        """Close this process's copy of `stdout`. Its number stays taken until the end."""
        os.dup2(self.halt, self.stdout, inheritable=False)


@dataclass(frozen=True, slots=True, kw_only=True)
class Job:
    """One command. It starts in a fresh work folder, whose path differs between isolations."""

    command: Sequence[str]
    """A first word with no slash is looked up in the run's own PATH."""
    limits: ResolvedLimits
    view: View = View()
    files: Mapping[str, "bytes | Path"] = field(default_factory=dict)
    """Put in the work folder, executable, outside the disk limit. A Path gives a read-only copy."""
    stdin: bytes | Iterable[bytes] = b""
    """Read once, before the run starts."""
    env: Mapping[str, str] = field(default_factory=dict)
    """Added to PATH, HOME, TMPDIR, LANG and what keeps numeric libraries on one thread."""
    cwd: str | None = None
    collect: Sequence[str] = ()
    """Globs (`*`, `?`, `[]`, `**`) for the work folder's regular files to return in `Run.files`."""
    streams: Streams | None = None
    peer: Peer | None = None
    warm: Warm | None = None
    """Lets the run be a fork of an interpreter that has started, where that can be done."""
    address_grace: int | None = 64 * MiB
    """Where the address space is capped, how far above the memory limit. None for never."""
