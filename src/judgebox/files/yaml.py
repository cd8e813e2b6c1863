"""Reading a package's YAML or JSON settings, with errors that name the file and the key."""

import math
from collections.abc import Callable, Collection, Iterator, Mapping
from difflib import get_close_matches
from typing import Any

from judgebox.errors import InputError
from judgebox.files.entry import Entry
from judgebox.files.text import printable
from judgebox.units import KiB

MAX_SIZE = 256 * KiB

_NULL = ("", "~", "null", "Null", "NULL")


def text_of_file(entry: Entry, max_size: int = MAX_SIZE) -> str:
    """Return the text of a package's settings. An invalid byte, as in a title, becomes U+FFFD."""
    return entry.read_text(max_size, errors="replace")


class Settings:
    """A YAML map. All its scalars are text until a method reads them as a type."""

    def __init__(self, label: str, values: Mapping[str, Any], place: str = "") -> None:
        self._label, self._place = label, place
        self._values = {key: value for key, value in values.items() if value not in _NULL}
        if "<<" in values:
            raise self.fault("<<", "merging is not read; write the keys out")

    @classmethod
    def of(cls, entry: Entry | None, prepare: Callable[[str], str] = str) -> "Settings":
        """Return a file's settings, or none for no file. `prepare` gets its text first."""
        if entry is None:
            return cls("", {})
        import yaml

        text = prepare(text_of_file(entry))
        try:
            values = yaml.load(text, yaml.BaseLoader)
        except (yaml.YAMLError, RecursionError, OverflowError, ValueError) as error:
            mark = getattr(error, "problem_mark", None)
            reason = printable(str(getattr(error, "problem", None) or "it cannot be read")[:200])
            line = f", line {mark.line + 1}" if mark else ""
            raise InputError(f"{entry.label}{line} is not valid YAML ({reason}); mend it") from None
        if not isinstance(values, dict) and values not in (None, *_NULL):
            raise InputError(f"{entry.label} holds no settings; write them as key: value")
        return cls(entry.label, values if isinstance(values, dict) else {})

    def __contains__(self, key: str) -> bool:
        return key in self._values

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def over(self, inherited: "Settings") -> "Settings":
        """Return these settings, with the keys of `inherited` as defaults."""
        label = self._label or inherited._label
        return Settings(label, inherited._values | self._values, self._place)

    def fault(self, key: str, message: str) -> InputError:
        """Return the error for a key."""
        return InputError(f"{self._label}: {printable(f'{self._place}{key[:200]}: {message}')}")

    def check_spelling(self, known: Collection[str]) -> None:
        """Refuse a key that is nearly a known one. Others belong to other tools."""
        for key in self._values.keys() - known:
            if close := get_close_matches(key[:200].lower(), known, n=1, cutoff=0.85):
                raise self.fault(key, f"unknown key; did you mean {close[0]}?")

    def is_table(self, key: str) -> bool:
        """Tell whether a key holds a map."""
        return isinstance(self._values.get(key), dict)

    def table(self, key: str) -> "Settings":
        """Return the map at a key."""
        if key in self and not self.is_table(key):
            raise self.fault(key, "write it as indented lines of key: value")
        return Settings(self._label, self._values.get(key, {}), f"{self._place}{key}.")

    def text(self, key: str, default: str = "", *, among: Collection[str] = ()) -> str:
        """Return a single value, which must be one of `among` if that is given."""
        value = self._values.get(key, default)
        if not isinstance(value, str):
            raise self.fault(key, "give a single value")
        if among and value not in among:
            raise self.fault(key, f"{value[:80]!r} is not one of {', '.join(among)}")
        return value

    def words(self, key: str) -> tuple[str, ...]:
        """Return a list's items, or the words of a single value."""
        value = self._values.get(key, [])
        words = value.split() if isinstance(value, str) else value
        if not (
            isinstance(words, list) and all(isinstance(x, str) and "\0" not in x for x in words)
        ):
            raise self.fault(key, "give a list of words")
        return tuple(words)

    def numbers(self, key: str) -> list[float]:
        """Return one number or several. They may be infinite."""
        try:
            numbers = [float(word.lower().replace(".inf", "inf")) for word in self.words(key)]
        except ValueError:
            numbers = [math.nan]
        if any(map(math.isnan, numbers)):
            raise self.fault(key, "give a number, as in 2 or 1.5, with no unit")
        return numbers

    def number(self, key: str, default: float = 0, *, positive: bool = False) -> float:
        """Return a finite number."""
        numbers = self.numbers(key) if key in self else [default]
        if (
            len(numbers) != 1
            or abs(numbers[0]) > 1e15
            or (key in self and positive and numbers[0] < 1e-6)
        ):
            raise self.fault(key, f"give one number{' above zero' * positive}")
        return numbers[0]
