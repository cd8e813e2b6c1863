"""What confines a run."""

from judgebox.sandbox.isolations.base import Isolation, Unconfined
from judgebox.sandbox.isolations.bwrap import Bubblewrap
from judgebox.sandbox.isolations.landlock import Landlock
from judgebox.sandbox.isolations.namespaces import Namespaces

CONFINING: tuple[type[Isolation], ...] = (Namespaces, Bubblewrap, Landlock)
"""The strongest first."""

ISOLATIONS = {kind.name: kind for kind in CONFINING} | {Unconfined.name: Unconfined}
