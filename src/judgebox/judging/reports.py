"""Finding a sanitizer's report, or a thread's uncaught exception, in a run's stderr."""

import re

from judgebox.blobs import Blob
from judgebox.units import KiB

_SEARCHED = 128 * KiB
_MAX_LINES = 12
_MAX_LINE_LENGTH = 200

_REPORT = re.compile(
    rb"""
      (?: ==\d{1,9}==(?:ERROR|WARNING) | ^WARNING ): [ ] \w+Sanitizer: .*
      (?: \n (?=\n\w+[ ]leak) )? (?:\n.+)*
    | ^ .{1,300}?: [ ] runtime[ ]error: .* (?:\n[ ].*)*                          # UBSan
    | Exception[ ]in[ ]thread[ ] .* \n Traceback .* (?:\n[ ].*)* (?:\n.+)?        # Python
    | Exception[ ]in[ ]thread[ ] .* (?:\n (?:\t|Caused[ ]by:) .*)*                # The JVM
    | \#<Thread: .{1,300}? [ ] terminated[ ]with[ ]exception .* \n .* (?:\n\t.*)*  # Ruby
    | ^ thread[ ]'(?!main') .{1,300}? [ ] panicked[ ]at .* (?:\n.+)?              # Rust
    """,
    re.VERBOSE | re.MULTILINE,
)
_HINTS = (b"Sanitizer", b"runtime error", b"hread")
"""Every report has one of these, and they are much quicker to search for."""


def find_report(stderr: Blob) -> list[bytes]:
    """Return the first report's lines, or none. A long one loses its middle."""
    for part in (stderr.head(_SEARCHED), stderr.tail(_SEARCHED)):
        if any(hint in part for hint in _HINTS) and (report := _REPORT.search(part)):
            lines = [line[:_MAX_LINE_LENGTH] for line in report[0].splitlines()]
            if len(lines) > _MAX_LINES:
                lines[_MAX_LINES - 5 : -4] = [b"..."]
            return lines
    return []
