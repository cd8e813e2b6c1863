"""Judge0's ids for languages and statuses."""

from collections.abc import Mapping

from judgebox.languages import catalog

MULTI_FILE = 89
"""A zip with a `run` script, and perhaps a `compile` script."""

_IDS = {
    "bash": (46, MULTI_FILE),
    "c": (48, 49, 50, 75, 103, 104, 110),
    "cpp": (52, 53, 54, 76, 105),
    "csharp": (51,),
    "go": (60, 95, 106, 107),
    "java": (62, 91),
    "javascript": (63, 93, 97, 102),
    "kotlin": (78, 111),
    "pascal": (67,),
    "python": (71, 92, 100, 109, 113),
    "python2": (70,),
    "ruby": (72,),
    "rust": (73, 108),
}
LANGUAGES = dict(sorted((number, name) for name, numbers in _IDS.items() for number in numbers))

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
