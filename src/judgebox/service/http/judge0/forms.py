"""Validates a Judge0 submission, and builds its job."""

import contextlib
import math
import re
import shlex
import tempfile
from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import SplitResult, urlsplit

from msgspec import structs
from pydantic import (
    BaseModel,
    Field,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from judgebox.errors import InputError
from judgebox.files.archive import list_zip
from judgebox.files.entry import SizeLimits
from judgebox.files.text import clean_text, printable
from judgebox.judging.options import JudgeOptions
from judgebox.judging.programs.builder import languages_for_scripts
from judgebox.languages.submission import MAX_FILES, MAX_SIZE, BuildOptions
from judgebox.limits import Limits, ResolvedLimits
from judgebox.service.dispatcher import Dispatcher
from judgebox.service.http.judge0.ids import LANGUAGES, MULTI_FILE, VARIANTS
from judgebox.service.http.requests import decode_field
from judgebox.service.job import InlineTest, Job
from judgebox.units import KiB

MAX_RUNS = 20
TAKE_OPTIONS = ("c", "cpp", "csharp", "go", "java", "kotlin", "pascal", "rust")
TEXT_FIELDS = ("source_code", "stdin", "expected_output")

_ZIP = SizeLimits(files=MAX_FILES, file_size=MAX_SIZE, total_size=MAX_SIZE)
_SHELL_OPERATORS = re.compile("[$&;<>|`]")
_EXCLUDES_RELEASE = re.compile(r"--?(source|target|release|system|add-exports|enable-preview)\b")
"""The options that javac does not take together with another `--release`."""
_TOOL_FOLDER = re.compile(
    rb"/usr/local/(?:openjdk\d+|(?:bash|fpc|gcc|go|kotlin|node|python|ruby|rust)-[\d.]+)/bin/(?=\w)"
)
"""Where Judge0's image has its toolchains. Here they are on a script's PATH."""

Quantity = Annotated[float | None, Field(ge=0, allow_inf_nan=False)]
Line = Annotated[str | None, Field(max_length=512, pattern=r"^[^\x00]*$")]


class Form(BaseModel):
    """Times are seconds, and sizes KiB. Null values and unknown keys are ignored."""

    language_id: int
    source_code: str | None = None
    stdin: str | None = None
    expected_output: str | None = None
    compiler_options: Line = None
    command_line_arguments: Line = None
    additional_files: str | None = None
    callback_url: str | None = Field(None, max_length=2048)
    cpu_time_limit: Quantity = None
    cpu_extra_time: Quantity = None
    wall_time_limit: Quantity = None
    memory_limit: Annotated[Quantity, Field(ge=2048)] = None
    stack_limit: Quantity = None
    max_processes_and_or_threads: int | None = Field(None, ge=1)
    max_file_size: Quantity = None
    number_of_runs: int = Field(1, ge=1, le=MAX_RUNS)
    redirect_stderr_to_stdout: bool = False
    enable_network: bool = False

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        given = {key: value for key, value in given.items() if value is not None}
        return {key: value for key, value in given.items() if value != "" or key in TEXT_FIELDS}

    @field_validator(*TEXT_FIELDS, "compiler_options", "command_line_arguments", mode="before")
    @classmethod
    def _as_text(cls, value: Any, info: ValidationInfo) -> Any:
        """Write a number or a boolean as Rails does. Neither is base64, so that stays an error."""
        if info.field_name in TEXT_FIELDS and info.context and info.context["is_base64"]:
            return value
        if isinstance(value, bool):
            return "t" if value else "f"
        if isinstance(value, int | float):
            return re.sub(r"^(-?\d)e", r"\1.0e", repr(value))
        return value


class InvalidForm(Exception):
    """A submission is invalid. `errors` has a list of messages for each field."""

    def __init__(self, errors: dict[str, list[str]]) -> None:
        self.errors = errors


def field_maximums(max_limits: ResolvedLimits) -> dict[str, float]:
    """Return the maximum of each of the form's limits."""
    return {
        "cpu_time_limit": max_limits.cpu_time,
        "wall_time_limit": max_limits.wall_time,
        "memory_limit": max_limits.memory // KiB,
        "max_processes_and_or_threads": max_limits.processes,
        "max_file_size": min(max_limits.output, max_limits.disk) // KiB,
    }


def build_job(dispatcher: Dispatcher, given: object, *, is_base64: bool) -> Job:
    """Return the job for a submission's fields. Raises `InvalidForm`."""
    form = _form(given, dispatcher.settings.max_limits, is_base64)
    texts = {}
    for name in TEXT_FIELDS:
        with _errors_for(name):
            text = getattr(form, name)
            texts[name] = None if text is None else decode_field(text, "it", is_base64=is_base64)
    with _errors_for("language_id"):
        if form.language_id not in LANGUAGES:
            raise InputError(f"language with id {form.language_id} doesn't exist")
        language = dispatcher.language(LANGUAGES[form.language_id])
    with _errors_for("compiler_options"):
        if (options := _split_words(form.compiler_options)) and language not in TAKE_OPTIONS:
            raise InputError(f"only these languages take any: {', '.join(TAKE_OPTIONS)}")
    with _errors_for("command_line_arguments"):
        arguments = _split_words(form.command_line_arguments)
    with _errors_for("callback_url"):
        if form.callback_url:
            parse_callback_url(form.callback_url, dispatcher.settings.callback_hosts)
    variant = VARIANTS[form.language_id]
    if language == "java" and any(map(_EXCLUDES_RELEASE.match, options)):
        variant = structs.replace(variant, compatibility_flags=())
    job = Job(
        dialect="judge0",
        language=language,
        variant=variant,
        source=texts["source_code"] or b"",
        options=JudgeOptions(limits=_limits(form)),
        max_limits=dispatcher.settings.max_limits,
        tests=[InlineTest(texts["stdin"] or b"", texts["expected_output"])],
        runs=form.number_of_runs,
        build_options=BuildOptions(options=options, checks_syntax=False),
        arguments=arguments,
        merges_stderr=form.redirect_stderr_to_stdout,
        by_lines=True,
        callback=form.callback_url,
        request_fields=form.model_dump(exclude=set(TEXT_FIELDS), exclude_none=True),
    )
    with _errors_for("additional_files"):
        job.add_files(_unzipped(form.additional_files))
        if form.language_id == MULTI_FILE:
            _use_scripts(job)
    with _errors_for("source_code" if not form.additional_files else "additional_files"):
        job.validate()
    return job


def parse_callback_url(url: str, hosts: Collection[str]) -> SplitResult:
    """Return the parts of a URL. Raises `InputError` unless its host is listed."""
    if not hosts:
        raise InputError("callbacks are off; the operator can list hosts with --callback-host")
    try:
        parts = urlsplit(url)
        host, port = parts.hostname or "", parts.port or (443 if parts.scheme == "https" else 80)
    except ValueError:
        raise InputError("it is not a URL; write it as http://HOST:PORT/PATH") from None
    is_plain = "@" not in parts.netloc and all("!" <= x <= "~" for x in url)
    if parts.scheme not in ("http", "https") or not is_plain:
        raise InputError("write it as http://HOST:PORT/PATH, in ASCII and with no user or space")
    named = f"[{host}]" if ":" in host else host
    if {host, named, f"{named}:{port}"}.isdisjoint(hosts):
        raise InputError("its host is not one that the operator lists with --callback-host")
    return parts


@contextlib.contextmanager
def _errors_for(field: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InvalidForm({field: [printable(str(error))]}) from None


def _form(given: object, max_limits: ResolvedLimits, is_base64: bool) -> Form:
    try:
        form = Form.model_validate(given, context={"is_base64": is_base64})
    except ValidationError as error:
        errors = {}
        for each in error.errors():
            message = "can't be blank" if each["type"] == "missing" else each["msg"]
            errors[str(each["loc"][0]) if each["loc"] else "submission"] = [message]
        raise InvalidForm(errors) from None
    errors = {
        name: [f"must be less than or equal to {maximum}"]
        for name, maximum in field_maximums(max_limits).items()
        if (getattr(form, name) or 0) > maximum
    }
    if form.enable_network:
        errors["enable_network"] = ["enabling network is not allowed"]
    if not (form.source_code or form.language_id == MULTI_FILE):
        errors["source_code"] = ["can't be blank"]
    if (form.source_code or "").strip() and form.language_id == MULTI_FILE:
        errors["source_code"] = ["must be blank"]
    if errors:
        raise InvalidForm(errors)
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


def _split_words(line: str | None) -> tuple[str, ...]:
    try:
        return tuple(shlex.split(_SHELL_OPERATORS.sub("", line or "")))
    except ValueError:
        raise InputError("a quote is left open; close it") from None


def _unzipped(text: str | None) -> dict[str, bytes]:
    if not text:
        return {}
    with tempfile.NamedTemporaryFile() as file:
        (path := Path(file.name)).write_bytes(decode_field(text, "it", is_base64=True))
        try:
            return {name: entry.read() for name, entry in list_zip(path, path.stat(), _ZIP).items()}
        except InputError as error:
            raise InputError(str(error).replace(file.name, "the zip")) from None


def _use_scripts(job: Job) -> None:
    run, build = (
        next((name for name in (stem, f"{stem}.sh") if name in job.data), None)
        for stem in ("run", "compile")
    )
    if not (run or build):
        raise InputError("a multi-file program needs a zip with a script called run")
    for name in filter(None, (run, build)):
        job.data[name] = _TOOL_FOLDER.sub(b"", b"".join(clean_text([job.data[name]])))
    job.run_script, job.build_script, job.arguments = run or "run", build, ()
    job.source = job.data.get(job.run_script, b"")
    job.build_options = replace(job.build_options, beside=languages_for_scripts(job.data))
