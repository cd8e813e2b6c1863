"""The toolchains that a caller names in place of those on PATH."""

import os
import re
from collections.abc import Iterable, Mapping

from judgebox.errors import InputError
from judgebox.languages import catalog

Overrides = Mapping[str, str]
"""From a language's own name to the absolute path of an executable or a prefix."""


def check_overrides(given: Mapping[str, str | os.PathLike[str]]) -> dict[str, str]:
    """Return `given` with aliases resolved and paths made absolute."""
    if not isinstance(given, Mapping):
        raise InputError("toolchains must map languages to paths, as in {'python': '.venv'}")
    overrides = {}
    for language, path in given.items():
        if not isinstance(path, str | os.PathLike) or not os.path.exists(os.path.expanduser(path)):
            raise InputError(
                f"the {language} toolchain {str(path)!r} does not exist; "
                "give the path of its executable, or of the folder that holds its bin/"
            )
        overrides[catalog.named(language).name] = os.path.abspath(os.path.expanduser(path))
    return overrides


def parse_overrides(pairs: Iterable[str]) -> dict[str, str]:
    """Return the overrides in `LANGUAGE=PATH` pairs."""
    given = {}
    for pair in pairs:
        language, _, path = pair.partition("=")
        if not language or not path:
            raise InputError(f"toolchain {pair!r} is not LANGUAGE=PATH, as in python=.venv")
        given[language] = path
    return check_overrides(given)


def overrides_from_environment() -> dict[str, str]:
    """Return the overrides in JUDGEBOX_TOOLCHAIN, whose pairs are separated by commas or spaces."""
    text = os.environ.get("JUDGEBOX_TOOLCHAIN", "").strip()
    return parse_overrides(re.split(r"[,\s]+(?=[\w+#.-]+=)", text)) if text else {}
