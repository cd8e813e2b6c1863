"""No value in any field or parameter causes a server error."""

import json

import pytest

from judgebox.service.http.judge0.forms import Form
from judgebox.service.http.native.models import Case, Limits, NewSubmission
from judgebox.service.http.run_code import RunCode
from tests.support.servers import API

ODD = [None, True, -1, 0, 1e-300, 1e308, 10**400, float("nan"), "", " ", "\0", "é", "1", "x" * 5000]
ODD += [[], [""], [None], {}, {"": ""}, {"a": "", "a/b": ""}, {"main.sh": "", "_build/x": ""}]
NATIVE = {"source": ":", "language": "bash"}
JUDGE0 = {"source_code": ":", "language_id": 46}


@pytest.mark.parametrize(
    ("path", "model", "body"),
    [
        (API, NewSubmission, lambda odd: NATIVE | odd),
        (API, Limits, lambda odd: NATIVE | {"limits": odd}),
        (API, Case, lambda odd: NATIVE | {"tests": [odd]}),
        ("/submissions", Form, lambda odd: JUDGE0 | odd),
        ("/run_code", RunCode, lambda odd: {"code": ":", "language": "bash"} | odd),
    ],
    ids=lambda each: getattr(each, "__name__", ""),
)
def test_in_a_body(server, path, model, body):
    headers, failures = {"Content-Type": "application/json"}, []
    for odd in ({name: value} for name in model.model_fields for value in ODD):
        text = json.dumps(body(odd))
        reply = server.post(f"{path}?wait=true&fields=*", content=text, headers=headers)
        if reply.status_code >= 500 or "the judge failed" in reply.text:
            failures.append(text[:200])
    assert failures == []


def test_in_a_path_or_a_query(serve):
    server, headers = serve("--admin-token", "a"), {"X-Auth-User": "a"}
    names = ("wait", "base64", "fields", "tokens", "page", "per_page", "base64_encoded")
    for path, methods in server.get("/openapi.json").json()["paths"].items():
        for odd in ("", "%00", "%ff", "-1", "9" * 5000, ",", "*"):
            place = path.partition("{")[0] + odd * ("{" in path) + path.partition("}")[2]
            for method, query in ((x, f"{name}={odd}") for x in methods for name in names):
                reply = server.request(method, f"{place}?{query}", headers=headers)
                assert reply.status_code < 500, (method, place, query)
