"""What confines a run."""

from judgebox.sandbox.isolations.base import Isolation, Unconfined
from judgebox.sandbox.isolations.namespaces import Namespaces

CONFINING: tuple[type[Isolation], ...] = (Namespaces,)
"""The strongest first."""

ISOLATIONS = {kind.name: kind for kind in CONFINING} | {Unconfined.name: Unconfined}
