"""JSON responses, and the error response for each exception that a request may end in."""

import msgspec
from fastapi import HTTPException, Response

from judgebox.errors import InputError, Unavailable
from judgebox.service.job import Json
from judgebox.service.telemetry import log_event

REQUEST_ERRORS = (HTTPException, InputError, Unavailable)
NO_SUBMISSION = "there is no such submission; its result may have expired"


def json_response(body: object, status: int = 200, headers: Json | None = None) -> Response:
    """Return a JSON response, in which bytes are base64."""
    return Response(msgspec.json.encode(body), status, headers, "application/json")


def error_response(path: str, error: Exception) -> Response:
    """Log one of `REQUEST_ERRORS`, and return its response."""
    status, message = 422 if isinstance(error, InputError) else 503, str(error)
    if isinstance(error, HTTPException):
        status, message = error.status_code, error.detail
    headers = {503: {"Retry-After": "1"}, 401: {"WWW-Authenticate": "Bearer"}}.get(status)
    text = message.encode(errors="backslashreplace").decode()
    log_event("refused", status=status, path=path[:200], reason=text)
    if (path, status) == ("/run_code", 503):
        status = 504  # The only status that verl retries.
    return json_response({"error": text}, status, headers)
