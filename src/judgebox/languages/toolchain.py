"""Finding a language's toolchain on this host, and the folders that are its own.

What PATH gives is often a shim that needs the caller's whole home. So the program is asked once,
outside the sandbox and with no submission in reach, where it really lives. Runs then start the
real executable and see only the paths that the language's file derives from the answer.
"""

import contextlib
import glob
import os
import pwd
import re
import shutil
import subprocess
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import PurePath

from judgebox.errors import HostError
from judgebox.files.text import printable
from judgebox.languages import catalog
from judgebox.languages.definition import Language, Support, Values, expand, expand_env
from judgebox.languages.search import programs, search_path
from judgebox.sandbox.filesystem.mount_plan import is_inside

_PROBE_SECONDS = 120
_SYSTEM_FOLDERS = ("/usr", "/bin", "/sbin", "/lib", "/lib64")
SYSTEM_PATH = ("/usr/local/bin", "/usr/bin", "/bin")
_CONDA_FOLDERS = ("bin", "lib", "libexec", "include", "share")
_LOADS_CODE = re.compile(
    r"PYTHON(?!USERBASE|NOUSERSITE).*|CLASSPATH|.*JAVA.*_OPTIONS|NODE_OPTIONS|RUBY(OPT|LIB)"
    r"|BASH_ENV|(OLD)?PWD|[A-Z]+ENV_DIR"
)


@dataclass(frozen=True, slots=True)
class Toolchain:
    """An installed compiler or interpreter, with any shim resolved."""

    version: str
    tools: Mapping[str, str]
    """The executable for each of the language's tools that is installed."""
    values: Values
    """The probe's facts and the tools, as placeholders."""
    paths: tuple[str, ...]
    """What a run must see besides the system's folders."""
    env: Mapping[str, str]
    image: str = ""
    """The unpacked image that holds it, if the host does not."""
    support: Support = field(default_factory=Support)
    """What `support_of` returns."""

    def shows(self, path: str) -> bool:
        """Tell whether `path` lies in the folders that runs on this toolchain can see."""
        return not self.image and _is_inside_any(path, (*_SYSTEM_FOLDERS, *self.paths))

    def beside(self, other: "Toolchain") -> "Toolchain":
        """Return the union of two toolchains, for a script that picks its own tools."""
        env = {**self.env, **other.env}
        folders = [x for each in (self, other) for x in each.env.get("PATH", "").split(":")]
        if own := [x for x in dict.fromkeys(folders) if x and x not in SYSTEM_PATH]:
            env["PATH"] = ":".join([*own, *SYSTEM_PATH])
        paths = tuple(dict.fromkeys(self.paths + other.paths))
        support = Support(
            commands=other.support.commands | self.support.commands,
            files=other.support.files | self.support.files,
            env=other.support.env | self.support.env,
        )
        tools = {**self.tools, **other.tools}
        return replace(self, tools=tools, paths=paths, env=env, support=support)

    def identity(self) -> list[object]:
        """Return what changes when the toolchain, or a library of the system, is replaced."""
        identity: list[object] = [self.version, self.values, self.paths]
        if self.image:
            return [*identity, self.image, self.env]
        for path in (*self.tools.values(), "/etc/ld.so.cache"):
            with contextlib.suppress(OSError):
                status = os.stat(path)
                identity.append((os.path.realpath(path), status.st_size, status.st_mtime_ns))
        return identity


_located: dict[tuple[str | None, ...], Toolchain] = {}


def locate(language: Language, override: str | None = None, prefer: str = "") -> Toolchain:
    """Return the toolchain at `override`, else the first found. `prefer` is the first name tried.

    The answer is remembered for as long as the process lives. Raises `HostError` for none.
    """
    key = (language.name, override, prefer, os.environ.get("PATH"), os.environ.get("CONDA_PREFIX"))
    known = _located.get(key)
    if known is None or not all(map(os.path.exists, known.tools.values())):
        known = _located[key] = _first_working(language, override, prefer)
    return known


def require(language: Language, override: str | None = None) -> Toolchain:
    """Return a toolchain that has all the language's tools. Raises `HostError` for none."""
    toolchain = locate(language, override)
    for tool in language.toolchain.tools:
        if tool not in toolchain.tools:
            _located.clear()
            raise _missing(language, f"version {toolchain.version} is installed without {tool}")
    return toolchain


def _missing(language: Language, reason: str) -> HostError:
    return HostError(
        f"no {language.title} toolchain: {reason}; install one ({language.install}) "
        f"or name one with --toolchain {language.name}=PATH"
    )


def _first_working(language: Language, override: str | None, prefer: str) -> Toolchain:
    """Return the first toolchain whose probe works. A shim with no version selected does not."""
    errors = []
    for program in programs(language.toolchain, override, prefer):
        try:
            return _probe(language, program)
        except HostError as error:
            errors.append(error)
    place = f"in {override}" if override else "on PATH"
    name = prefer if prefer in language.toolchain.programs else language.toolchain.programs[0]
    raise errors[0] if errors else _missing(language, f"{name} is not {place}")


def _platform(language: Language, program: str) -> Toolchain | None:
    """Return the toolchain that this one runs on: that installed beside it, else the usual one."""
    if not language.toolchain.runs_on:
        return None
    platform = catalog.named(language.toolchain.runs_on)
    if platform.toolchain.runs_on:
        raise _missing(language, f"it runs on {platform.name}, which runs on another in turn")
    with contextlib.suppress(HostError):
        return locate(platform, os.path.dirname(program))
    try:
        return locate(platform)
    except HostError as error:
        raise HostError(f"no {language.title} toolchain: it finds {error}") from None


def facts_in(
    answer: str, language: Language, program: str, on_host: Callable[[str], str] = str
) -> dict[str, list[str]]:
    """Return the facts in a probe's answer. `on_host` gives the place of a file that it names."""

    def read(text: str) -> dict[str, list[str]]:
        return {"program": [program]} | {
            fact: list(dict.fromkeys(re.findall(pattern, text, re.MULTILINE)))
            for fact, pattern in language.toolchain.facts.items()
        }

    if manifest := language.toolchain.manifest:
        jars = map(on_host, expand([manifest], read(answer)))
        answer = "\n".join([answer, *map(_manifest, jars)])
    return read(answer)


def tools_among(
    language: Language, facts: Values, on_host: Callable[[str], str] = str
) -> dict[str, str]:
    """Return the first executable among each tool's candidates."""
    tools = {}
    for tool, candidates in language.toolchain.tools.items():
        paths = filter(os.path.isabs, expand(candidates, facts))
        if path := next((path for path in paths if shutil.which(on_host(path))), None):
            tools[tool] = path
    return tools


def _manifest(jar: str) -> str:
    import zipfile

    with contextlib.suppress(OSError, KeyError, zipfile.BadZipFile), zipfile.ZipFile(jar) as file:
        return file.read("META-INF/MANIFEST.MF").decode(errors="replace")
    return ""


def _probe(language: Language, program: str) -> Toolchain:
    spec, values = language.toolchain, facts_in(_run_probe(language, program), language, program)
    if not values.get("version"):
        raise _missing(language, f"{program} does not answer as one does")
    tools = tools_among(language, values)
    env = expand_env(spec.env, values)
    literal = {fact: list(map(glob.escape, found)) for fact, found in values.items()}
    paths = [path for pattern in expand(spec.paths, literal) for path in glob.glob(pattern)]
    if platform := _platform(language, program):
        tools |= {name: path for name, path in platform.tools.items() if name not in tools}
        values = {name: list(found) for name, found in platform.values.items()} | values
        env, paths = {**platform.env, **env}, [*paths, *platform.paths]
    folders = dict.fromkeys(os.path.dirname(path) for path in tools.values())
    if own := [folder for folder in folders if folder not in SYSTEM_PATH]:
        env["PATH"] = os.pathsep.join([*own, *SYSTEM_PATH])
    values |= {tool: [path] for tool, path in tools.items()}
    return Toolchain(
        version=values["version"][0],
        tools=tools,
        values=values,
        paths=_own_paths([*tools.values(), *paths, *_conda_paths(tools.values())]),
        env=env,
        support=support_of(language, tools, values),
    )


def support_of(language: Language, tools: Mapping[str, str], values: Values) -> Support:
    """Return a language's `[support]`, with its commands filled in and one added for each tool."""
    commands: dict[str, tuple[str, ...]] = {name: (path,) for name, path in tools.items()}
    if tools.keys() >= language.toolchain.tools.keys():
        commands |= {n: tuple(expand(x, values)) for n, x in language.support.commands.items()}
    return Support(commands, language.support.files, language.support.env)


def _run_probe(language: Language, program: str) -> str:
    """Run a probe where neither the current folder nor the environment can slip code into it."""
    env = {name: value for name, value in os.environ.items() if not _LOADS_CODE.fullmatch(name)}
    path = os.pathsep.join([*search_path(), *SYSTEM_PATH])
    for prefix in _conda_prefixes(program):  # Its scripts count on having been activated.
        env["CONDA_PREFIX"] = str(prefix)
    try:
        probe = subprocess.run(
            expand(language.toolchain.probe, {"program": [program]}),
            cwd="/",
            env=env | {"PATH": path, "LC_ALL": "C.UTF-8", "LANGUAGE": "C"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            timeout=_PROBE_SECONDS,
        )
    except OSError as error:
        raise _missing(language, f"{program} does not start ({error.strerror})") from None
    except subprocess.TimeoutExpired:
        raise _missing(language, f"{program} was silent for {_PROBE_SECONDS} s") from None
    if probe.returncode:
        first_line = printable(probe.stdout.strip().partition(b"\n")[0][:200])
        raise _missing(language, f"{program} fails ({first_line or f'status {probe.returncode}'})")
    return os.fsdecode(probe.stdout)


def _conda_prefixes(program: str) -> list[PurePath]:
    """Return the conda environments that hold a program, the innermost last."""
    parents = reversed(PurePath(os.path.realpath(program)).parents[:-1])
    return [prefix for prefix in parents if os.path.exists(prefix / "conda-meta/history")]


def _conda_paths(tools: Iterable[str]) -> list[str]:
    """Return the folders of conda environments, whose packages share one set of libraries."""
    return [
        str(prefix / folder)
        for tool in tools
        for prefix in _conda_prefixes(tool)
        for folder in _CONDA_FOLDERS
        if os.path.isdir(prefix / folder)
    ]


def _own_paths(candidates: Iterable[str]) -> tuple[str, ...]:
    """Return the paths to mount, less those that runs see anyway and those that hold a home."""
    homes = [os.path.expanduser("~")]
    with contextlib.suppress(KeyError):
        homes.append(pwd.getpwuid(os.getuid()).pw_dir)
    private = [
        os.path.realpath(os.path.join(home, folder))
        for home in homes
        for folder in ("", ".local/share", ".config", ".cache")
    ]
    kept: list[str] = []
    for path in sorted({os.path.normpath(path) for path in candidates if os.path.isabs(path)}):
        real, visible = os.path.realpath(path), (*_SYSTEM_FOLDERS, *kept)
        seen_anyway = _is_inside_any(path, visible) and _is_inside_any(real, visible)
        if not seen_anyway and not any(is_inside(folder, real) for folder in private):
            kept.append(path)
    return tuple(kept)


def _is_inside_any(path: str, folders: Iterable[str]) -> bool:
    return any(is_inside(path, folder) for folder in folders)
