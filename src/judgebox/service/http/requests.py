"""Reading requests: JSON bodies, base64 fields, and validation errors."""

import base64
import codecs
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from fastapi import HTTPException, Request
from pydantic import BaseModel, ValidationError

from judgebox.errors import InputError
from judgebox.languages.submission import MAX_FILES
from judgebox.service.dispatcher import Dispatcher

M = TypeVar("M", bound=BaseModel)


def get_dispatcher(request: Request) -> Dispatcher:
    """Return the server's dispatcher."""
    dispatcher: Dispatcher = request.app.state.dispatcher
    return dispatcher


def decode_field(text: str, name: str, *, is_base64: bool) -> bytes:
    """Return a field's bytes. Base64 may have line breaks, and lack its padding."""
    if not is_base64:
        return text.encode()
    letters = "".join(text.split()).rstrip("=")
    try:
        return base64.b64decode(letters + "=" * (-len(letters) % 4), validate=True)
    except ValueError:
        raise InputError(f"{name[:200]} is not base64; encode it") from None


def limit_keys(given: Any) -> Any:
    """Refuse a huge object before Pydantic validates, and reports on, each of its keys."""
    if isinstance(given, dict) and len(given) > MAX_FILES:
        raise ValueError(f"it has more than {MAX_FILES:,} keys")
    return given


async def parse_body(request: Request, model: type[M]) -> M:
    """Return a request's validated JSON body. Raises `HTTPException`."""
    try:
        return model.model_validate_json((await request.body()).removeprefix(codecs.BOM_UTF8))
    except ValidationError as error:
        errors = error.errors()
        status = 400 if errors[0]["type"] == "json_invalid" else 422
        raise HTTPException(status, describe_errors(errors)) from None


def openapi_body(model: type[BaseModel]) -> dict[str, Any]:
    """Return the OpenAPI description of a body that its route parses itself."""
    return {"requestBody": {"content": {"application/json": {"schema": model.model_json_schema()}}}}


def describe_errors(errors: Sequence[Mapping[str, Any]]) -> str:
    """Return the first few of Pydantic's errors as one line."""

    def line(error: Mapping[str, Any]) -> str:
        if error["type"] == "json_invalid":
            return f"the body is not JSON: {error['ctx']['error']}"
        place = ".".join(map(str, error["loc"])).removeprefix("body.") or "body"
        return f"{place[:200]}: {error['msg']}"

    return "; ".join(map(line, errors[:5]))
