"""From a Judge0 submission to an order."""

import contextlib
import math
import shlex
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, Field, ValidationError, model_validator

from judgebox.errors import InputError
from judgebox.files.archive import list_zip
from judgebox.files.entry import SizeLimits
from judgebox.files.text import clean_text, printable
from judgebox.judging.programs import languages_for_scripts
from judgebox.languages.submission import MAX_FILES, MAX_SIZE, BuildOptions
from judgebox.limits import Limits, ResolvedLimits
from judgebox.service import callbacks
from judgebox.service.desk import Desk, check
from judgebox.service.http.judge0.numbers import LANGUAGES, MULTI_FILE
from judgebox.service.http.wire import bytes_of, with_files
from judgebox.service.order import InlineTest, Order
from judgebox.units import KiB

MAX_RUNS = 20
TAKE_OPTIONS = ("c", "cpp", "csharp", "java", "kotlin", "pascal", "rust")
TEXTS = ("source_code", "stdin", "expected_output")

_ZIP = SizeLimits(files=MAX_FILES, file_size=MAX_SIZE, total_size=MAX_SIZE)

Figure = Annotated[float | None, Field(ge=0, allow_inf_nan=False)]
Line = Annotated[str | None, Field(max_length=512, pattern=r"^[^\x00]*$")]


class Form(BaseModel):
    """Times are seconds, and sizes KiB. Null, and a key that is not known, count for nothing."""

    language_id: int
    source_code: str | None = None
    stdin: str | None = None
    expected_output: str | None = None
    compiler_options: Line = None
    command_line_arguments: Line = None
    additional_files: str | None = None
    callback_url: str | None = Field(None, max_length=2048)
    cpu_time_limit: Figure = None
    cpu_extra_time: Figure = None
    wall_time_limit: Figure = None
    memory_limit: Annotated[Figure, Field(ge=2048)] = None
    stack_limit: Figure = None
    max_processes_and_or_threads: int | None = Field(None, ge=1)
    max_file_size: Figure = None
    number_of_runs: int = Field(1, ge=1, le=MAX_RUNS)
    redirect_stderr_to_stdout: bool = False
    enable_network: bool = False

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        return {key: x for key, x in given.items() if x is not None and (x != "" or key in TEXTS)}


class Invalid(Exception):
    """`faults` has a list of messages for each field."""

    def __init__(self, faults: dict[str, list[str]]) -> None:
        self.faults = faults


def ceilings(most: ResolvedLimits) -> dict[str, float]:
    """Return the most that each of the form's limits may be."""
    return {
        "cpu_time_limit": most.cpu_time,
        "wall_time_limit": most.wall_time,
        "memory_limit": most.memory // KiB,
        "max_processes_and_or_threads": most.processes,
        "max_file_size": min(most.output, most.disk) // KiB,
    }


def order_of(desk: Desk, given: object, *, is_base64: bool) -> Order:
    """Return the order for a submission's JSON. Raises `Invalid`."""
    form = _form(given, desk.settings.most)
    texts = {}
    for name in TEXTS:
        with _about(name):
            text = getattr(form, name)
            texts[name] = None if text is None else bytes_of(text, "it", is_base64=is_base64)
    with _about("language_id"):
        if form.language_id not in LANGUAGES:
            raise InputError(f"language with id {form.language_id} doesn't exist")
        language = desk.language(LANGUAGES[form.language_id])
    with _about("compiler_options"):
        if (options := _words(form.compiler_options)) and language not in TAKE_OPTIONS:
            raise InputError(f"only these languages take any: {', '.join(TAKE_OPTIONS)}")
    with _about("command_line_arguments"):
        arguments = _words(form.command_line_arguments)
    with _about("callback_url"):
        if form.callback_url:
            callbacks.allowed(form.callback_url, desk.settings.callback_hosts)
    order = Order(
        dialect="judge0",
        language=language,
        source=texts["source_code"] or b"",
        limits=_limits(form),
        most=desk.settings.most,
        tests=[InlineTest(texts["stdin"] or b"", texts["expected_output"])],
        runs=form.number_of_runs,
        building=BuildOptions(options=options, checks_syntax=False),
        arguments=arguments,
        merges_stderr=form.redirect_stderr_to_stdout,
        by_lines=True,
        callback=form.callback_url,
        echo=form.model_dump(exclude=set(TEXTS), exclude_none=True),
    )
    with _about("additional_files"):
        with_files(order, _unzipped(form.additional_files))
        if form.language_id == MULTI_FILE:
            _with_scripts(order)
    with _about("source_code" if not form.additional_files else "additional_files"):
        check(order)
    return order


@contextlib.contextmanager
def _about(field: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise Invalid({field: [printable(str(error))]}) from None


def _form(given: object, most: ResolvedLimits) -> Form:
    try:
        form = Form.model_validate(given)
    except ValidationError as error:
        found = (
            (x["loc"], "can't be blank" if x["type"] == "missing" else x["msg"])
            for x in error.errors()
        )
        raise Invalid(
            {str(place[0]) if place else "submission": [text] for place, text in found}
        ) from None
    faults = {
        name: [f"must be less than or equal to {ceiling}"]
        for name, ceiling in ceilings(most).items()
        if (getattr(form, name) or 0) > ceiling
    }
    if form.enable_network:
        faults["enable_network"] = ["enabling network is not allowed"]
    if not (form.source_code or form.language_id == MULTI_FILE):
        faults["source_code"] = ["can't be blank"]
    if faults:
        raise Invalid(faults)
    return form


def _limits(form: Form) -> Limits:
    size = math.ceil((form.max_file_size or 0) * KiB) or None
    return Limits(
        cpu_time=form.cpu_time_limit or None,
        wall_time=form.wall_time_limit or None,
        memory=form.memory_limit and int(form.memory_limit * KiB),
        output=size,
        disk=size,
        processes=form.max_processes_and_or_threads,
    )


def _words(line: str | None) -> tuple[str, ...]:
    try:
        return tuple(shlex.split(line or ""))
    except ValueError:
        raise InputError("a quote is left open; close it") from None


def _unzipped(text: str | None) -> dict[str, bytes]:
    if not text:
        return {}
    with tempfile.NamedTemporaryFile() as file:
        (path := Path(file.name)).write_bytes(bytes_of(text, "it", is_base64=True))
        try:
            return {name: entry.read() for name, entry in list_zip(path, path.stat(), _ZIP).items()}
        except InputError as error:
            raise InputError(str(error).replace(file.name, "the zip")) from None


def _with_scripts(order: Order) -> None:
    run, build = (
        next((name for name in (stem, f"{stem}.sh") if name in order.data), None)
        for stem in ("run", "compile")
    )
    if not run:
        raise InputError("a multi-file program needs a zip with a script called run")
    for name in filter(None, (run, build)):
        order.data[name] = b"".join(clean_text([order.data[name]]))
    order.source, order.build_script = order.data[run], build
    order.building = replace(order.building, beside=languages_for_scripts(order.data))
