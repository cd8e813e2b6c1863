"""Keeping a worker from judging with an option that it is too old to know, and would ignore.

Such options are named in the job's language. A worker that knows them all takes them off again.
Any other refuses the language, with a message that says why.
"""

from collections.abc import Iterable

from judgebox.judging.options import OPTIONS

_KNOWN_TO_ALL = {"limits", "entry", "all", "tolerance", "warm", "preload"}
_MARK = ": upgrade this worker for "


def marked(language: str, options: Iterable[str]) -> str:
    """Return the language to store or send, for a job that states some options."""
    newer = ", ".join(sorted(set(options) - _KNOWN_TO_ALL))
    return language + _MARK + newer if newer else language


def unmarked(language: str) -> str:
    """Undo `marked`, if this worker knows the options."""
    name, _, newer = language.partition(_MARK)
    return name if OPTIONS.keys() >= set(newer.split(", ")) else language
