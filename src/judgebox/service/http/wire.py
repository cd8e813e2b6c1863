"""What the dialects share: refusals, JSON and base64."""

import base64
import codecs
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

import msgspec
from fastapi import Request, Response
from pydantic import BaseModel, ValidationError

from judgebox.errors import InputError, Unavailable
from judgebox.languages import catalog
from judgebox.languages.submission import MAX_FILES, has_extension
from judgebox.service.desk import Desk, HangUp
from judgebox.service.order import Order
from judgebox.service.telemetry import event

M = TypeVar("M", bound=BaseModel)


class Refusal(Exception):
    """A request that is turned down, with the status to say so."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


REFUSED = (Refusal, InputError, Unavailable)
"""The exceptions that a request may end in."""


def reply(body: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    """Return JSON, in which bytes are base64."""
    return Response(msgspec.json.encode(body), status, headers, "application/json")


def refuse(path: str, status: int, message: str) -> Response:
    """Return an error. Trainers try `/run_code` again only after a 504."""
    headers = {503: {"Retry-After": "1"}, 401: {"WWW-Authenticate": "Bearer"}}.get(status)
    text = message.encode(errors="backslashreplace").decode()
    event("refused", status=status, path=path[:200], reason=text)
    return reply({"error": text}, 504 if (path, status) == ("/run_code", 503) else status, headers)


def refusal_for(path: str, error: Exception) -> Response:
    """Return the error for one of `REFUSED`."""
    usual = 422 if isinstance(error, InputError) else 503
    return refuse(path, error.status if isinstance(error, Refusal) else usual, str(error))


def desk_of(request: Request) -> Desk:
    """Return the desk of the server that has the request."""
    desk: Desk = request.app.state.desk
    return desk


def hang_up(request: Request) -> HangUp:
    """Return what waits until the client has closed its connection."""

    async def wait() -> None:
        while (await request.receive())["type"] != "http.disconnect":
            pass

    return wait


def with_files(order: Order, files: dict[str, bytes]) -> None:
    """Put files beside a source that is compiled alone, unless its compiler would find them."""
    language = catalog.named(order.language)
    found = (*language.source_extensions(), *language.sources.libraries)
    for name, data in files.items():
        is_source = language.sources.entry == "class" and has_extension(name, found)
        (order.include if is_source else order.data)[name] = data


def bytes_of(text: str, name: str, *, is_base64: bool) -> bytes:
    """Return a field's bytes. Base64 may have line breaks, and lack its padding."""
    if not is_base64:
        return text.encode()
    letters = "".join(text.split()).rstrip("=")
    try:
        return base64.b64decode(letters + "=" * (-len(letters) % 4), validate=True)
    except ValueError:
        raise InputError(f"{name[:200]} is not base64; encode it") from None


def few(given: Any) -> Any:
    """For Pydantic, which would otherwise go through millions of keys, and report on each."""
    if isinstance(given, dict) and len(given) > MAX_FILES:
        raise ValueError(f"it has above the maximum of {MAX_FILES:,} keys")
    return given


async def body_of(request: Request, model: type[M]) -> M:
    """Return a request's body, or refuse it."""
    try:
        return model.model_validate_json((await request.body()).removeprefix(codecs.BOM_UTF8))
    except ValidationError as error:
        faults = error.errors()
        raise Refusal(
            400 if faults[0]["type"] == "json_invalid" else 422, explain(faults)
        ) from None


def taking(model: type[BaseModel]) -> dict[str, Any]:
    """Return what OpenAPI should say of a body that its route reads by itself."""
    return {"requestBody": {"content": {"application/json": {"schema": model.model_json_schema()}}}}


def explain(errors: Sequence[Mapping[str, Any]]) -> str:
    """Return the first few of Pydantic's errors as one line."""

    def line(error: Mapping[str, Any]) -> str:
        if error["type"] == "json_invalid":
            return f"the body is not JSON: {error['ctx']['error']}"
        place = ".".join(map(str, error["loc"])).removeprefix("body.") or "body"
        return f"{place[:200]}: {error['msg']}"

    return "; ".join(map(line, errors[:5]))
