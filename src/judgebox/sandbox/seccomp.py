"""Which system calls a program is refused. A deny list, since allow lists break with each libc."""

import errno
import os
from collections.abc import Callable, Mapping
from enum import Flag, auto
from functools import cache

from judgebox.errors import HostError
from judgebox.sandbox import bpf
from judgebox.sandbox.bpf import ALLOW, NOTIFY, If, Rule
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
    OLD_TRUNCATION = auto()
    """Its Landlock does not cover truncation."""
    OLD_SIGNALS = auto()
    """Its Landlock does not cover signals."""
    NO_NAMESPACES = auto()
    """It is among the host's files, processes and network. Its init answers what gets `NOTIFY`."""


_DENY = bpf.error(errno.EPERM)
_ABSENT = bpf.error(errno.ENOSYS)  # Libraries then fall back to an older call.
_UNSUPPORTED = bpf.error(errno.EOPNOTSUPP)
_FORBIDDEN = bpf.error(errno.EACCES)
_IGNORED = bpf.error(0)
_NO_FAMILY = bpf.error(errno.EAFNOSUPPORT)

_NEW_NAMESPACES = 0x7E020000
_SET_ID_BITS = 0o6000
_CREATES = os.O_CREAT | (os.O_TMPFILE & ~os.O_DIRECTORY)
_UNIX, _INET, _INET6 = 1, 2, 10
_STREAM, _SEQPACKET, _SOCKET_TYPE = 1, 5, 0xF
_TCP, _UDP = 6, 17
_PERF_EVENTS_DISABLE, _SET_THP_DISABLE = 31, 41
_SET_OWNER, _SET_OWNER_EX, _SET_LEASE, _WATCH_FOLDER = 8, 15, 1024, 1026
_IOCTL_KIND, _TERMINAL_AND_GENERIC = 0xFF00, 0x5400
_SCHEDULING = "sched_setaffinity sched_setattr sched_setparam sched_setscheduler"
_RESERVE_SPACE = (0x40305828, 0x4030582A, 0x40305839)  # the ioctls that do what fallocate does


def _each(names: str, rule: Rule) -> dict[str, Rule]:
    return dict.fromkeys(names.split(), rule)


def _no_set_id(mode: int) -> Rule:
    """A set-uid file in a shared folder would run as the caller, for any user of the host."""
    return _never(mode, mask=_SET_ID_BITS)


def _only_zero(argument: int, otherwise: Rule = _DENY) -> Rule:
    """Zero stands for the caller itself."""
    return If(argument, values=(0,), then=ALLOW, otherwise=otherwise)


def _never(argument: int, *values: int, mask: int = 0) -> Rule:
    return If(argument, values=values, mask=mask, then=_DENY, otherwise=ALLOW)


def _opening(rule: Callable[[int], Rule]) -> dict[str, Rule]:
    """`rule` takes the position of the flags, which the mode follows."""
    return {"open": rule(1), "openat": rule(2)}


_PLAIN_INET = If(
    0,
    values=(_INET, _INET6),
    then=If(2, values=(0, _TCP, _UDP), then=ALLOW, otherwise=_NO_FAMILY),
    otherwise=_NO_FAMILY,
)

# Either end of a pair of datagram sockets could send to any address.
_CONNECTED_PAIR = If(
    1, mask=_SOCKET_TYPE, values=(_STREAM, _SEQPACKET), then=ALLOW, otherwise=_DENY
)
_UNIX_STREAM = If(
    0,
    values=(_UNIX,),
    then=If(1, mask=_SOCKET_TYPE, values=(_STREAM,), then=ALLOW, otherwise=_FORBIDDEN),
    otherwise=_FORBIDDEN,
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
        "clone": _never(0, mask=_NEW_NAMESPACES),
        "fcntl": _never(1, _SET_LEASE),  # It would hold up others who open the file.
        # Its init must not be limited or slowed.
        "prlimit64": _only_zero(0),
        "setpriority": bpf.chain(_only_zero(0), _never(1, 1)),
        **_each(_SCHEDULING, _never(0, 1)),
        "socket": If(0, values=(_UNIX,), then=ALLOW, otherwise=_PLAIN_INET),
        "socketpair": If(0, values=(_UNIX,), then=ALLOW, otherwise=_NO_FAMILY),
    },
    Guard.PINNED: {"sched_setaffinity": _IGNORED},
    Guard.POLLED: {
        **_each("memfd_create shmget msgget semget", _ABSENT),
        "prctl": _never(0, _PERF_EVENTS_DISABLE, _SET_THP_DISABLE),
    },
    Guard.HOST_SOCKETS: {"socket": _PLAIN_INET, "socketpair": _CONNECTED_PAIR},
    Guard.HOST_WRITES: {
        **_each("chmod fchmod creat mknod", _no_set_id(1)),
        **_each("fchmodat fchmodat2 mknodat", _no_set_id(2)),
        **_opening(lambda at: If(at, mask=_CREATES, then=_no_set_id(at + 1), otherwise=ALLOW)),
        "fallocate": _UNSUPPORTED,
        "ioctl": _never(1, *_RESERVE_SPACE),
    },
    Guard.OLD_TRUNCATION: {
        "truncate": _DENY,
        **_opening(lambda at: _never(at, os.O_RDONLY | os.O_TRUNC, mask=os.O_ACCMODE | os.O_TRUNC)),
    },
    Guard.OLD_SIGNALS: _each(
        "kill tkill tgkill rt_sigqueueinfo rt_tgsigqueueinfo", _only_zero(0, NOTIFY)
    ),
    Guard.NO_NAMESPACES | Guard.HOST_SOCKETS: _each("bind connect", _FORBIDDEN),
    Guard.NO_NAMESPACES: {
        "socket": _UNIX_STREAM,
        "socketpair": _CONNECTED_PAIR,
        **_each("bind connect", NOTIFY),
        "listen": _IGNORED,  # supervisor/sockets.c says why.
        **_each("shmget shmat shmctl msgget msgsnd msgrcv msgctl mq_open mq_unlink", _ABSENT),
        **_each("semget semop semtimedop semctl pidfd_open pidfd_send_signal fchmodat2", _ABSENT),
        **_each("chown fchown lchown fchownat utime utimes futimesat file_setattr", _DENY),
        **_each("inotify_add_watch ioprio_set", _DENY),
        **_each("setxattr fsetxattr lsetxattr setxattrat", _UNSUPPORTED),
        **_each("removexattr fremovexattr lremovexattr removexattrat", _UNSUPPORTED),
        **_each("setsid setpgid", NOTIFY),
        **_each("chmod fchmod fchmodat utimensat link linkat unlink unlinkat", NOTIFY),
        **_each(_SCHEDULING, _only_zero(0, NOTIFY)),
        "setpriority": _only_zero(1, NOTIFY),
        "fcntl": _never(1, _SET_OWNER, _SET_OWNER_EX, _WATCH_FOLDER),
        "ioctl": If(
            1,
            mask=_IOCTL_KIND,
            values=(_TERMINAL_AND_GENERIC,),
            then=ALLOW,
            otherwise=bpf.error(errno.ENOTTY),
        ),
        # Landlock passes an access mode that is neither reading nor writing.
        **_opening(
            lambda at: bpf.chain(
                _never(at, os.O_WRONLY | os.O_RDWR, mask=os.O_ACCMODE),
                If(at, mask=os.O_EXCL | os.O_NOFOLLOW, then=NOTIFY, otherwise=ALLOW),
            )
        ),
    },
}


def rules_for(guards: Guard) -> dict[str, Rule]:
    """Return the rules. A call goes ahead only if every guard allows it."""
    rules: dict[str, Rule] = {}
    for guard, table in _RULES.items():
        if guard in guards:
            rules |= {name: bpf.chain(rules.get(name, ALLOW), rule) for name, rule in table.items()}
    return rules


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
