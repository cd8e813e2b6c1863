"""Describes the public interface of the installed judgebox, as a user sees it from outside."""

import dataclasses
import enum
import inspect
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import judgebox

RELEASED = Path(__file__).with_name("released")

BATCHES = {
    "records": "samples.jsonl --problems problems.jsonl --out out.jsonl -t 2 --memory 128MiB --all"
    " --tolerance 0.01 --language python --time-factors --raw-input --cold"
    " --language-limit bash:cpu-time=3,processes=40",
    "class": "students --problems package --out out.csv",
    "checker": "samples.jsonl --problems tests --out out.jsonl --checker near.sh --include lib.sh",
}
"""The arguments of `judgebox batch` in each folder of `released/batches`."""


def command(*arguments, cwd=None, env=None):
    return subprocess.run(
        [sys.executable, "-m", "judgebox", *map(str, arguments)],
        cwd=cwd,
        env=os.environ | (env or {}),
        input="",
        capture_output=True,
        text=True,
        timeout=120,
    )


def public_name(name):
    """Return the values of an enum, or the parameters and members of anything else."""
    thing = getattr(judgebox, name)
    if not inspect.isclass(thing):
        return _function(thing)
    if issubclass(thing, enum.Enum):
        return {"values": {each.name: each.value for each in thing}}
    if issubclass(thing, Exception):
        return {"exception": True}
    names = {x for x in dir(thing) if not x.startswith("_") or x in ("__enter__", "__exit__")}
    if dataclasses.is_dataclass(thing):
        names |= {x.name for x in dataclasses.fields(thing) if not x.name.startswith("_")}
    members = {}
    for each in sorted(names):
        member = getattr(thing, each, None)
        members[each] = _function(member) if callable(member) and each[0] != "_" else {}
    return _function(thing) | {"members": members}


def _function(function):
    parameters = {}
    for position, each in enumerate(inspect.signature(function).parameters.values()):
        if each.name.startswith("_") or each.name == "self" or each.kind is each.VAR_KEYWORD:
            continue
        facts = parameters[each.name] = {}
        if each.kind is not each.KEYWORD_ONLY:
            facts["position"] = position
        if each.kind in (each.KEYWORD_ONLY, each.POSITIONAL_OR_KEYWORD):
            facts["keyword"] = True
        if each.default is not each.empty or each.kind is each.VAR_POSITIONAL:
            facts["optional"] = True
        if isinstance(each.default, str | bytes | int | float | tuple | None):
            facts["default"] = repr(each.default)
    return {"async": inspect.iscoroutinefunction(function), "parameters": parameters}


def help_of(words):
    """Return the flags and the variables that a command's help names."""
    done = command(*words.split(), "--help", env={"COLUMNS": "250", "NO_COLOR": "1"})
    assert done.returncode == 0, done.stderr
    text = re.sub(r"\x1b\[[\d;]*m", "", done.stdout)
    # Only lines that start with a flag count, so that a mention in other prose does not.
    lines = "\n".join(re.findall(r"^[│| *]{1,8}(-.*)", text, re.MULTILINE))
    return {
        "flags": sorted(set(re.findall(r"(?<![\w-])--?[a-z][a-z-]*", lines))),
        "variables": sorted(set(re.findall(r"JUDGEBOX_[A-Z][A-Z_]*", text))),
    }


def routes_of(server):
    """Return the parameters and the body's fields of each route in the OpenAPI document."""
    document = server.get("/openapi.json").json()

    def fields(schema, prefix=""):
        if "$ref" in schema:
            schema = document["components"]["schemas"][schema["$ref"].rpartition("/")[2]]
        for inner in (*schema.get("anyOf", ()), *filter(None, [schema.get("items")])):
            yield from fields(inner, prefix)
        for name, inner in schema.get("properties", {}).items():
            yield prefix + name
            yield from fields(inner, f"{prefix}{name}.")

    routes = {}
    for path, methods in document["paths"].items():
        for method, route in methods.items():
            body = route.get("requestBody", {}).get("content", {}).get("application/json", {})
            named = [x["name"] for x in route.get("parameters", ()) if x["in"] != "path"]
            key = f"{method.upper()} {re.sub(r'{[^}]*}', '{}', path)}"
            routes[key] = sorted({*named, *fields(body.get("schema", {}))})
    return routes


def json_keys(folder):
    """Return the keys of each JSON document that the commands write, using an empty `folder`."""
    inputs = RELEASED / "batches/class"
    package, students = inputs / "package", inputs / "students"
    command("run", "--report", "run.json", "true", cwd=folder)
    command("budget", "--stats", "budget.json", "true", cwd=folder)
    texts = {name: (folder / f"{name}.json").read_text() for name in ("run", "budget")}
    for line in (
        ("judge", students / "ada.sh", package),
        ("verify", package),
        ("batch", students, "--problems", package, "--out", "out.jsonl"),
        ("languages",),
        ("doctor",),
    ):
        texts[line[0]] = command(*line, "--json", cwd=folder).stdout
    texts["batch line"] = (folder / "out.jsonl").read_text().splitlines()[0]
    return {name: sorted(set(_keys(json.loads(text)))) for name, text in texts.items()}


def _keys(value, prefix=""):
    if isinstance(value, list):
        for each in value:
            yield from _keys(each, prefix)
    elif isinstance(value, dict):
        for key, each in value.items():
            yield prefix + key
            yield from _keys(each, f"{prefix}{key}.")


def restricted(now, then):
    """Return `now` without the keys that `then` lacks, at any depth, since additions are fine."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {key: restricted(now[key], then[key]) for key in then if key in now}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(restricted, now, then))
    return now


def repeatable(value):
    """Return a result without what differs from run to run, or from host to host."""
    if isinstance(value, list):
        return list(map(repeatable, value))
    if not isinstance(value, dict):
        return value
    varying = {"finished_at", "isolation", "limiter", "message", "compile_output", "stderr"}
    if "status" in value:  # A run, where these are measurements and not limits.
        varying |= {"cpu_time", "wall_time", "peak_memory", "time", "memory"}
    return {key: repeatable(each) for key, each in value.items() if key not in varying}


def answers_about(server, token, dialect):
    """Return a submission as the native API shows it once it is final, and as Judge0's does."""
    answers = {"native": server.get(f"/api/v1/submissions/{token}?wait=true").json()}
    if dialect == "judge0":
        answers["judge0"] = server.get(f"/submissions/{token}?fields=*").json()
        answers["judge0"].get("language", {}).pop("name", None)  # It has this host's version.
    return answers
