"""Writing a language's image from its definition, and building it."""

import re
import shlex
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import jinja2

from judgebox.errors import HostError, InputError
from judgebox.files.text import printable
from judgebox.images import engine, shell
from judgebox.judging.programs.executor import build_limits
from judgebox.languages import catalog
from judgebox.languages.definition import Language, Step
from judgebox.languages.layout import BUILD_FOLDER
from judgebox.units import KiB, MiB, parse_size

LABEL = "judgebox.language"
"""Marks an image whose script can be told to compile and to test in two starts."""

_FILES = ("Dockerfile", "docker-entrypoint.sh", "README.md")
_FIXED = {"flags": [], "prepared": [], "prepared_arguments": [], "library_path": [BUILD_FOLDER]}


def render(language: Language, folder: Path, *, base: str | None, prefix: str) -> None:
    """Write the image's files. Raises `InputError` rather than replace one that differs."""
    texts = _texts(language, base or language.image.base, name_of(language, prefix))
    try:
        for name, text in texts.items():
            if (folder / name).exists() and (folder / name).read_bytes() != text.encode():
                raise InputError(
                    f"{printable(str(folder / name))} exists and would be lost; "
                    "remove it, or name another folder"
                )
        folder.mkdir(parents=True, exist_ok=True)
        for name, text in texts.items():
            (folder / name).write_bytes(text.encode())
        (folder / "docker-entrypoint.sh").chmod(0o755)
    except OSError as error:
        raise InputError(
            f"cannot write to {printable(str(folder))}: {error.strerror}; name a writable folder"
        ) from None


def build(language: Language, *, base: str | None, prefix: str) -> str:
    """Build the image, with the engine's progress on stderr, and return its name."""
    name = name_of(language, prefix)
    engine.inspect_image(base or language.image.base, ", or name another base with --base")
    with tempfile.TemporaryDirectory() as folder:
        render(language, Path(folder), base=base, prefix=prefix)
        command = [engine.program(), "build", "--force-rm", "--tag", name, folder]
        if subprocess.run(command, stdin=subprocess.DEVNULL, stdout=2).returncode:
            raise HostError(
                f"{name} did not build, as the engine says above; "
                f"give --base an image that has a {language.title} toolchain"
            )
    return name


def name_of(language: Language, prefix: str) -> str:
    """Return the name of a language's image."""
    own = language.name.replace("+", "p").replace("#", "sharp")
    name = f"{prefix.rstrip('/')}/{own}" if prefix else own
    engine.check_name(name)
    return name


def _texts(language: Language, base: str, image: str) -> dict[str, str]:
    engine.check_name(base)
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("judgebox.images"),
        undefined=jinja2.StrictUndefined,
        keep_trailing_newline=True,
        trim_blocks=True,
        lstrip_blocks=True,
        comment_start_string="{##",
    )
    templates.filters |= {"quote": shlex.quote, "extraction": shell.extraction}
    words = [*_words_of(language.compile), *_words_of(language.run)]
    facts = {
        "language": language,
        "base": base,
        "image": image,
        "label": LABEL,
        "setup": language.image.setup or _setup(language.install),
        "extension": language.source_extensions()[0],
        "compile_seconds": round(2 * build_limits(language.compile).cpu_time),
        "compile_memory": build_limits(language.compile).memory // MiB,
        "discovery": list(_discovery(language, shell.placeholders(words))),
        "compile": list(_step(language.compile)),
        "run": list(_step(language.run)),
    }
    return {name: templates.get_template(f"{name}.jinja").render(facts) for name in _FILES}


def _setup(install: str) -> str | None:
    apt = re.search(r"\bapt(?:-get)? install((?: [a-z0-9][\w.+-]*)+)", install)
    return apt and f"apt-get update && apt-get install -y --no-install-recommends{apt[1]}"


def _discovery(language: Language, used: set[str]) -> Iterator[str]:
    """Yield the lines that find the `used` tools and facts, as they are found on a host."""
    found = language.toolchain
    if found.runs_on:
        yield from _discovery(catalog.named(found.runs_on), used - found.facts.keys())
    tools = {name: words for name, words in found.tools.items() if name in used}
    used = used | shell.placeholders([*found.env.values(), *sum(tools.values(), ())])
    yield f"v_program=$(first_program {shlex.join(found.programs)}) || exit"
    yield from shell.arguments(found.probe, {})
    yield 'answer=$("$@" 2>&1 </dev/null)'
    for name, pattern in found.facts.items():
        if name in used:
            extract = shell.extraction(pattern)
            yield f"{shell.variable(name)}=$(printf '%s\\n' \"$answer\" | {extract})"
    for name, candidates in tools.items():
        yield from shell.arguments(candidates, {})
        yield f'{shell.variable(name)}=$(first_program "$@" {shlex.quote(name)}) || exit'
    yield from shell.exports(found.env, {})


def _words_of(step: Step) -> list[str]:
    return [*step.command, *step.env.values()]


def _step(step: Step) -> Iterator[str]:
    used = shell.placeholders(_words_of(step))
    for name, size in step.sizes.items():
        if name in used:
            bounds = (size.less, size.minimum, size.maximum)
            figures = [parse_size(text, name) // MiB if text else 0 for text in bounds]
            figures.append({"MiB": 1, "KiB": KiB, "B": MiB}[size.unit])
            words = f"{'0x%x' if size.hexadecimal else '%d'} {round(size.share * 10_000)}"
            yield f"{shell.variable(name)}=$(size {words} {' '.join(map(str, figures))})"
    yield from shell.exports(step.env, _FIXED)
    yield from shell.arguments(step.command, _FIXED)
