"""As a container's entrypoint, give a user cgroups, drop every privilege, and start a command."""

import os
import signal
import sys
from optparse import Values

from judgebox.cli.parser import Parser
from judgebox.errors import HostError, InputError


def add_arguments(parser: Parser) -> None:
    parser.add_command_argument()
    parser.add_option("--user", required=True, help="The user to become: a name, uid or uid:gid.")


def main(args: Values) -> None:
    from judgebox.host import delegation
    from judgebox.host.accounts import become, find_account

    account, command = find_account(args.user), args.command
    if os.geteuid() == 0:
        try:
            delegation.delegate(account.uid, account.gid)
        except HostError as error:
            print(f"judgebox: continuing without delegating a cgroup: {error}", file=sys.stderr)
        os.get_exec_path()  # It imports a module, which the user may be unable to read.
        become(account)
    elif os.geteuid() != account.uid:
        raise InputError(
            f"only root can become the user {account.name}, and this is uid {os.geteuid()}; "
            "start the container as root, or as that user"
        )
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores them, which is inherited.
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execvp(command[0], command)
    except (OSError, ValueError) as error:
        raise InputError(
            f"cannot start {command[0]!r}: {getattr(error, 'strerror', error)}; "
            f"name a program that the user {account.name} may run"
        ) from None
