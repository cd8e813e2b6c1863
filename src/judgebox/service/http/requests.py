"""Reading requests: JSON and form bodies, base64 fields, and validation errors."""

import base64
import codecs
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar
from urllib.parse import parse_qsl

from fastapi import HTTPException, Request
from pydantic import BaseModel, ValidationError
from python_multipart import FormParser
from python_multipart.multipart import Field, File, parse_options_header

from judgebox.errors import InputError
from judgebox.languages.submission import MAX_FILES
from judgebox.service.dispatcher import Dispatcher

M = TypeVar("M", bound=BaseModel)

FORM_TYPES = ("application/x-www-form-urlencoded", "multipart/form-data")
MAX_FORM_FIELDS = 100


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


def media_type(headers: Mapping[str, str]) -> str:
    """Return a body's type, without its parameters."""
    return headers.get("content-type", "").partition(";")[0].strip().lower()


def parse_form(headers: Mapping[str, str], body: bytes) -> dict[str, str]:
    """Return the fields of a form, with each uploaded file as text. Raises `HTTPException`.

    Starlette's own parser would silently change text that is not ASCII or not UTF-8.
    """
    try:
        if media_type(headers) == "multipart/form-data":
            return _parse_multipart(headers["content-type"], body)
        pairs = parse_qsl(body.decode(), True, errors="strict", max_num_fields=MAX_FORM_FIELDS)
    except UnicodeDecodeError:
        raise HTTPException(400, "the form is not UTF-8; send its fields in base64") from None
    except ValueError as error:
        raise HTTPException(400, f"the body is not a valid form: {str(error)[:200]}") from None
    return dict(pairs)


def _parse_multipart(content_type: str, body: bytes) -> dict[str, str]:
    parts: list[tuple[bytes | None, bytes | None]] = []

    def on_field(field: Field) -> None:
        parts.append((field.field_name, field.value))

    def on_file(file: File) -> None:
        file.file_object.seek(0)
        parts.append((file.field_name, file.file_object.read()))

    boundary = parse_options_header(content_type)[1].get(b"boundary")
    if not boundary or b"--%b--" % boundary not in body:
        raise ValueError("its boundary is missing, or does not close it")
    if body.count(b"--%b" % boundary) > MAX_FORM_FIELDS + 1:
        raise ValueError(f"it has more than {MAX_FORM_FIELDS} fields")
    in_memory = {"MAX_MEMORY_FILE_SIZE": len(body)}
    parser = FormParser("multipart/form-data", on_field, on_file, None, boundary, config=in_memory)
    parser.write(body)
    parser.finalize()
    return {(name or b"").decode(): (value or b"").decode() for name, value in parts}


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
