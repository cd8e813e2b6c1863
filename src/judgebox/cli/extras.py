"""Checking that the optional dependencies of a command are installed."""

from importlib.util import find_spec

from judgebox.errors import HostError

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


def require_extra(name: str) -> None:
    """Raise `HostError` unless an extra's packages are installed."""
    modules = _EXTRAS["server"] + _EXTRAS[name]
    if missing := next((module for module in modules if not find_spec(module)), None):
        raise HostError(
            f"this needs {missing}, which is not installed: pip install 'judgebox[{name}]'"
        )
