"""Language variants: how a dialect's original server compiles and runs a language."""

import re
from collections.abc import Mapping

from msgspec import Struct, structs

from judgebox.languages.definition import Language

Replacements = Mapping[str, tuple[str, ...]]
"""For each pattern, the words that replace a word of a command that matches it in full."""

_CONTEST_FLAGS: Replacements = {r"-O\d?|-optimize|-\S*ONLINE_JUDGE\S*": ()}


class Variant(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Changes to a language's definition. It is stored with a job, so it holds only data."""

    source_name: str | None = None
    """The source's file name, whatever it declares. It replaces a data file of that name."""
    compile: Replacements = {}
    """These also apply to the prepare step, so that a precompiled header still fits."""
    run: Replacements = {}
    unset_env: tuple[str, ...] = ()
    compatibility_flags: tuple[str, ...] = ()
    """Compile flags that make a newer toolchain behave as the original's."""
    since: tuple[int, ...] = ()
    """The first version of the toolchain that gets `compatibility_flags`."""

    def apply(self, language: Language) -> Language:
        """Return the language with these changes."""
        build, prepare, run = language.compile, language.prepare, language.run
        sources = language.sources
        if self.compile:
            build = structs.replace(build, command=_replaced(build.command, self.compile))
        if self.compile and prepare:
            prepare = structs.replace(prepare, command=_replaced(prepare.command, self.compile))
        if self.source_name and sources.entry == "class":  # `run` names the class.
            sources = structs.replace(sources, entry="file", file_name=None)
        env = {name: value for name, value in run.env.items() if name not in self.unset_env}
        run = structs.replace(run, command=_replaced(run.command, self.run), env=env)
        return structs.replace(language, compile=build, prepare=prepare, run=run, sources=sources)

    def flags_for(self, version: str) -> tuple[str, ...]:
        """Return the compatibility flags that this version of the toolchain needs."""
        is_newer = tuple(map(int, re.findall(r"\d+", version))) >= self.since
        return self.compatibility_flags if is_newer else ()


# Both originals start each toolchain with few flags or none. The rest of this file undoes ours.

PYTHON = Variant(unset_env=("PYTHONINTMAXSTRDIGITS",))
RUBY = Variant(run={r"-I\.": ()})
RUST = Variant(compile={**_CONTEST_FLAGS, "--edition=.*": ()})


def named(variant: Variant, source_name: str) -> Variant:
    """Return a variant with a fixed name for its source."""
    return structs.replace(variant, source_name=source_name)


def gcc(standard: str, *flags: str) -> Variant:
    """Return C or C++ of one standard. With no `-x`, a caller's flags may name object files."""
    no_language = {r"-x|c|c\+\+(-header)?": ()}
    return Variant(
        compile={**_CONTEST_FLAGS, **no_language, "-std=.*": (f"-std={standard}", *flags)}
    )


def csharp(source_name: str, *flags: str, implicit_usings: bool) -> Variant:
    """Return C# with more flags for its compiler."""
    removed = "-unsafe" if implicit_usings else r"-unsafe|-nullable:.*|_build/usings\.cs"
    changes = {**_CONTEST_FLAGS, removed: (), "-out:.*": (*flags, r"\g<0>")}
    return Variant(source_name=source_name, compile=changes)


def go(minor: int) -> Variant:
    """Return the language of Go 1.`minor`."""
    return Variant(compatibility_flags=(f"-gcflags=-lang=go1.{minor}",), since=(1, minor + 1))


def jvm(*flags: str, main_class: str = "{entry}") -> Variant:
    """Return Java or Kotlin with the work folder on its class path, and more flags for the JVM."""
    run = {r"\{java\}": ("{java}", *flags), "_build/classes:.*": (r"\g<0>:.",)}
    return Variant(run={**_CONTEST_FLAGS, **run, r"\{entry\}": (main_class,)})


def java(release: int, *flags: str) -> Variant:
    """Return a release of Java, which starts `Main` and compiles only the sources that it uses."""
    return structs.replace(
        jvm(*flags, main_class="Main"),
        source_name="Main.java",
        compile={r"_build/libraries/\*": (r".:\g<0>",)},
        compatibility_flags=("--release", str(release)),
        since=(release + 1,),
    )


def pascal(*flags: str) -> Variant:
    """Return Pascal with more flags for its compiler."""
    return Variant(compile={**_CONTEST_FLAGS, r"\{entry\}": (*flags, "{entry}")})


def _replaced(command: tuple[str, ...], replacements: Replacements) -> tuple[str, ...]:
    def words_for(word: str) -> tuple[str, ...]:
        for pattern, words in replacements.items():
            if match := re.fullmatch(pattern, word):
                return tuple(map(match.expand, words))
        return (word,)

    return tuple(new for word in command for new in words_for(word)) if replacements else command
