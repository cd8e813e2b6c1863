"""Looks up an ordinary user, and permanently switches to it."""

import ctypes
import grp
import os
import pwd
from contextlib import suppress
from dataclasses import dataclass

from judgebox.errors import HostError, InputError
from judgebox.linux import libc

_NO_ID = 2**32 - 1  # To setresuid this means "leave it as it is".
_CAPBSET_DROP, _SET_NO_NEW_PRIVS = 24, 38
_CAPABILITY_VERSION_3 = 0x20080522


@dataclass(frozen=True, slots=True)
class Account:
    """A user other than root."""

    name: str
    uid: int
    gid: int
    home: str


def find_account(text: str) -> Account:
    """Return the account for `USER[:GROUP]`, each a name or a number. A number needs no entry."""
    user, colon, group = text.partition(":")
    try:
        uid, entry = _number(user), None
        if uid is None:
            entry = pwd.getpwnam(user)
            uid = entry.pw_uid
        else:
            with suppress(KeyError):
                entry = pwd.getpwuid(uid)
        gid = _number(group) if colon else entry.pw_gid if entry else uid
        if gid is None:
            gid = grp.getgrnam(group).gr_gid
    except (KeyError, ValueError):
        raise InputError(
            f"there is no user {text!r}; give a name from /etc/passwd, a uid or uid:gid"
        ) from None
    if uid == 0:
        raise InputError(f"the user {text!r} is root; name an ordinary one, such as nobody")
    return Account(entry.pw_name if entry else str(uid), uid, gid, entry.pw_dir if entry else "/")


def _number(text: str) -> int | None:
    return int(text) if text.isdecimal() and int(text) < _NO_ID else None


def become(account: Account) -> None:
    """Take the account's ids and variables, with no other group and no way to gain a privilege."""

    def prctl(option: int, value: int) -> int:
        return int(libc().prctl(option, *map(ctypes.c_ulong, (value, 0, 0, 0))))

    # This fails past the last capability, and without CAP_SETPCAP. What then stays in the bounding
    # set is out of reach, by no_new_privs.
    for capability in range(64):
        prctl(_CAPBSET_DROP, capability)
    try:
        if os.getgroups():
            os.setgroups([])
        os.setresgid(account.gid, account.gid, account.gid)
        os.setresuid(account.uid, account.uid, account.uid)
        # Emptying the permitted and inheritable sets empties the ambient one too.
        header, empty = (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION_3, 0), (ctypes.c_uint32 * 6)()
        if libc().capset(header, empty) or prctl(_SET_NO_NEW_PRIVS, 1):
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    except OSError as error:
        raise HostError(
            f"cannot become the user {account.name}: {error.strerror}; "
            "the container needs CAP_SETUID and CAP_SETGID, and these ids among its own"
        ) from None
    os.environ.update(HOME=account.home, USER=account.name, LOGNAME=account.name)
