"""Recognising a build tool's project, such as Maven's, among a submission's files."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field

from judgebox.languages.definition import Language


@dataclass(frozen=True, slots=True)
class ProjectFiles:
    """The files of a project that are not its program's sources."""

    ignored: set[str] = field(default_factory=set)
    """Its tests, its build outputs and the build tool's own files."""
    resources: dict[str, str] = field(default_factory=dict)
    """Each resource, and the place in the work folder from which the program loads it."""


def project_files(names: Collection[str], language: Language) -> ProjectFiles:
    """Classify a submission's files. The result is empty if they are not laid out as a project."""
    found, project = ProjectFiles(), language.sources.project
    if not project:
        return found
    starts = (re.search(f"(?:^|(?<=/))(?:{project.marker})", name) for name in names)
    modules = {start.string[: start.start()] for start in starts if start}
    for module in sorted({"", *modules}) if modules else ():
        for name in (name for name in names if name.startswith(module)):
            inside = name.removeprefix(module)
            if re.match(project.ignored, inside):
                found.ignored.add(name)
            elif inside.startswith(project.resources) and name not in found.ignored:
                place = project.resources_to + inside.removeprefix(project.resources)
                found.resources[name] = place
    return found
