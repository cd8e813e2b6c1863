"""Which system calls a program is refused. A deny list, since allow lists break with each libc."""

import errno
import os
from collections.abc import Mapping
from enum import Flag, auto
from functools import cache

from judgebox.errors import HostError
from judgebox.sandbox import bpf
from judgebox.sandbox.bpf import ALLOW, If, Rule
from judgebox.sandbox.syscalls import ARCHITECTURES, NUMBERS


class Guard(Flag):
    """What a run needs refused beyond what every run is."""

    NOTHING = 0
    PINNED = auto()
    """It must stay on its cores."""
    POLLED = auto()
    """Its memory must be of the kinds that polling sees, and grow no faster than that allows."""
    HOST_SOCKETS = auto()
    """It sees folders of the host, where a server may have its socket."""
    HOST_WRITES = auto()
    """It writes to a file system of the host, where no size caps it."""


_DENY = bpf.error(errno.EPERM)
_ABSENT = bpf.error(errno.ENOSYS)  # Libraries then fall back to an older call.
_NO_FAMILY = bpf.error(errno.EAFNOSUPPORT)

_NEW_NAMESPACES = 0x7E020000
_SET_ID_BITS = 0o6000
_CREATES = os.O_CREAT | (os.O_TMPFILE & ~os.O_DIRECTORY)
_UNIX, _INET, _INET6 = 1, 2, 10
_STREAM, _SEQPACKET, _SOCKET_TYPE = 1, 5, 0xF
_TCP, _UDP = 6, 17
_PERF_EVENTS_DISABLE, _SET_THP_DISABLE = 31, 41
_RESERVE_SPACE = (0x40305828, 0x4030582A, 0x40305839)  # the ioctls that do what fallocate does


def _each(names: str, rule: Rule) -> dict[str, Rule]:
    return dict.fromkeys(names.split(), rule)


def _no_set_id(mode: int) -> Rule:
    """A set-uid file in a shared folder would run as the caller, for any user of the host."""
    return If(mode, mask=_SET_ID_BITS, then=_DENY, otherwise=ALLOW)


def _only_self(pid: int) -> Rule:
    return If(pid, values=(0,), then=ALLOW, otherwise=_DENY)


_PLAIN_INET = If(
    0,
    values=(_INET, _INET6),
    then=If(2, values=(0, _TCP, _UDP), then=ALLOW, otherwise=_NO_FAMILY),
    otherwise=_NO_FAMILY,
)

_RULES: Mapping[Guard, Mapping[str, Rule]] = {
    Guard.NOTHING: {
        **_each("unshare setns mount umount2 pivot_root chroot open_tree open_tree_attr", _DENY),
        **_each("move_mount fsopen fsconfig fsmount fspick mount_setattr", _DENY),
        **_each("ptrace process_vm_readv process_vm_writev process_madvise pidfd_getfd", _DENY),
        **_each("kcmp migrate_pages move_pages bpf perf_event_open userfaultfd", _DENY),
        **_each("add_key request_key keyctl init_module finit_module syslog modify_ldt", _DENY),
        **_each("name_to_handle_at open_by_handle_at fanotify_init quotactl quotactl_fd", _DENY),
        **_each("io_uring_setup io_uring_enter io_uring_register memfd_secret", _ABSENT),
        **_each("statmount listmount", _ABSENT),
        # These take their flags in memory, where a filter cannot read them.
        **_each("clone3 openat2", _ABSENT),
        "clone": If(0, mask=_NEW_NAMESPACES, then=_DENY, otherwise=ALLOW),
        "prlimit64": _only_self(0),
        "socket": If(0, values=(_UNIX,), then=ALLOW, otherwise=_PLAIN_INET),
        "socketpair": If(0, values=(_UNIX,), then=ALLOW, otherwise=_NO_FAMILY),
    },
    Guard.PINNED: {"sched_setaffinity": bpf.error(0)},
    Guard.POLLED: {
        **_each("memfd_create shmget msgget semget", _ABSENT),
        "prctl": If(
            0, values=(_PERF_EVENTS_DISABLE, _SET_THP_DISABLE), then=_DENY, otherwise=ALLOW
        ),
    },
    Guard.HOST_SOCKETS: {
        "socket": _PLAIN_INET,
        # Either end of a pair of datagram sockets could send to any address.
        "socketpair": If(
            0,
            values=(_UNIX,),
            then=If(
                1, mask=_SOCKET_TYPE, values=(_STREAM, _SEQPACKET), then=ALLOW, otherwise=_DENY
            ),
            otherwise=_NO_FAMILY,
        ),
    },
    Guard.HOST_WRITES: {
        **_each("chmod fchmod creat mknod", _no_set_id(1)),
        **_each("fchmodat fchmodat2 mknodat", _no_set_id(2)),
        "open": If(1, mask=_CREATES, then=_no_set_id(2), otherwise=ALLOW),
        "openat": If(2, mask=_CREATES, then=_no_set_id(3), otherwise=ALLOW),
        "fallocate": bpf.error(errno.EOPNOTSUPP),
        "ioctl": If(1, values=_RESERVE_SPACE, then=_DENY, otherwise=ALLOW),
    },
}


def rules_for(guards: Guard) -> dict[str, Rule]:
    """Return the rules. Where two guards have one for the same call, the later is the stricter."""
    tables = [table for guard, table in _RULES.items() if guard in guards]
    return {name: rule for table in tables for name, rule in table.items()}


@cache
def filter_for(guards: Guard, machine: str = os.uname().machine) -> bytes:
    """Return the rules as a filter."""
    if machine not in ARCHITECTURES:
        raise HostError(f"judgebox confines programs on x86-64 and arm64 only, not on {machine}")
    column = list(ARCHITECTURES).index(machine)
    rules = {
        number: rule
        for name, rule in rules_for(guards).items()
        if (number := NUMBERS[name][column]) is not None
    }
    return bpf.assemble(ARCHITECTURES[machine], rules)
