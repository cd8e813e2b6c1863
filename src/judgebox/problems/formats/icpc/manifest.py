"""A package's `problem.yaml`, and the files in which DOMjudge keeps the time limit."""

import re
from dataclasses import dataclass

from judgebox.errors import InputError
from judgebox.files.tree import Tree
from judgebox.files.yaml import Settings, text_of_file
from judgebox.limits import Limits
from judgebox.problems.expectation import Timing
from judgebox.units import KiB, MiB

_LEGACY = ("legacy", "legacy-icpc")
_DRAFTS = ("2023-07-draft", "2023-07", "2025-09-draft", "draft")
_TYPES = ("pass-fail", "scoring", "interactive", "multi-pass")
_KEYS = (
    *("problem_format_version", "type", "limits", "validation", "validator_flags", "grading"),
    *("languages", "constants", "input_validator_flags", "output_validator_flags", "language"),
)
_LIMIT_KEYS = (
    *("time_limit", "time_multiplier", "time_multipliers", "time_safety_margin", "time_resolution"),
    *("memory", "output", "code", "compilation_time", "compilation_memory", "validation_passes"),
    *("validation_time", "validation_memory", "validation_output"),
)
_LANGUAGES = {"python3": "python", "python3numpy": "python", "cppgmp": "cpp", "cgmp": "c"}
_LANGUAGES |= {"javaalgs4": "java"}
_CONSTANT = re.compile(r"\{\{([A-Za-z_]\w*(?:\.\w+)?)\}\}")


def language_of(code: str) -> str:
    """Return our name for the format's code of a language."""
    return _LANGUAGES.get(code, code)


@dataclass(frozen=True, slots=True)
class Manifest:
    """A package's settings. `traits` has the words of the problem's type and of its validation."""

    settings: Settings
    ini: Settings
    version: str
    traits: frozenset[str]
    constants: dict[str, str]

    @classmethod
    def of(cls, tree: Tree) -> "Manifest":
        """Read a package's settings. Raises `InputError` for a kind that cannot be judged."""
        settings = Settings.of(tree.files.get("problem.yaml"))
        settings.check_spelling(_KEYS)
        settings.table("limits").check_spelling(_LIMIT_KEYS)
        version = settings.text(_KEYS[0], "legacy", among=(*_LEGACY, *_DRAFTS, "2025-09"))
        traits = {word for item in settings.words("type") for word in item.split()}
        if unknown := traits.difference(_TYPES):
            raise settings.fault("type", f"{min(unknown)} is not judged; use {', '.join(_TYPES)}")
        if settings.is_table("validation"):
            table = settings.table("validation")
            traits |= {"custom", *(key for key in table if table.text(key).lower() == "true")}
        else:
            traits |= {*settings.words("validation")}
        if unknown := traits.difference(_TYPES, ("default", "custom", "score")):
            raise settings.fault("validation", f"{min(unknown)} is unknown; use default or custom")
        return cls(settings, _ini(tree), version, frozenset(traits), _constants(settings))

    @property
    def is_legacy(self) -> bool:
        """Whether it is from before the format had versions."""
        return self.version in _LEGACY

    @property
    def is_2025(self) -> bool:
        """Whether it is of the version 2025-09, or of its draft."""
        return self.version.startswith("2025")

    def fill(self, text: str) -> str:
        """Return a text with the problem's constants in it."""
        return _CONSTANT.sub(lambda found: self.constants.get(found[1], found[0]), text)

    def fill_bytes(self, data: bytes) -> bytes:
        """Return a source with the problem's constants in it."""
        if not self.constants:
            return data
        return self.fill(data.decode(errors="surrogateescape")).encode(errors="surrogateescape")

    def limits(self) -> Limits:
        """Return a submission's limits. The memory is the format's usual one, if none is stated."""
        seconds = self.ini.number("timelimit", positive=True)
        return self._limits(
            cpu_time=self._stated("time_limit") or seconds or None,
            memory=self._stated("memory", MiB) or 2048 * MiB,
            output=self._stated("output", MiB),
        )

    def validation_limits(self) -> Limits:
        """Return the limits of validators and graders."""
        return self._limits(
            cpu_time=self._stated("validation_time") or 60,
            memory=self._stated("validation_memory", MiB) or 2048 * MiB,
            output=self._stated("validation_output", MiB),
        )

    def compilation_limits(self) -> Limits:
        """Return the minimum limits of the compiler."""
        memory = self._stated("compilation_memory", MiB)
        return self._limits(cpu_time=self._stated("compilation_time"), memory=memory)

    def code_size(self) -> int | None:
        """Return the maximum size of a submission."""
        return int(self._stated("code", KiB) or 0) or None

    def passes(self) -> int:
        """Return how often a submission may be started on one test."""
        return int(self._stated("validation_passes") or 2) if "multi-pass" in self.traits else 1

    def timing(self) -> Timing:
        """Return the margins around the time limit."""
        usual = Timing(5, 2) if self.is_legacy else Timing()
        new = self.settings.table("limits").table("time_multipliers")
        accepted = self._stated("time_multiplier") or usual.accepted_margin
        slow = self._stated("time_safety_margin") or usual.slow_margin
        return Timing(
            new.number("ac_to_time_limit", accepted, positive=True),
            max(new.number("time_limit_to_tle", slow, positive=True), 1),
            self._stated("time_resolution") or usual.resolution,
        )

    def _stated(self, key: str, unit: int = 1) -> float | None:
        return self.settings.table("limits").number(key, positive=True) * unit or None

    def _limits(self, **figures: float | None) -> Limits:
        try:
            return Limits(**figures)  # type: ignore[arg-type]
        except InputError as error:
            raise self.settings.fault("limits", str(error)) from None


def _ini(tree: Tree) -> Settings:
    """Return `domjudge-problem.ini`, with `.timelimit` over it."""
    values, label = {}, ""
    if entry := tree.files.get("domjudge-problem.ini"):
        pairs = (line.partition("=") for line in text_of_file(entry).splitlines())
        values = {key.strip(): value.split(";")[0].strip().strip("\"'") for key, _, value in pairs}
        label = entry.label
    if entry := tree.files.get(".timelimit"):
        values["timelimit"], label = text_of_file(entry).strip(), entry.label
    return Settings(label, values)


def _constants(settings: Settings) -> dict[str, str]:
    table, constants = settings.table("constants"), {}
    for name in table:
        forms = (
            table.table(name) if table.is_table(name) else Settings("", {"value": table.text(name)})
        )
        constants[name] = forms.text("value")
        constants |= {f"{name}.{form}": forms.text(form) for form in forms}
    return constants
