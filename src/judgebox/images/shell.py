"""Translating a language's commands and patterns into POSIX shell.

Each placeholder is a variable that holds its values one to a line.
"""

import re
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence

from judgebox.languages.definition import PLACEHOLDER

_CLASSES = {"d": "0-9", "w": "[:alnum:]_", "s": "[:space:]"}
_PIECE = re.compile(r"\\.|\[\^?\]?(?:\\.|[^]\\])*\]|\(\?:|[*+?]\?|.", re.DOTALL)


def variable(name: str) -> str:
    """Return the variable of a placeholder."""
    return "v_" + name.replace("+", "x")


def placeholders(words: Iterable[str]) -> set[str]:
    """Return the names that `words` use."""
    return {name for word in words for name in PLACEHOLDER.findall(word)}


def arguments(words: Sequence[str], fixed: Mapping[str, Sequence[str]]) -> Iterator[str]:
    """Yield the lines that make `words` the shell's arguments. `fixed` ones are known already."""
    yield "set --"
    plain: list[str] = []
    for word in (*words, None):
        names = [] if word is None else list(dict.fromkeys(PLACEHOLDER.findall(word)))
        if any(fixed.get(name) == [] for name in names):
            continue
        loops = [name for name in names if name not in fixed]
        if plain and (word is None or loops or sum(map(len, plain)) > 60):
            yield f'set -- "$@" {" ".join(plain)}'
            plain = []
        if word is not None and loops:
            heads = "".join(f"for each_{variable(n)} in ${variable(n)}; do " for n in loops)
            yield f'{heads}set -- "$@" {_word(word, fixed, "each_")}{"; done" * len(loops)}'
        elif word is not None:
            plain.append(_word(word, fixed))


def exports(env: Mapping[str, str], fixed: Mapping[str, Sequence[str]]) -> Iterator[str]:
    """Yield the lines that set variables. One whose placeholder has no value stays unset."""
    for name, text in env.items():
        names = sorted(placeholders([text]))
        if not any(fixed.get(each) == [] for each in names):
            tests = "".join(f'[ -z "${variable(n)}" ] || ' for n in names if n not in fixed)
            yield f"{tests}export {shlex.quote(name)}={_word(text, fixed)}"


def _word(word: str, fixed: Mapping[str, Sequence[str]], prefix: str = "") -> str:
    parts = PLACEHOLDER.split(word)
    if len(parts) == 1:
        return shlex.quote(word)
    text = ""
    for index, part in enumerate(parts):
        if index % 2 and part not in fixed:
            text += f"${{{prefix}{variable(part)}}}"
        else:
            text += re.sub(r'["$`\\]', r"\\\g<0>", fixed[part][0] if index % 2 else part)
    return f'"{text}"'


def extraction(pattern: str) -> str:
    """Return the command that prints what a pattern captures. sed knows no lazy repeats."""
    translated, groups, wanted = "", 0, 0
    for piece in _PIECE.findall(pattern):
        groups += piece[0] == "("
        wanted = wanted or (groups if piece == "(" else 0)
        translated += _translate(piece)
    if not wanted:
        translated, wanted = f"({translated})", 1
    lead = "" if pattern.startswith("^") else ".*"
    trail = "" if pattern.endswith("$") else ".*"
    mark = next(each for each in "#%,;~=" if each not in translated)
    return "sed -nE " + shlex.quote(f"s{mark}{lead}{translated}{trail}{mark}\\{wanted}{mark}p")


def _translate(piece: str) -> str:
    if piece[0] == "[":
        return re.sub(r"\\(.)", lambda m: {**_CLASSES, "n": ""}.get(m[1], m[1]), piece)
    if piece[0] == "\\" and piece[1].lower() in _CLASSES:
        return f"[{'^' * piece[1].isupper()}{_CLASSES[piece[1].lower()]}]"
    return piece if piece[0] == "\\" else piece[0]
