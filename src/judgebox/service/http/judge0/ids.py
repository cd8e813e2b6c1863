"""Judge0's ids for languages and statuses."""

from collections.abc import Mapping

from msgspec import structs

from judgebox.languages import catalog
from judgebox.service import variant
from judgebox.service.variant import Variant, named

MULTI_FILE = 89
"""A zip with a `run` script, and perhaps a `compile` script."""


def _old_c(standard: str) -> Variant:
    """Return C as before GCC 10, which merged globals, and 14, which needs declarations."""
    c = variant.gcc(standard, "-fcommon")
    return structs.replace(c, compatibility_flags=("-fpermissive",), since=(14,))


_MONO = variant.csharp("Main.cs", "-langversion:7.3", "-optimize", implicit_usings=False)

_IDS: dict[tuple[int, ...], tuple[str, Variant]] = {
    (46,): ("bash", Variant(source_name="script.sh")),
    (MULTI_FILE,): ("bash", Variant()),
    (48, 75): ("c", named(_old_c("gnu11"), "main.c")),
    (49, 50): ("c", named(_old_c("gnu17"), "main.c")),
    (103, 104, 110): ("c", named(variant.gcc("gnu17"), "main.c")),
    (52, 53, 54, 76): ("cpp", named(variant.gcc("gnu++14"), "main.cpp")),
    (105,): ("cpp", named(variant.gcc("gnu++17"), "main.cpp")),
    (51,): ("csharp", _MONO),
    (60,): ("go", named(variant.go(13), "main.go")),
    (95,): ("go", named(variant.go(18), "main.go")),
    (106,): ("go", named(variant.go(22), "main.go")),
    (107,): ("go", named(variant.go(23), "main.go")),
    (62,): ("java", variant.java(13)),
    (91,): ("java", variant.java(17)),
    (63, 93, 97, 102): ("javascript", Variant(source_name="script.js")),
    (78, 111): ("kotlin", named(variant.jvm(main_class="MainKt"), "Main.kt")),
    (67,): ("pascal", named(variant.pascal(), "main.pas")),
    (71,): ("python", Variant(source_name="script.py")),  # 3.8.1 converts integers of any length.
    (92, 100, 109, 113): ("python", named(variant.PYTHON, "script.py")),
    (70,): ("python2", Variant(source_name="script.py")),
    (72,): ("ruby", named(variant.RUBY, "script.rb")),
    (73, 108): ("rust", named(variant.RUST, "main.rs")),
}
LANGUAGES = dict(sorted((number, name) for ids, (name, _) in _IDS.items() for number in ids))
VARIANTS = {number: each for ids, (_, each) in _IDS.items() for number in ids}

STATUSES = dict(
    enumerate(
        (
            *("In Queue", "Processing", "Accepted", "Wrong Answer", "Time Limit Exceeded"),
            "Compilation Error",
            *(
                f"Runtime Error ({x})"
                for x in ("SIGSEGV", "SIGXFSZ", "SIGFPE", "SIGABRT", "NZEC", "Other")
            ),
            *("Internal Error", "Exec Format Error"),
        ),
        start=1,
    )
)


def title_of(number: int, versions: Mapping[str, str]) -> str:
    """Return a language's name, with the version that really runs."""
    if number == MULTI_FILE:
        return "Multi-file program"
    name = LANGUAGES[number]
    return catalog.named(name).title + (f" ({versions[name]})" if name in versions else "")
