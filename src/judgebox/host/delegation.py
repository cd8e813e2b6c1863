"""Where judgebox may make cgroups: below the one it was started in, or was delegated.

On v2 a cgroup with processes cannot enable controllers for its children. So the processes live
in the leaf `judge/main`, and the runs are its siblings.
"""

import contextlib
import fcntl
import os
import signal
import time

from judgebox.errors import HostError
from judgebox.host import kernel
from judgebox.host.cgroups import Cgroup, cgroup_of

RUN_PREFIX = "judgebox-"
LEAF = "judge/main"
_CONTROLLERS = ("memory", "pids")
_DELEGATED_FILES = ("cgroup.procs", "cgroup.threads", "cgroup.subtree_control")
_HOST_PID_NAMESPACE = "pid:[4026531836]"  # PROC_PID_INIT_INO


def v1_parents() -> dict[str, str]:
    """Return the folder for each of memory, cpu and pids that has a usable hierarchy of its own."""
    memory = cgroup_of("memory")
    if memory is None:
        raise HostError("no cgroup v1 memory hierarchy is mounted")
    if not _writable(memory.path):
        raise HostError(f"this user cannot write to the cgroup {memory.path}")
    parents = {"memory": memory.path}
    for name, controller in (("cpu", "cpuacct"), ("pids", "pids")):
        own = cgroup_of(controller)
        if own and _writable(own.path) and own.path not in parents.values():
            parents[name] = own.path
    return parents


def v2_parent() -> str:
    """Return a cgroup whose children get the memory controller."""
    own = cgroup_of("")
    if own is None or "memory" not in own.read("cgroup.controllers").split():
        raise HostError("this process is in no cgroup v2 that has the memory controller")
    parent = os.path.dirname(own.path) if own.path.endswith(f"/{LEAF}") else own.path
    if not _writable(parent):
        raise HostError(f"this user cannot write to the cgroup {parent}")
    if "memory" in enabled_controllers(parent):
        return parent
    if kernel.has_systemd() and not _is_delegated(own):
        raise HostError(f"systemd has not delegated the cgroup {own.path}")
    if own.read("cgroup.procs").split() != [str(os.getpid())]:
        raise HostError(f"the cgroup {own.path} holds other processes, so it can have no children")
    try:
        return make_leaf(own)
    except OSError as error:
        raise HostError(f"cannot make cgroups below {own.path}: {error.strerror}") from None


def delegate(uid: int, gid: int) -> None:
    """As root, let a user make cgroups beside this container's processes. Raises `HostError`."""
    own = cgroup_of("")
    if own is None or "memory" not in own.read("cgroup.controllers").split():
        v1 = "; this host keeps it on cgroup v1" if cgroup_of("memory") else ""
        raise HostError(f"this process is in no cgroup v2 that has the memory controller{v1}")
    if own.path.endswith(f"/{LEAF}"):
        if os.stat(os.path.dirname(own.path)).st_uid != uid:
            raise HostError(f"the cgroup {os.path.dirname(own.path)} belongs to another user")
        return
    if not _writable(own.path):
        raise HostError(f"the cgroup {own.path} is read-only; see `judgebox doctor`")
    if not _is_ours(own):
        raise HostError(f"the cgroup {own.path} is not a container's own")
    try:
        chown_delegated(make_leaf(own), uid, gid)
    except OSError as error:
        raise HostError(f"cannot hand over a cgroup below {own.path}: {error.strerror}") from None


def _is_ours(cgroup: Cgroup) -> bool:
    """Tell whether a cgroup holds nothing but this process, or this container's processes.

    Neither its path nor a cgroup namespace proves that: `unshare` gives any cgroup the path `/`.
    """
    if not cgroup.read("cgroup.type"):  # Only the machine's root cgroup has none.
        return False
    if kernel.has_systemd() and not _is_delegated(cgroup):
        return False
    members = set(cgroup.read("cgroup.procs").split())
    if members == {str(os.getpid())}:
        return True
    in_container = os.readlink("/proc/self/ns/pid") != _HOST_PID_NAMESPACE
    return in_container and "1" in members and "0" not in members  # 0 is one out of sight


def make_leaf(cgroup: Cgroup) -> str:
    """Move a cgroup's processes to its leaf, enable controllers, and return the leaf's parent."""
    leaf = f"{cgroup.path}/{LEAF}"
    os.makedirs(leaf, exist_ok=True)
    for _ in range(100):  # Those that are being moved may fork.
        if not (members := cgroup.read("cgroup.procs").split()):
            break
        for pid in members:
            with contextlib.suppress(ProcessLookupError):
                kernel.write(f"{leaf}/cgroup.procs", pid)
    offered = cgroup.read("cgroup.controllers").split()
    wanted = " ".join(f"+{name}" for name in _CONTROLLERS if name in offered)
    for folder in (cgroup.path, os.path.dirname(leaf)):
        kernel.write(f"{folder}/cgroup.subtree_control", wanted)
    return os.path.dirname(leaf)


def chown_delegated(parent: str, uid: int, gid: int) -> None:
    """Delegate what `make_leaf` returned. Its own limits stay out of the user's reach."""
    os.chmod(f"{parent}/main", 0o755)  # Whatever the umask, the user must find its own cgroup.
    for name in ("", *(kernel.read("/sys/kernel/cgroup/delegate").split() or _DELEGATED_FILES)):
        with contextlib.suppress(FileNotFoundError):  # That of a controller which is off.
            os.chown(f"{parent}/{name}", uid, gid)


def enabled_controllers(parent: str) -> list[str]:
    """Return the controllers that the children of a v2 cgroup get."""
    return kernel.read(f"{parent}/cgroup.subtree_control").split()


def sweep(parent: str) -> None:
    """Remove the cgroups of runs whose supervisor is dead, and so holds no lock on them."""
    for name in os.listdir(parent):
        if name.startswith(RUN_PREFIX):
            with contextlib.suppress(OSError):
                _remove_if_stale(parent, name)


def _remove_if_stale(parent: str, name: str) -> None:
    path = f"{parent}/{name}"
    fd = os.open(path, os.O_RDONLY | os.O_DIRECTORY | os.O_CLOEXEC)
    try:
        fcntl.flock(fd, fcntl.LOCK_EX | fcntl.LOCK_NB)
        # A box reuses its name, so look through the descriptor: it shows the one that is locked.
        for _ in range(100):
            if not (members := kernel.read(f"/proc/self/fd/{fd}/cgroup.procs").split()):
                break
            for pid in filter(None, map(int, members)):  # 0 stands for one out of sight
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            time.sleep(0.01)
        if os.path.samestat(os.fstat(fd), os.stat(path)):
            os.rmdir(path)
    finally:
        os.close(fd)


def _writable(path: str) -> bool:
    return os.access(path, os.W_OK | os.X_OK, effective_ids=True)


def _is_delegated(cgroup: Cgroup) -> bool:
    for name in ("user.delegate", "trusted.delegate"):
        with contextlib.suppress(OSError):
            return os.getxattr(cgroup.path, name) == b"1"
    return False
