"""A Codeforces Polygon package: `problem.xml` and the files that it names."""

import math
import posixpath
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from judgebox.errors import InputError
from judgebox.files.text import printable
from judgebox.files.tree import Entry, Tree
from judgebox.files.yaml import text_of_file
from judgebox.limits import Limits
from judgebox.problems.expectation import JurySubmission, Timing, by_name
from judgebox.problems.formats.plain import cleaned
from judgebox.problems.problem import Group, Problem, Test
from judgebox.problems.programs import HEADERS, program_source
from judgebox.problems.rules import (
    FILE_NAME,
    Checking,
    GroupRule,
    Points,
    ProgramSource,
    SubmissionRules,
)
from judgebox.units import MiB

MAX_XML = 8 * MiB

_LANGUAGES = {
    r"cpp\.": "cpp",
    r"c\.": "c",
    r"python\.(2|pypy2)": "python2",
    r"python\.pypy3": "pypy",
    r"python": "python",
    r"java(?!script)": "java",
    r"pas\.|delphi": "pascal",
    r"kotlin": "kotlin",
}
_PATTERN = re.compile(r"[^%]*%(?:0\d)?d[^%]*")


def recognises(names: set[str]) -> bool:
    return "problem.xml" in names


def is_read(name: str) -> bool:
    return not name.startswith(("statements", "statement-sections", "."))


def read(tree: Tree, *, raw_input: bool) -> Problem:
    """`raw_input` keeps the line ends of a package that was made for Windows."""
    if "problem.xml" not in tree.files:
        raise InputError(f"{tree.label}/problem.xml is a folder; rename it")
    return _Reader(tree, raw_input=raw_input).read()


class _Reader:
    """One parsed `problem.xml`."""

    def __init__(self, tree: Tree, *, raw_input: bool) -> None:
        self._tree, self._raw_input = tree, raw_input
        self._label = tree.files["problem.xml"].label
        text = text_of_file(tree.files["problem.xml"], MAX_XML)
        if "<!DOCTYPE" in text:
            raise self._fault("has a DOCTYPE, which is not read")
        try:
            self._root = ElementTree.fromstring(text.lstrip())
        except (ElementTree.ParseError, ValueError) as error:
            raise self._fault(f"is not valid XML ({printable(str(error))})") from None

    def read(self) -> Problem:
        """Return the problem. Raises `InputError`, which names the file, unless it is complete."""
        sets = self._root.findall("judging/testset")
        testset = next((each for each in sets if each.get("name") == "tests"), None)
        if testset is None:
            raise self._fault("has no testset called tests")
        listed = list(self._tests(testset))
        scored = any(each.get("points") for each in testset.iterfind("tests/test")) or any(
            self._number(each.get("points")) for each in testset.iterfind("groups/group")
        )
        scoring = self._scoring(testset, listed) if scored else None
        seconds, memory = (self._number(testset.findtext(f"{x}-limit")) for x in ("time", "memory"))
        return Problem(
            scoring.tests() if scoring else listed,
            Limits(cpu_time=seconds / 1000 or None, memory=memory or None),
            name=printable(self._root.get("short-name", "")),
            checking=self._checking(),
            scoring=scoring,
            submission_rules=SubmissionRules(included=self._included()),
            timing=Timing(2, 2),
            jury=self._jury,
        )

    def _fault(self, what: str) -> InputError:
        return InputError(f"{self._label} {what}; download the package from Polygon again")

    def _number(self, text: str | None) -> float:
        try:
            if 0 <= (number := float(text or 0)) < math.inf:
                return number
        except ValueError:
            pass
        raise self._fault(f"has {printable(str(text)[:80])} for a number")

    def _entries(self, *paths: str) -> list[Entry]:
        names = [posixpath.normpath(path.replace("\\", "/")) for path in paths]
        if lacking := [name for name in names if name not in self._tree.files]:
            more = f" and {len(lacking) - 10} more" if len(lacking) > 10 else ""
            raise InputError(
                f"{self._tree.label} is incomplete: it lacks {printable(', '.join(lacking[:10]))}"
                f"{more}; download the full package for Linux, or run its doall.sh"
            )
        return [self._tree.files[name] for name in names]

    def _tests(self, testset: Element) -> Iterator[Test]:
        patterns = [testset.findtext(f"{x}-path-pattern", "").strip() for x in ("input", "answer")]
        elements = testset.findall("tests/test")
        if not (elements and all(map(_PATTERN.fullmatch, patterns))):
            raise self._fault("lists no tests, or not where they are")
        numbers = range(1, len(elements) + 1)
        entries = iter(self._entries(*(each % number for number in numbers for each in patterns)))
        in_percent = self._root.find("judging[@treat-points-from-checker-as-percent='true']")
        for number, element, source, answer in zip(
            numbers, elements, entries, entries, strict=True
        ):
            points = self._number(element.get("points"))
            test = Test(
                printable(posixpath.basename(patterns[0] % number)),
                source.chunks if self._raw_input else partial(cleaned, source),
                partial(cleaned, answer),
                points=Points(points, 0, "optional" if in_percent is None else "percent"),
                testset="tests",
                group=printable(element.get("group", "")),
            )
            yield test

    def _scoring(self, testset: Element, listed: list[Test]) -> Group:
        stated = {printable(x.get("name", "")): x for x in testset.iterfind("groups/group")}
        waiting: dict[str, Group] = {}
        for name in dict.fromkeys(each.group for each in listed):
            tests = [each for each in listed if each.group == name]
            element = stated.get(name, Element("group"))
            whole = element.get("points-policy") == "complete-group"
            total = self._number(element.get("points"))
            if whole and total and not math.isclose(total, sum(x.points.accepted for x in tests)):
                shares = [0.0] * (len(tests) - 1) + [total]
                tests = [
                    replace(test, points=replace(test.points, accepted=points))
                    for test, points in zip(tests, shares, strict=True)
                ]
            needs = (x.get("group", "") for x in element.iterfind("dependencies/dependency"))
            rule = GroupRule(
                stops_on_failure=whole,
                score="complete" if whole else "sum",
                requires=tuple(f"group {printable(each)}" for each in needs),
            )
            label = f"group {name}" if name else "tests"
            waiting[label] = Group(label, tests, rule)
        groups: list[Group] = []
        while waiting:
            ready = (x for x in waiting.values() if waiting.keys().isdisjoint(x.rule.requires))
            if not (group := next(ready, None)):
                raise self._fault("has groups that depend on each other")
            groups.append(waiting.pop(group.name))
        return Group("", groups, GroupRule(stops_on_failure=False))

    def _resources(self, asset: str) -> list[Element]:
        return [
            file
            for file in self._root.iterfind("files/resources/file")
            if file.find(f"assets/asset[@name='{asset}']") is not None
            or (asset != "solution" and file.get("path", "").endswith(HEADERS))
        ]

    def _code(self, parent: Element, resources: list[Element]) -> ProgramSource:
        source = parent.find("source")
        if source is None:
            raise self._fault(f"has a {printable(parent.tag)} with no source")
        paths = [each.get("path", "") for each in (*resources, source)]
        files = dict(zip(map(posixpath.basename, paths), self._entries(*paths), strict=True))
        code = program_source(printable(paths[-1]), files, single=not resources)
        kind = source.get("type", "")
        language = next((name for start, name in _LANGUAGES.items() if re.match(start, kind)), None)
        return replace(code, language=language)

    def _checking(self) -> Checking:
        judging = self._root.find("judging")
        assert judging is not None
        if judging.get("run-count", "1") != "1":
            raise InputError(
                f"{self._label} runs a solution twice, which is not judged for Polygon"
            )
        if self._root.find("assets/scorer") is not None:
            raise InputError(f"{self._label} has a scorer, which is not run; remove it to judge")
        checker, interactor = (self._root.find(f"assets/{x}") for x in ("checker", "interactor"))
        if checker is None:
            raise self._fault("names no checker")
        names = [judging.get(f"{each}-file", "") for each in ("input", "output")]
        names = ["" if name in ("stdin", "stdout") else name for name in names]
        if not all(re.fullmatch(f"({FILE_NAME})?", name) for name in names):
            raise self._fault("has an input or output file with no plain name")
        return Checking(
            checker_type="testlib",
            checkers=(self._code(checker, self._resources("checker")),),
            interactor=(
                None
                if interactor is None
                else self._code(interactor, self._resources("interactor"))
            ),
            input_file=names[0],
            output_file=names[1],
        )

    def _included(self) -> dict[str, ProgramSource]:
        paths: dict[str, list[str]] = {}
        for file in self._resources("solution"):
            kinds = re.split("[;,]", file.get("for-types", ""))
            for start, language in _LANGUAGES.items():
                if any(re.match(start, kind) for kind in kinds):
                    paths.setdefault(language, []).append(file.get("path", ""))
        return {
            language: program_source(
                "files", dict(zip(map(posixpath.basename, own), self._entries(*own), strict=True))
            )
            for language, own in paths.items()
        }

    def _jury(self) -> list[JurySubmission]:
        found = []
        for solution in self._root.iterfind("assets/solutions/solution"):
            if (tag := solution.get("tag", "")) not in ("do-not-run", "failed"):
                code = self._code(solution, [])
                found.append(
                    JurySubmission(code.label.removeprefix("solutions/"), code, by_name(tag))
                )
        return found
