"""Finding the class to start, in what the compiler made rather than in the source's text."""

import io
import struct
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath

from judgebox.errors import InputError
from judgebox.languages.layout import Layout, format_names, narrow

_UTF8, _LONG, _DOUBLE, _CLASS = 1, 5, 6, 7
_CONSTANT_SIZES = {8: 2, 15: 3, 16: 2, 19: 2, 20: 2, _LONG: 8, _DOUBLE: 8}
_PUBLIC_STATIC = 0x0009
_TAKES_ARGUMENTS = "([Ljava/lang/String;)V"


@dataclass(frozen=True, slots=True)
class _Main:
    """A class with a main method."""

    name: str
    source: str
    classic: bool
    """Whether that is `public static void main(String[])`, which every JVM accepts."""

    def is_called(self, name: str) -> bool:
        return f".{self.name}".replace("$", ".").endswith("." + name.replace("$", "."))


def main_class(artifacts: Mapping[str, bytes], layout: Layout) -> str | None:
    """Return the class to start, or None if no class has a main method.

    Raises `InputError` where the entry is ambiguous, or names none of those classes.
    """
    classes = (data for name, data in sorted(artifacts.items()) if name.endswith(".class"))
    mains = [main for data in classes if (main := _read_main(data))]
    if not mains:
        return None
    candidates = [main for main in mains if _is_entry(main, layout)]
    if not candidates:
        raise InputError(
            f"the entry {layout.entry!r} has no main method; "
            f"give --entry one of {format_names([main.name for main in mains])}"
        )
    own = {PurePosixPath(source).name for source in layout.own_sources}
    best = narrow(
        candidates,
        lambda main: main.name == layout.entry,
        lambda main: main.classic,
        lambda main: main.source in own,
        lambda main: main.is_called(PurePosixPath(main.source).stem),
        lambda main: main.is_called("Main"),
        lambda main: "$" not in main.name,
    )
    if len(best) > 1:
        names = format_names([main.name for main in best])
        raise InputError(f"the program could start in any of {names}; name one with --entry")
    return best[0].name


def _is_entry(main: _Main, layout: Layout) -> bool:
    if layout.entry is None:
        return True
    if layout.entry in layout.sources:
        return main.source == PurePosixPath(layout.entry).name
    return main.is_called(layout.entry)


def _read_main(data: bytes) -> _Main | None:
    try:
        return _ClassFile(data).main()
    except (struct.error, KeyError):
        return None


class _ClassFile:
    """Reads just enough of chapter 4 of the JVM specification to see a class's methods."""

    def __init__(self, data: bytes) -> None:
        self._stream = io.BytesIO(data)
        self._texts: dict[int, str] = {}
        self._classes: dict[int, int] = {}

    def main(self) -> _Main | None:
        self._stream.read(8)  # magic number and version
        self._read_constants()
        self._number("H")  # access flags
        name = self._texts[self._classes[self._number("H")]].replace("/", ".")
        self._number("H")  # superclass
        self._stream.read(2 * self._number("H"))  # interfaces
        self._members()  # fields
        mains = [
            flags & _PUBLIC_STATIC == _PUBLIC_STATIC and signature == _TAKES_ARGUMENTS
            for flags, method, signature in self._members()
            if method == "main" and signature in (_TAKES_ARGUMENTS, "()V")
        ]
        source = int.from_bytes(self._attributes().get("SourceFile", b""))
        return _Main(name, self._texts.get(source, ""), any(mains)) if mains else None

    def _number(self, form: str) -> int:
        return int(struct.unpack(f">{form}", self._stream.read(struct.calcsize(f">{form}")))[0])

    def _text(self) -> str:
        return self._texts[self._number("H")]

    def _read_constants(self) -> None:
        index, count = 1, self._number("H")
        while index < count:
            tag = self._number("B")
            if tag == _UTF8:
                self._texts[index] = self._stream.read(self._number("H")).decode(errors="replace")
            elif tag == _CLASS:
                self._classes[index] = self._number("H")
            else:
                self._stream.read(_CONSTANT_SIZES.get(tag, 4))
            index += 2 if tag in (_LONG, _DOUBLE) else 1

    def _members(self) -> list[tuple[int, str, str]]:
        members = []
        for _ in range(self._number("H")):
            members.append((self._number("H"), self._text(), self._text()))
            self._attributes()
        return members

    def _attributes(self) -> dict[str, bytes]:
        count = self._number("H")
        return {self._text(): self._stream.read(self._number("I")) for _ in range(count)}
