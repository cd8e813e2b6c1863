"""Turning arguments into a runner and its jobs. Every run passes here, so it stays cheap."""

import os
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from judgebox.arguments import StrPath, command_words, text_of, texts_of, variables_of
from judgebox.errors import HostError, InputError
from judgebox.languages import catalog
from judgebox.limits import Limits, resolve_limits
from judgebox.sandbox.job import Job, Share, View
from judgebox.sandbox.runner import Runner
from judgebox.sandbox.selection import check_names

if TYPE_CHECKING:
    from judgebox.languages.definition import Language
    from judgebox.languages.toolchain import Toolchain

_COMMAND_WORD = (
    r"(?:^|[;&|({`\n]|\b(?:do|else|env|exec|if|then|time)\s)[ \t]*(?:\w+=\S* +)*([\w+.]+)"
)
_DEFAULT_LIMITS = resolve_limits()
_DEFAULT_VIEW = View()
_DEFAULT_GRACE = Job(command=(), limits=_DEFAULT_LIMITS).address_grace


def make_job(
    command: Sequence[StrPath],
    *,
    files: Mapping[str, bytes | str] | None = None,
    stdin: bytes | str = b"",
    limits: Limits | None = None,
    dirs: Iterable[StrPath] = (),
    cwd: StrPath | None = None,
    env: Mapping[str, str] | None = None,
    collect: Iterable[str] = (),
    toolchains: Mapping[str, str] | None,
) -> Job:
    """Return the job for a command, on the caller's toolchain if its first word names one.

    With an image for a root there are no `toolchains`: its own PATH finds the command.
    """
    words = command_words(command)
    variables = variables_of(env) if env is not None else {}
    view, grace = _DEFAULT_VIEW, _DEFAULT_GRACE
    toolchain = None
    if owner := _language_of(words[0]):
        grace = owner.address_grace_bytes()
        if toolchains is not None and (found := _find_tool(words[0], owner, toolchains)):
            words[0], toolchain = found
    if toolchains is not None:
        for each in _toolchains_in_script(words, toolchains):
            toolchain = toolchain.beside(each) if toolchain else each
    if toolchain:
        from judgebox.judging.programs.support import with_support

        toolchain = with_support(toolchain)
        variables, view = {**toolchain.env, **variables}, View(toolchain=toolchain.paths)
    if dirs != () and (shared := texts_of(dirs, "dirs", '["data", "out:rw"]')):
        from judgebox.judging.programs.cache import cache_folder

        view = View(view.toolchain, tuple(map(_share, shared)), hidden=(str(cache_folder()),))
    return Job(
        command=words,
        limits=_DEFAULT_LIMITS if limits is None else resolve_limits(limits),
        view=view,
        files=_files(files) if files is not None else {},
        stdin=_bytes(stdin, "stdin"),
        env=variables,
        cwd=None if cwd is None else text_of(cwd, "cwd"),
        collect=() if collect == () else texts_of(collect, "collect", '["*.txt"]'),
        address_grace=grace,
    )


def _language_of(word: str) -> "Language | None":
    """Return the language whose toolchain a word names. No other file is ever probed."""
    if word == sys.executable:
        return catalog.load("python")
    name = None if "/" in word else catalog.of_command(word)
    return catalog.load(name) if name else None


def _toolchains_in_script(words: list[str], toolchains: Mapping[str, str]) -> "list[Toolchain]":
    """Return the toolchains of the commands in a `sh -c` script, as if each were run directly."""
    if len(words) < 3 or not words[0].endswith("sh") or not re.fullmatch("-[a-z]*c", words[1]):
        return []
    found = []
    for word in dict.fromkeys(re.findall(_COMMAND_WORD, words[2])):
        if (language := _language_of(word)) and (tool := _find_tool(word, language, toolchains)):
            found.append(tool[1])
    return found


def _find_tool(
    word: str, language: "Language", toolchains: Mapping[str, str]
) -> "tuple[str, Toolchain] | None":
    """Return the executable that a word stands for, and its toolchain."""
    from judgebox.languages.toolchain import locate

    override = word if word == sys.executable else toolchains.get(language.name)
    try:
        toolchain = locate(language, override, prefer=word)
    except HostError:
        if override:
            raise
        return None  # The sandbox looks on its own PATH, and reports a command that is not there.
    tools = language.toolchain.tools
    executable = toolchain.tools.get(word if word in tools else next(iter(tools)))
    return (executable, toolchain) if executable else None


def _share(text: str) -> Share:
    path = text[:-3] if text.endswith((":rw", ":ro")) else text
    if not os.path.exists(path):
        raise InputError(f"cannot share {path!r}, which does not exist; write PATH or PATH:rw")
    return Share(os.path.abspath(path), writable=text.endswith(":rw"))


def _bytes(value: Any, name: str) -> bytes:
    if isinstance(value, bytes | bytearray | memoryview):
        return bytes(value)
    if not isinstance(value, str):
        raise InputError(f"{name} must be bytes or str, not {type(value).__name__}")
    try:
        return value.encode(errors="surrogateescape")
    except UnicodeEncodeError:
        raise InputError(f"{name} holds a lone surrogate; encode it to bytes yourself") from None


def _files(files: Any) -> dict[str, bytes]:
    if not isinstance(files, Mapping):
        raise InputError('files must map names to contents, as in {"a.py": b"print(1)"}')
    return {
        text_of(name, "a file's name"): _bytes(content, f"the content of {name!r}")
        for name, content in files.items()
    }


def make_runner(
    isolation: str, limiter: str, cap_address_space: bool, image: StrPath | None
) -> Runner:
    """Return a runner, after unpacking its image if that has not been done before."""
    check_names(isolation, limiter)
    root = None
    if image is not None:
        from judgebox.images.store import open_image

        root = open_image(text_of(image, "the image"))
    return Runner(isolation, limiter, cap_address_space=cap_address_space, image=root)
