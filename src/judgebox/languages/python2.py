"""Detecting Python 2 in the `.py` files of old packages."""

import ast
import re
import warnings
from collections.abc import Iterable

_MAX_PARSED_SIZE = 1 << 20
_SYNTAX = re.compile(
    rb"(?:^|[:;])[ \t]*(?:print|exec)(?:[ \t]+[^\s(=]|[\"'])|^[ \t]*except[^:\n(]*,|\b\d+L\b|<>"
    rb"|\blambda[ \t]*\(",
    re.MULTILINE,
)
_SUPPORTS_BOTH = re.compile(rb"version_info|except[ (]+(?:Name|Import)Error")
_NAMES = {"raw_input", "xrange", "unicode", "unichr", "long", "basestring", "cmp", "reduce"}
_ATTRIBUTES = {"maxint", "iteritems", "itervalues", "iterkeys", "has_key", "izip"}
_MODULES = {"Queue", "cStringIO", "StringIO", "cPickle"}


def is_python2(sources: Iterable[bytes]) -> bool:
    """Tell whether any source has syntax, or uses a name, that only Python 2 has."""
    return any(len(data) < _MAX_PARSED_SIZE and _needs_it(data) for data in sources)


def _needs_it(data: bytes) -> bool:
    if re.match(rb"#![^\n]*(?:python|pypy)3", data) or _SUPPORTS_BOTH.search(data):
        return False
    try:
        with warnings.catch_warnings(action="ignore"):
            nodes = list(ast.walk(ast.parse(data)))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return bool(_SYNTAX.search(data))
    used: set[str] = set()
    defined: set[object] = set()
    for node in nodes:
        if isinstance(node, ast.Name):
            (used if isinstance(node.ctx, ast.Load) else defined).add(node.id)
        elif isinstance(node, ast.Attribute) and node.attr in _ATTRIBUTES:
            used.add(node.attr)
        elif isinstance(node, ast.Import):
            used |= {f"import {each.name}" for each in node.names}
        elif isinstance(node, ast.ImportFrom):
            used.add(f"import {node.module}")
            defined |= {"reduce"} if node.module == "functools" else set()
        defined.add(
            getattr(node, "asname", None) or getattr(node, "name", getattr(node, "arg", ""))
        )
    return bool((used - defined) & {*_NAMES, *_ATTRIBUTES, *(f"import {x}" for x in _MODULES)})
