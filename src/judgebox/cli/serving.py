"""What `serve` and `worker` share. Each of their options can be set as JUDGEBOX_<OPTION>."""

from importlib.util import find_spec
from typing import TYPE_CHECKING, Annotated

from judgebox.cli.parameters import Group, Option
from judgebox.errors import HostError

if TYPE_CHECKING:
    from judgebox.service.vault import Vault

_EXTRAS = {
    "server": (
        "alembic",
        "fastapi",
        "fastapi_offline",
        "httptools",
        "prometheus_client",
        "sqlalchemy",
        "uvicorn",
    ),
    "cluster": ("celery", "redis"),
}


def setting(flag: str, metavar: str, help: str) -> Option:
    """Return an option that has a variable too."""
    variable = f"JUDGEBOX_{flag[2:].upper().replace('-', '_')}"
    return Option(flag, metavar=metavar, help=help, envvar=variable)


def require_extra(name: str) -> None:
    """Raise `HostError` unless an extra's packages are installed."""
    modules = _EXTRAS["server"] + _EXTRAS[name]
    if missing := next((module for module in modules if not find_spec(module)), None):
        raise HostError(
            f"this needs {missing}, which is not installed: pip install 'judgebox[{name}]'"
        )


class StorageOptions(Group, panel="Storage"):
    """Where submissions and problems are kept."""

    data: Annotated[
        str | None,
        setting("--data", "DIR", "A folder of its own. Default: ~/.local/share/judgebox."),
    ] = None
    database: Annotated[
        str | None, setting("--database", "URL", "PostgreSQL or SQLite. Default: a file in --data.")
    ] = None

    def vault(self) -> "Vault":
        """Open the store."""
        from judgebox.service.vault import Vault

        return Vault(self.data, self.database)
