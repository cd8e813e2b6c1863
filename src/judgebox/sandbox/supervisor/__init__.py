"""The supervisor's C sources, the paths of what is built from them, and its wire format."""

import os

BUILT = os.path.join(os.path.dirname(__file__), "judgebox-supervisor")
LIBRARY = os.path.join(os.path.dirname(BUILT), "judgebox-zygote.so")
"""The same code, for a warm interpreter to load."""
ZYGOTE = os.path.join(os.path.dirname(BUILT), "zygote.py")


def supervisor_path() -> str:
    """Return the executable. The variable is for testing a build with sanitizers."""
    return os.environ.get("JUDGEBOX_SUPERVISOR") or BUILT
