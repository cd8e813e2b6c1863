"""Which system calls a program is refused. A deny list, since allow lists break with each libc."""

import errno
import os
from collections.abc import Callable, Mapping
from enum import Flag, auto
from functools import cache

from judgebox.errors import HostError
from judgebox.sandbox.seccomp import bpf
from judgebox.sandbox.seccomp.bpf import ALLOW, NOTIFY, If, Rule
from judgebox.sandbox.seccomp.syscalls import ARCHITECTURES, NUMBERS


class Guard(Flag):
    """A property of a run that calls for rules beyond those of every run."""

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


_EPERM = bpf.error(errno.EPERM)
_ENOSYS = bpf.error(errno.ENOSYS)  # Libraries then fall back to an older call.
_EOPNOTSUPP = bpf.error(errno.EOPNOTSUPP)
_EACCES = bpf.error(errno.EACCES)
_IGNORED = bpf.error(0)
_EAFNOSUPPORT = bpf.error(errno.EAFNOSUPPORT)

_NEW_NAMESPACES = 0x7E020000
_SET_ID_BITS = 0o6000
_CREATES = os.O_CREAT | (os.O_TMPFILE & ~os.O_DIRECTORY)
_UNIX, _INET, _INET6 = 1, 2, 10
_STREAM, _SEQPACKET, _SOCKET_TYPE = 1, 5, 0xF
_TCP, _UDP = 6, 17
_PERF_EVENTS_DISABLE, _SET_THP_DISABLE = 31, 41
_SET_OWNER, _SET_OWNER_EX, _SET_LEASE, _NOTIFY_FOLDER = 8, 15, 1024, 1026
_IOCTL_KIND, _TERMINAL_AND_GENERIC = 0xFF00, 0x5400
_SET_LINE_DISCIPLINE = 0x5423
_PTRACE_INSPECT = (7, 12, 16, 17, 0x4204)  # CONT, GETREGS, ATTACH, DETACH and GETREGSET
_SCHEDULING = "sched_setaffinity sched_setattr sched_setparam sched_setscheduler"
_RESERVE_SPACE = (0x40305828, 0x4030582A, 0x40305839)  # the ioctls that do what fallocate does


def _each(names: str, rule: Rule) -> dict[str, Rule]:
    return dict.fromkeys(names.split(), rule)


def _no_set_id(mode: int) -> Rule:
    """Refuse set-id modes: such a file in a share would let any user run as the caller."""
    return _deny_if(mode, mask=_SET_ID_BITS)


def _only_zero(argument: int, otherwise: Rule = _EPERM) -> Rule:
    """Allow a call whose argument is 0, which means the calling process."""
    return If(argument, values=(0,), then=ALLOW, otherwise=otherwise)


def _deny_if(argument: int, *values: int, mask: int = 0) -> Rule:
    return If(argument, values=values, mask=mask, then=_EPERM, otherwise=ALLOW)


def _open_rules(rule: Callable[[int], Rule]) -> dict[str, Rule]:
    """Apply `rule` to both open calls. It takes the index of the flags; the mode is next."""
    return {"open": rule(1), "openat": rule(2)}


_PLAIN_INET = If(
    0,
    values=(_INET, _INET6),
    then=If(2, values=(0, _TCP, _UDP), then=ALLOW, otherwise=_EAFNOSUPPORT),
    otherwise=_EAFNOSUPPORT,
)

# Either end of a pair of datagram sockets could send to any address.
_CONNECTED_PAIR = If(
    1, mask=_SOCKET_TYPE, values=(_STREAM, _SEQPACKET), then=ALLOW, otherwise=_EPERM
)
_UNIX_STREAM = If(
    0,
    values=(_UNIX,),
    then=If(1, mask=_SOCKET_TYPE, values=(_STREAM,), then=ALLOW, otherwise=_EACCES),
    otherwise=_EACCES,
)

_RULES: Mapping[Guard, Mapping[str, Rule]] = {
    Guard.NOTHING: {
        **_each("unshare setns mount umount2 pivot_root chroot open_tree open_tree_attr", _EPERM),
        **_each("move_mount fsopen fsconfig fsmount fspick mount_setattr", _EPERM),
        **_each("process_vm_readv process_vm_writev process_madvise pidfd_getfd", _EPERM),
        **_each("kcmp migrate_pages move_pages bpf perf_event_open userfaultfd", _EPERM),
        **_each("add_key request_key keyctl init_module finit_module syslog modify_ldt", _EPERM),
        **_each("name_to_handle_at open_by_handle_at fanotify_init quotactl quotactl_fd", _EPERM),
        **_each("io_uring_setup io_uring_enter io_uring_register memfd_secret", _ENOSYS),
        **_each("statmount listmount", _ENOSYS),
        # These take their flags in memory, where a filter cannot read them.
        **_each("clone3 openat2", _ENOSYS),
        # LeakSanitizer stops its own threads and reads their registers. A run can attach only to
        # its own processes: init is not dumpable, and the isolation protects all others.
        "ptrace": If(0, values=_PTRACE_INSPECT, then=ALLOW, otherwise=_EPERM),
        "ioctl": _deny_if(1, _SET_LINE_DISCIPLINE),  # It would load rarely used kernel modules.
        "clone": _deny_if(0, mask=_NEW_NAMESPACES),
        "fcntl": _deny_if(1, _SET_LEASE),  # It would hold up others who open the file.
        # Its init must not be limited or slowed.
        "prlimit64": _deny_if(0, 1),
        "setpriority": bpf.chain(_only_zero(0), _deny_if(1, 1)),
        **_each(_SCHEDULING, _deny_if(0, 1)),
        "socket": If(0, values=(_UNIX,), then=ALLOW, otherwise=_PLAIN_INET),
        "socketpair": If(0, values=(_UNIX,), then=ALLOW, otherwise=_EAFNOSUPPORT),
    },
    Guard.PINNED: {"sched_setaffinity": _IGNORED},
    Guard.POLLED: {
        **_each("memfd_create shmget msgget semget", _ENOSYS),
        "prctl": _deny_if(0, _PERF_EVENTS_DISABLE, _SET_THP_DISABLE),
    },
    Guard.HOST_SOCKETS: {"socket": _PLAIN_INET, "socketpair": _CONNECTED_PAIR},
    Guard.HOST_WRITES: {
        **_each("chmod fchmod creat mknod", _no_set_id(1)),
        **_each("fchmodat fchmodat2 mknodat", _no_set_id(2)),
        **_open_rules(lambda at: If(at, mask=_CREATES, then=_no_set_id(at + 1), otherwise=ALLOW)),
        "fallocate": _EOPNOTSUPP,
        "ioctl": _deny_if(1, *_RESERVE_SPACE),
    },
    Guard.OLD_TRUNCATION: {
        "truncate": _EPERM,
        **_open_rules(
            lambda at: _deny_if(at, os.O_RDONLY | os.O_TRUNC, mask=os.O_ACCMODE | os.O_TRUNC)
        ),
    },
    Guard.OLD_SIGNALS: _each(
        "kill tkill tgkill rt_sigqueueinfo rt_tgsigqueueinfo", _only_zero(0, NOTIFY)
    ),
    Guard.NO_NAMESPACES | Guard.HOST_SOCKETS: _each("bind connect", _EACCES),
    Guard.NO_NAMESPACES: {
        "socket": _UNIX_STREAM,
        "socketpair": _CONNECTED_PAIR,
        **_each("bind connect", NOTIFY),
        "listen": _IGNORED,  # supervisor/sockets.c says why.
        **_each("shmget shmat shmctl msgget msgsnd msgrcv msgctl mq_open mq_unlink", _ENOSYS),
        **_each("semget semop semtimedop semctl pidfd_open pidfd_send_signal fchmodat2", _ENOSYS),
        **_each("chown fchown lchown fchownat utime utimes futimesat file_setattr", _EPERM),
        **_each("inotify_add_watch ioprio_set", _EPERM),
        **_each("setxattr fsetxattr lsetxattr setxattrat", _EOPNOTSUPP),
        **_each("removexattr fremovexattr lremovexattr removexattrat", _EOPNOTSUPP),
        **_each("setsid setpgid", NOTIFY),
        **_each("chmod fchmod fchmodat utimensat link linkat unlink unlinkat", NOTIFY),
        **_each(_SCHEDULING, _only_zero(0, NOTIFY)),
        "prlimit64": _only_zero(0, NOTIFY),
        "setpriority": _only_zero(1, NOTIFY),
        "fcntl": _deny_if(1, _SET_OWNER, _SET_OWNER_EX, _NOTIFY_FOLDER),
        "ioctl": If(
            1,
            mask=_IOCTL_KIND,
            values=(_TERMINAL_AND_GENERIC,),
            then=ALLOW,
            otherwise=bpf.error(errno.ENOTTY),
        ),
        # Landlock passes an access mode that is neither reading nor writing.
        **_open_rules(
            lambda at: bpf.chain(
                _deny_if(at, os.O_WRONLY | os.O_RDWR, mask=os.O_ACCMODE),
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
