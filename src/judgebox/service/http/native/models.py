"""The bodies of the native API. The response models are only for OpenAPI."""

from typing import TYPE_CHECKING, Annotated, Any, get_type_hints

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StrictFloat,
    StrictInt,
    create_model,
    model_validator,
)

from judgebox import results
from judgebox.judging.options import OPTIONS, TYPES
from judgebox.service.http.requests import limit_keys
from judgebox.service.storage.submissions import State

MAX_TESTS = 1000


class _Model(BaseModel):
    model_config = ConfigDict(extra="forbid")
    _limit_keys = model_validator(mode="before")(limit_keys)


class Limits(_Model):
    """Seconds and bytes, or text with a unit. One left out is the problem's, else the default."""

    cpu_time: StrictFloat | str | None = None
    wall_time: StrictFloat | str | None = None
    memory: StrictFloat | str | None = None
    output: StrictFloat | str | None = None
    disk: StrictFloat | str | None = None
    processes: StrictInt | None = None
    cores: StrictInt | None = None


class Case(_Model):
    """One test. Either all have an answer or code, or none has."""

    input: str = ""
    answer: str | None = None
    name: str | None = Field(None, max_length=200)
    code: str | None = Field(None, description="Python to run after a Python submission.")


class _Request(_Model):
    """With neither `tests` nor `problem`, the program runs once, with no input."""

    source: str = Field(examples=["print(2 * int(input()))"])
    language: str = Field(examples=["python"])
    tests: list[Case] | None = Field(
        None, max_length=MAX_TESTS, examples=[[{"input": "21", "answer": "42"}]]
    )
    problem: str | None = Field(None, description="A stored problem's name.", examples=[None])
    limits: Limits | None = Field(None, examples=[{"cpu_time": 1, "memory": "256MiB"}])
    files: Annotated[dict[str, str], BeforeValidator(limit_keys)] = Field(
        {}, description="More sources, or data.", examples=[{}]
    )


def _option_field(name: str) -> tuple[Any, Any]:
    kind = _JSON_TYPES.get(name, bool if TYPES[name] == bool | None else TYPES[name])
    default = False if kind is bool else None
    kind = kind if kind is bool else kind | None
    return kind, Field(default, description=OPTIONS[name].help, examples=[default])


_JSON_TYPES: dict[str, Any] = {
    "language_limits": Annotated[dict[str, Limits], BeforeValidator(limit_keys)],
    "checker": Annotated[dict[str, str], BeforeValidator(limit_keys)],
    "entry": Annotated[str, Field(min_length=1, max_length=1024)],
}
"""The options that JSON spells in another way than Python, or that need a bound."""

_OPTION_FIELDS: dict[str, Any] = {
    name: _option_field(name)
    for name, option in OPTIONS.items()
    if not (option.local or name in _Request.model_fields)
}
if TYPE_CHECKING:
    NewSubmission = _Request
else:
    NewSubmission = create_model(
        "NewSubmission", __base__=_Request, __doc__=_Request.__doc__, **_OPTION_FIELDS
    )


def _fields_of(result: type, **nested: Any) -> Any:
    """Return a base class with the fields that a result's `to_dict` gives, and `nested` models."""
    types = get_type_hints(result) | nested
    fields: dict[str, Any] = {name: (types[name], ...) for name in results.json_names(result)}
    return create_model(result.__name__, __base__=_Model, **fields)


class TestResult(_fields_of(results.CaseResult)):  # type: ignore[misc]
    """One test's result. The last three fields appear once the submission is done."""

    stdout: str = ""
    stderr: str = ""
    stdout_truncated: bool = False


class Group(_fields_of(results.GroupResult)):  # type: ignore[misc]
    """The grade of one group of a scored problem."""


_NESTED = {"limits": Limits, "tests": list[TestResult], "groups": list[Group]}


class Judgement(_fields_of(results.Judgement, **_NESTED)):  # type: ignore[misc]
    """What `judgebox judge --json` prints, with the outputs."""


class Submission(_Model):
    """A submission's current state."""

    id: str
    state: State
    language: str
    created_at: str
    finished_at: str | None
    progress: list[TestResult] = Field(description="The tests that have ended, until it is done.")
    judgement: Judgement | None


class Problem(_Model):
    """A stored problem."""

    name: str
    digest: str
    tests: int
    limits: Limits
    languages: list[str] = Field(description="The allowed languages. Empty if all are.")


class Language(_Model):
    """A language, which is available if a worker has it."""

    name: str
    title: str
    available: bool
    version: str | None
    extensions: list[str]


class Error(_Model):
    """What is wrong, and how to fix it."""

    error: str


ERRORS: dict[int | str, dict[str, Any]] = {
    status: {"model": Error, "description": "An error"} for status in ("4XX", 503)
}
