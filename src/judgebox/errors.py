"""The exceptions. What a judged program does is always a result and never one of these."""


class JudgeboxError(Exception):
    """A fault of the caller or of the host. The message names the cause and the cure."""


class InputError(JudgeboxError, ValueError):
    """The caller's fault: a bad argument, file or setting."""


class HostError(JudgeboxError):
    """The host's fault: a sandbox that cannot start, a missing toolchain, a starved run."""


class Cancelled(JudgeboxError):
    """The caller cancelled the work, and its run has been killed."""


class Unavailable(JudgeboxError):
    """The work must wait: the database or the broker is down, or the queue is full."""
