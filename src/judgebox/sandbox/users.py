"""The user that programs run as. Under root, each box claims an unused user id."""

import os
import socket

from judgebox.errors import HostError
from judgebox.host.kernel import Capability, holds, outer_id

SPARE_IDS = range(60706, 61184)
"""No distribution gives these to a user, and a container's 65,536 ids include them."""
INNER_ID = 1000
"""What an ordinary caller's id is inside a user namespace."""


def can_switch_user() -> bool:
    """Tell whether programs can be run as one of the spare ids."""
    return (
        os.geteuid() == 0
        and holds(Capability.SETUID, Capability.SETGID, Capability.CHOWN)
        and holds(Capability.KILL, Capability.DAC_OVERRIDE)
        and all(outer_id(kind, SPARE_IDS[i]) for kind in ("uid", "gid") for i in (0, -1))
    )


def is_world_readable(path: str) -> bool:
    """Tell whether any user may read a file, or list and enter a folder, as its owner may."""
    mode = os.stat(path).st_mode
    needed = mode >> 6 & 0o5
    return mode & needed == needed


def is_world_searchable(folder: str) -> bool:
    """Tell whether any user can get into `folder`, as far as it exists."""
    folder = os.path.realpath(folder)
    closed = os.path.exists(folder) and not os.stat(folder).st_mode & 0o001
    return not closed and (folder == "/" or is_world_searchable(os.path.dirname(folder)))


class RunUser:
    """The user of one box. `spare` is its id, or None where programs keep the caller's."""

    def __init__(self) -> None:
        self.spare: int | None = None
        self._claim: socket.socket | None = None
        if can_switch_user():
            self._claim_spare()
        elif outer_id("uid", os.geteuid()) == 0:
            raise HostError(
                "this is root without the right to become another user, and programs never run "
                "as root; start judgebox as an ordinary user, or give it back CAP_SETUID, "
                "CAP_SETGID, CAP_CHOWN, CAP_KILL and CAP_DAC_OVERRIDE"
            )

    def _claim_spare(self) -> None:
        """Lock an id against other instances by binding an abstract socket: no clean-up needed."""
        claim = socket.socket(socket.AF_UNIX)
        first = int.from_bytes(os.urandom(2))
        for offset in range(len(SPARE_IDS)):
            spare = SPARE_IDS[(first + offset) % len(SPARE_IDS)]
            try:
                claim.bind(f"\0judgebox-user-{spare}")
            except OSError:
                continue
            self.spare, self._claim = spare, claim
            return
        claim.close()
        raise HostError(f"all {len(SPARE_IDS)} user ids for runs are taken; run fewer at once")

    def close(self) -> None:
        """Release the id."""
        if self._claim:
            self._claim.close()
