"""The toolchain that a sandbox's runs use: the host's, or that of the image that is their root."""

import os
import shutil
import weakref

from judgebox.errors import HostError, InputError
from judgebox.files.rooted import resolve_in
from judgebox.files.text import printable
from judgebox.languages import catalog
from judgebox.languages.definition import Language, expand, expand_env
from judgebox.languages.overrides import Overrides
from judgebox.languages.toolchain import (
    SYSTEM_PATH,
    Toolchain,
    facts_in,
    require,
    support_of,
    tools_among,
)
from judgebox.limits import Limits, resolve_limits
from judgebox.sandbox.job import Image, Job
from judgebox.sandbox.runner import Runner

_PROBE_LIMITS = resolve_limits(Limits(cpu_time=60, memory="1GiB", output="16MiB"))

_probed: "weakref.WeakKeyDictionary[Runner, dict[str, Toolchain]]" = weakref.WeakKeyDictionary()


def toolchain_for(runner: Runner, language: Language, overrides: Overrides) -> Toolchain:
    """Return a toolchain that has all the language's tools. Raises `HostError` for none."""
    if not runner.image:
        return require(language, overrides.get(language.name))
    if language.name in overrides:
        raise InputError("with --image the toolchains are the image's; leave out --toolchain")
    known = _probed.setdefault(runner, {})
    if language.name not in known:
        known[language.name] = _probe(runner, runner.image, language)
    return known[language.name]


def _probe(runner: Runner, image: Image, language: Language) -> Toolchain:
    """An image's programs are never started outside the sandbox."""

    def on_host(path: str) -> str:
        try:
            return resolve_in(image.folder, path)
        except OSError:
            return os.devnull

    discovery, path = language.toolchain, image.env.get("PATH", "").split(":")
    folders = [*filter(os.path.isabs, path), *SYSTEM_PATH]
    places = (f"{folder}/{name}" for name in discovery.programs for folder in folders)
    program = next((place for place in places if shutil.which(on_host(place))), None)
    if not program:
        raise _missing(language, f"{discovery.programs[0]} is not on its PATH")
    run = runner.run(
        Job(command=expand(discovery.probe, {"program": [program]}), limits=_PROBE_LIMITS)
    )
    values = facts_in(os.fsdecode(run.stdout + b"\n" + run.stderr), language, program, on_host)
    if run.status != "ok" or not values["version"]:
        raise _missing(language, f"{program} fails ({printable(run.stderr.strip()[:200])})")
    tools, env = tools_among(language, values, on_host), expand_env(discovery.env, values)
    if lacking := discovery.tools.keys() - tools.keys():
        raise _missing(language, f"it lacks {min(lacking)}")
    facts = {**values, **{tool: [place] for tool, place in tools.items()}}
    if discovery.runs_on:
        base = toolchain_for(runner, catalog.named(discovery.runs_on), {})
        tools, env = {**base.tools, **tools}, {**base.env, **env}
        facts = {name: list(found) for name, found in base.values.items()} | facts
    if "PATH" in image.env:
        env["PATH"] = image.env["PATH"]
    version, support = printable(values["version"][0]), support_of(language, tools, facts)
    return Toolchain(version, tools, facts, (), env, image.folder, support)


def _missing(language: Language, reason: str) -> HostError:
    return HostError(f"the image has no {language.title} toolchain: {reason}; use one that has")
