"""Chooses an isolation and a limiter by trying each for real, not by version numbers."""

import os

from judgebox.errors import HostError, InputError
from judgebox.limits import resolve_limits
from judgebox.sandbox.boxes.box import OutOfResources, error_for
from judgebox.sandbox.boxes.messages import RunSpec
from judgebox.sandbox.boxes.pool import Pool
from judgebox.sandbox.filesystem.mount_plan import plan_mounts
from judgebox.sandbox.filesystem.staging import DiskSpace
from judgebox.sandbox.isolations import CONFINING, ISOLATIONS
from judgebox.sandbox.isolations.base import HostFolder, Isolation
from judgebox.sandbox.job import Image, View
from judgebox.sandbox.limiters import LIMITERS, open_limiter


def check_names(isolation: str, limiter: str) -> None:
    """Raise `InputError` for an unknown isolation or limiter."""
    for kind, name, known in (("isolation", isolation, ISOLATIONS), ("limiter", limiter, LIMITERS)):
        if name not in ("auto", *known):
            raise InputError(f"there is no {kind} {name!r}; choose auto, {', '.join(known)}")


def try_pair(isolation: type[Isolation], limiter_name: str, image: Image | None = None) -> Pool:
    """Return a pool with one box that has prepared a run. Raises `HostError` with the reason."""
    if image and issubclass(isolation, HostFolder):
        raise HostError("it cannot make an image the root, so leave out --image")
    spec = RunSpec.of(resolve_limits(), (), DiskSpace(0, 0))
    try:
        # With no descriptor left, kernel files would read as absent.
        os.close(os.open("/", os.O_PATH))
        limiter = open_limiter(limiter_name)
        limiter.sweep()
        pool = Pool(isolation, limiter)
        box = pool.take(plan_mounts(View(), image), spec)
    except OSError as error:
        raise error_for(str(error), error.errno) from None
    try:
        box.prepare(spec)
    except BaseException:
        pool.discard(box)
        raise
    pool.keep(box)
    return pool


def open_pool(isolation: str, limiter: str, image: Image | None = None) -> Pool:
    """Return a pool of the strongest pair that works. Limits degrade before confinement does."""
    reasons = {}
    for kind in CONFINING if isolation == "auto" else (ISOLATIONS[isolation],):
        for name in LIMITERS if limiter == "auto" else (limiter,):
            try:
                return try_pair(kind, name, image)
            except OutOfResources:
                raise
            except HostError as error:
                reasons[kind.name] = str(error)
    raise HostError(_explain(isolation, limiter, image, reasons))


def _explain(isolation: str, limiter: str, image: Image | None, reasons: dict[str, str]) -> str:
    if limiter not in ("auto", "poll"):
        # If this raises, the isolation is the obstacle.
        open_pool(isolation, "poll", image).close()
        return (
            f"the limiter {limiter} does not work here: {next(iter(reasons.values()))}; "
            "leave the limiter on auto, or see `judgebox doctor`"
        )
    if isolation != "auto":
        return (
            f"the isolation {isolation} does not work here: {reasons[isolation]}; "
            "leave the isolation on auto, or see `judgebox doctor`"
        )
    details = "; ".join(f"{name}: {reason}" for name, reason in reasons.items())
    return (
        f"nothing can confine a program here ({details}); see `judgebox doctor`, "
        "or run code that you trust with --isolation none"
    )
