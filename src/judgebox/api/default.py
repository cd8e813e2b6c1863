"""`judgebox.run` and the other functions: methods of one sandbox, set up from the environment."""

import os
from collections.abc import Callable
from functools import update_wrapper
from inspect import iscoroutinefunction
from typing import Any, Concatenate, ParamSpec, TypeVar, cast

from judgebox.api.sandbox import Sandbox
from judgebox.arguments import is_switched_on
from judgebox.languages.overrides import overrides_from_environment

P = ParamSpec("P")
T = TypeVar("T")

_made: list[Sandbox] = []


def _sandbox() -> Sandbox:
    # Threads that race here all get the first one. The others never start, so cost nothing.
    if not _made:
        _made.append(
            Sandbox(
                isolation=os.environ.get("JUDGEBOX_ISOLATION") or "auto",
                limiter=os.environ.get("JUDGEBOX_LIMITER") or "auto",
                cap_address_space=is_switched_on("JUDGEBOX_CAP_ADDRESS_SPACE"),
                toolchains=overrides_from_environment(),
                image=os.environ.get("JUDGEBOX_IMAGE") or None,
            )
        )
    return _made[0]


def _on_default(method: Callable[Concatenate[Sandbox, P], T]) -> Callable[P, T]:
    def plain(*args: P.args, **kwargs: P.kwargs) -> Any:
        return method(_sandbox(), *args, **kwargs)

    async def coroutine(*args: P.args, **kwargs: P.kwargs) -> Any:
        return await plain(*args, **kwargs)

    function = coroutine if iscoroutinefunction(method) else plain
    update_wrapper(function, method.__get__(object()))  # Bound, so that help() shows no `self`.
    function.__module__, function.__qualname__ = "judgebox", method.__name__
    return cast(Callable[P, T], function)


run = _on_default(Sandbox.run)
run_async = _on_default(Sandbox.run_async)
judge = _on_default(Sandbox.judge)
judge_async = _on_default(Sandbox.judge_async)
judge_many = _on_default(Sandbox.judge_many)
