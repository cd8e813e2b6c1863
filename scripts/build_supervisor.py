"""Compile the supervisor: as the package's build hook, or by hand after a change to its C.

With no arguments it replaces the package's executable. With `OUTPUT [FLAG...]` it builds a
variant elsewhere. `CC` names the compiler.
"""

import os
import platform
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

ROOT = Path(__file__).resolve().parent.parent
SOURCES = ROOT / "src/judgebox/sandbox/supervisor"
EXECUTABLE = SOURCES / "judgebox-supervisor"
LIBRARY = SOURCES / "judgebox-zygote.so"
LIBRARY_FLAGS = ["-shared", "-fPIC", "-fvisibility=hidden", "-Wl,-z,now"]
FLAGS = ["-std=gnu11", "-D_GNU_SOURCE", "-O2", "-Wall", "-Wextra", "-fstack-protector-strong"]


def compiler() -> list[str]:
    """Return the command in `CC`, else the first of the usual compilers that is on PATH."""
    usual = next(filter(shutil.which, ["cc", "gcc", "clang"]), "cc")
    return shlex.split(os.environ.get("CC", "")) or [usual]


def compile_supervisor(output: Path, *flags: str) -> str:
    """Build `output`, and return the compiler's complaint if that fails."""
    command = compiler()
    sources = sorted(map(str, SOURCES.glob("*.c")))
    try:
        done = subprocess.run(
            [*command, *FLAGS, *flags, "-o", str(output), *sources, "-pthread"],
            capture_output=True,
            text=True,
        )
    except FileNotFoundError:
        return f"there is no C compiler named {command[0]}; install gcc or clang, or set CC"
    return (done.stderr or f"{command[0]} failed") if done.returncode else ""


def build() -> None:
    """Link statically where libc allows: that starts faster and runs on any distribution."""
    if platform.system() != "Linux":
        raise SystemExit("judgebox runs on Linux only; use a Linux machine, VM or container")
    with tempfile.TemporaryDirectory(dir=SOURCES) as scratch:
        output = Path(scratch, EXECUTABLE.name)
        complaint = compile_supervisor(output, "-s", "-static") and compile_supervisor(output, "-s")
        if complaint:
            raise SystemExit(f"cannot build judgebox's supervisor: {complaint}")
        output.chmod(0o755)
        output.replace(EXECUTABLE)
        if not compile_supervisor(output, "-s", *LIBRARY_FLAGS):  # Without it, all runs are cold.
            output.chmod(0o755)
            output.replace(LIBRARY)


class SupervisorHook(BuildHookInterface):
    """Puts the executable in a wheel that suits every Python 3 on this architecture."""

    def initialize(self, version: str, build_data: dict) -> None:
        build()
        build_data["artifacts"] += [f"/{each.relative_to(ROOT)}" for each in (EXECUTABLE, LIBRARY)]
        build_data["pure_python"] = False
        build_data["tag"] = f"py3-none-linux_{platform.machine()}"


if __name__ == "__main__":
    if len(sys.argv) > 1:
        sys.exit(compile_supervisor(Path(sys.argv[1]), *sys.argv[2:]) or 0)
    build()
