"""From a scored package's folders to groups, by the legacy rules or by those of 2025-09."""

import math
from dataclasses import replace
from typing import Any

from judgebox.files.yaml import Settings
from judgebox.problems.formats.icpc.data import Folder
from judgebox.problems.formats.icpc.manifest import Manifest
from judgebox.problems.problem import Group, Test
from judgebox.problems.rules import GroupRule, Points

_LEGACY_KEYS = ("on_reject", "grading", "grader_flags", "accept_score", "reject_score", "range")
_VERDICT_MODES = ("worst_error", "first_error", "always_accept")
_SCORE_MODES = ("sum", "avg", "min", "max")
_SWITCHES = ("ignore_sample", "accept_if_any_accepted", "no_errors")
_OBJECTIVE_KEYS = ("grading", "scoring")
_AGGREGATIONS = ("pass-fail", "sum", "min")
_DRAFT_KEYS = {"max_score": "score", "score_aggregation": "aggregation"}


def scoring_of(root: Folder, manifest: Manifest) -> Group:
    """Return the groups. A draft that keeps the legacy keys is scored by the legacy rules."""
    keeps_legacy = any(key in each.own for each in root.folders() for key in _LEGACY_KEYS)
    if manifest.is_legacy or (keeps_legacy and manifest.version != "2025-09"):
        return _legacy(root, manifest)
    members: list[Test | Group] = []
    for each in root.members:
        if isinstance(each, Folder) and each.name == "secret":
            members.append(_group(each, [member.name for member in members]))
        else:
            tests = each.tests() if isinstance(each, Folder) else [each]
            unscored = [replace(test, points=Points(0)) for test in tests]
            members.append(Group(each.name, unscored, GroupRule(highest=0)))
    top = next((x.rule.highest for x in members if isinstance(x, Group) and x.name == "secret"), 0)
    return Group("", members, GroupRule(stops_on_failure=False, highest=top))


def _legacy(folder: Folder, manifest: Manifest) -> Group:
    settings = folder.inherited
    points = Points(
        settings.number("accept_score", 1),
        settings.number("reject_score", 0),
        "required" if "score" in manifest.traits else "optional",
    )
    members = [
        _legacy(each, manifest) if isinstance(each, Folder) else replace(each, points=points)
        for each in folder.members
    ]
    bounds = settings.numbers("range") or [-math.inf, math.inf]
    if len(bounds) != 2 or bounds[0] > bounds[1]:
        raise settings.fault("range", "give the lowest and the highest score, as in 0 100")
    rule = GroupRule(
        stops_on_failure=settings.text("on_reject", "break", among=("break", "continue"))
        == "break",
        lowest=bounds[0],
        highest=bounds[1],
        minimises=any(
            manifest.settings.table(x).text("objective") == "min" for x in _OBJECTIVE_KEYS
        ),
    )
    return Group(folder.name, members, replace(rule, **_grader(settings, is_root=not folder.name)))


def _grader(settings: Settings, *, is_root: bool) -> dict[str, Any]:
    flags = settings.words("grader_flags")
    if settings.text("grading", "default", among=("default", "custom")) == "custom":
        return {"grader_arguments": flags}
    if unknown := set(flags).difference(_VERDICT_MODES, _SCORE_MODES, _SWITCHES):
        known = ", ".join((*_VERDICT_MODES, *_SCORE_MODES, *_SWITCHES[:2]))
        raise settings.fault("grader_flags", f"{min(unknown)} is not one of {known}")
    return {
        "verdict": next((x for x in reversed(flags) if x in _VERDICT_MODES), "worst_error"),
        "score": next((x for x in reversed(flags) if x in _SCORE_MODES), "sum"),
        "accepts_any": "accept_if_any_accepted" in flags,
        "ignores_sample": is_root and "ignore_sample" in flags,
    }


def _group(folder: Folder, earlier: list[str]) -> Group:
    """Return `secret` or a group in it. `earlier` gathers the groups that may be required."""
    is_secret = folder.name == "secret"
    settings, key = _setting(folder, "score_aggregation")
    how = settings.text(key, "sum" if is_secret else "pass-fail", among=_AGGREGATIONS)
    settings, key = _setting(folder, "max_score")
    unbounded = settings.text(key, "100" if is_secret else "unbounded") == "unbounded"
    highest = math.inf if unbounded else settings.number(key, 100)
    if highest < 0 or (unbounded and how == "pass-fail"):
        raise settings.fault(key, f"the group {folder.name} needs one, of zero or more")
    settings, key = _setting(folder, "require_pass")
    if unknown := set(requires := settings.words(key)).difference(earlier, ["sample"]):
        raise settings.fault(key, f"{min(unknown)} is no earlier group; write it as secret/NAME")

    members: list[Test | Group] = []
    if any(isinstance(each, Folder) and each.is_configured for each in folder.members):
        for each in folder.members:
            if not (isinstance(each, Folder) and each.is_configured):
                raise folder.inherited.fault(each.name, "it lies beside groups; put it in one")
            members.append(_group(each, earlier))
    else:
        tests = folder.tests()
        maximum = highest / len(tests) if how == "sum" else highest
        points = Points(maximum, 0, "required" if unbounded else "bounded", strict=True)
        points = Points(0, 0, "forbidden") if how == "pass-fail" else points
        members += [replace(test, points=points) for test in tests]
    earlier.append(folder.name)
    rule = GroupRule(
        # A test that fails scores 0, but a group that fails may have part of its score.
        stops_on_failure=how == "pass-fail" or (how == "min" and isinstance(members[0], Test)),
        score="all_or_nothing" if how == "pass-fail" else "sum" if how == "sum" else "min",
        lowest=0,
        highest=highest,
        requires=requires,
    )
    return Group(folder.name, members, rule)


def _setting(folder: Folder, key: str) -> tuple[Settings, str]:
    """Return where a key is. The draft had these under `scoring`, two by other names."""
    if key in folder.own or "scoring" not in folder.own:
        return folder.own, key
    return folder.own.table("scoring"), _DRAFT_KEYS.get(key, key)
