"""A package's `data/`: its tests, in their groups."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from judgebox.errors import InputError
from judgebox.files.text import printable
from judgebox.files.tree import Entry, Tree
from judgebox.files.yaml import Settings
from judgebox.problems.comparison import EXACT, Comparison, default_validator
from judgebox.problems.formats.icpc.manifest import Manifest
from judgebox.problems.problem import Test

_GROUP_FILES = ("test_group.yaml", "testdata.yaml")
_VALIDATOR_KEYS = ("output_validator_args", "output_validator_flags")
_KEYS = (
    *(*_VALIDATOR_KEYS, "args", "input_validator_args", "input_validator_flags"),
    *("input_validator", "output_validator", "static_validator_args", "static_validation_score"),
    *("input_visualizer_args", "output_visualizer_args", "answer_validator_args"),
    *("on_reject", "grading", "grader_flags", "accept_score", "reject_score", "range"),
    *("max_score", "score_aggregation", "require_pass", "scoring"),
)


@dataclass(slots=True)
class Folder:
    """A folder of tests, before anything is known of its scoring."""

    name: str
    own: Settings
    inherited: Settings
    """Its own settings, over those of the folders around it."""
    is_configured: bool
    members: "list[Test | Folder]" = field(default_factory=list)

    def tests(self) -> list[Test]:
        """Return all its tests, in order."""
        parts = (each.tests() if isinstance(each, Folder) else [each] for each in self.members)
        return [test for part in parts for test in part]

    def folders(self) -> "Iterator[Folder]":
        """Yield it, and every folder in it."""
        yield self
        for each in self.members:
            yield from each.folders() if isinstance(each, Folder) else ()


class DataReader:
    """Reads the tests. With no custom `validators`, their flags must be the default validator's."""

    def __init__(self, tree: Tree, manifest: Manifest, validators: int) -> None:
        self._tree, self._manifest, self._validators = tree, manifest, validators

    def read(self) -> Folder:
        """Return the folder `data`. Raises `InputError` where a file is missing."""
        root = self._folder("", self._tree.below("data"), Settings.of(None))
        names = [each.name for each in root.members]
        if "secret" not in names and (not names or self._tree.below("generators")):
            raise InputError(
                f"{self._tree.label} has no tests in data/secret; "
                "if they are generated, run the package's generators first"
            )
        return root

    def _folder(self, name: str, files: dict[str, Entry], inherited: Settings) -> Folder:
        config = next((files[each] for each in _GROUP_FILES if each in files), None)
        own = self._settings(config)
        folder = Folder(printable(name), own, own.over(inherited), config is not None)
        inner: dict[str, dict[str, Entry]] = {}
        for path, entry in files.items():
            top, slash, rest = path.partition("/")
            if slash and (name or top in ("sample", "secret")):
                inner.setdefault(top, {})[rest] = entry
        stems = self._stems(name, files)
        for key in sorted({*stems, *inner}):
            path = f"{name}/{key}".lstrip("/")
            if key in stems:
                extra = inner.get(f"{key}.files", {})
                folder.members.append(self._test(path, key, files, extra, folder.inherited))
            if key in inner and not key.endswith(".files"):
                below = self._folder(path, inner[key], folder.inherited)
                if not below.members and "max_score" in below.own:
                    raise below.own.fault("max_score", "its group has no tests; generate them")
                folder.members += [below] if below.members else []
        return folder

    def _settings(self, entry: Entry | None) -> Settings:
        settings = Settings.of(entry, self._manifest.fill)
        settings.check_spelling(_KEYS)
        if "static_validation_score" in settings:
            raise settings.fault(
                "static_validation_score", "static validators are not run; remove it"
            )
        return settings

    def _stems(self, folder: str, files: dict[str, Entry]) -> set[str]:
        names = [name for name in files if "/" not in name]
        inputs = {name[:-3] for name in names if name.endswith(".in")}
        answers = {name[:-4] for name in names if name.endswith(".ans")}
        lacking = [f"{stem}.in" for stem in answers - inputs if f"{stem}.interaction" not in files]
        if "interactive" not in self._manifest.traits:
            lacking += [f"{stem}.ans" for stem in inputs - answers]
        if lacking:
            shown = ", ".join(
                f"data/{folder}/{name}".replace("//", "/") for name in sorted(lacking)[:10]
            )
            more = f" and {len(lacking) - 10} more" if len(lacking) > 10 else ""
            raise InputError(
                f"{self._tree.label} is incomplete: it lacks {printable(shown)}{more}; "
                "generate or restore what is missing"
            )
        return inputs

    def _test(
        self,
        name: str,
        stem: str,
        files: dict[str, Entry],
        extra: dict[str, Entry],
        group: Settings,
    ) -> Test:
        own = files.get(f"{stem}.yaml") if f"{stem}.yaml" not in _GROUP_FILES else None
        settings = self._settings(own).over(group) if own else group
        source, answer = files[f"{stem}.in"], files.get(f"{stem}.ans")
        arguments, flags = settings.words("args"), self._flags(settings)
        identities = tuple(each and (each.path or id(each)) for each in (source, answer))
        return Test(
            printable(name),
            source.chunks,
            answer.chunks if answer else tuple,
            arguments=arguments,
            files=extra,
            checker_arguments=flags,
            comparison=self._comparison(name, flags),
            same_as=None if extra else (identities, arguments, flags),
        )

    def _flags(self, settings: Settings) -> tuple[str, ...]:
        key = next((key for key in _VALIDATOR_KEYS if key in settings), _VALIDATOR_KEYS[0])
        if settings.is_table(key) and "name" in settings.table(key) and self._validators > 1:
            raise settings.fault(
                key, "choosing a validator by name is not done; keep one validator"
            )
        own = settings.table(key).words("flags") if settings.is_table(key) else settings.words(key)
        return (*self._manifest.settings.words("validator_flags"), *own)

    def _comparison(self, test: str, flags: tuple[str, ...]) -> Comparison:
        if self._validators:
            return EXACT
        try:
            return default_validator(flags, strict=self._manifest.version == "2025-09")
        except InputError as error:
            raise InputError(f"{self._tree.label}, test {printable(f'{test}: {error}')}") from None
