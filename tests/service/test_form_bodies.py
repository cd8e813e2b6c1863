"""Judge0's submissions as URL-encoded and multipart forms."""

import pytest

from tests.support.servers import API

URL = "/submissions?wait=true"
URLENCODED = "application/x-www-form-urlencoded"
MULTIPART = "multipart/form-data; boundary=b"
FIELDS = {"language_id": "46", "source_code": "cat; echo '+&='", "stdin": "é\r\n" * 400_000}


def part(name, value):
    return b'--b\r\nContent-Disposition: form-data; name="%b"\r\n\r\n%b\r\n' % (name, value)


def post(server, content_type, body, url=URL, **headers):
    return server.post(url, content=body, headers={"Content-Type": content_type, **headers})


@pytest.mark.parametrize(
    "body",
    [
        {"data": FIELDS},
        {"files": {name: (None, value) for name, value in FIELDS.items()}},
        {"files": {name: ("a.txt", value) for name, value in FIELDS.items()}},
    ],
    ids=["urlencoded", "multipart", "uploads"],
)
def test_a_form_is_a_submission(server, body):
    assert server.post(URL, **body).json()["stdout"] == FIELDS["stdin"] + "+&=\n"


def test_text_that_curl_sends_unescaped_is_utf8(server):
    reply = post(server, URLENCODED, "language_id=46&source_code=echo é&cpu_time_limit=".encode())
    assert reply.json()["stdout"] == "é\n"


@pytest.mark.parametrize(
    ("content_type", "body", "cause"),
    [
        (URLENCODED, b"stdin=%ff", "UTF-8"),
        (URLENCODED, b"a=1&" * 101, "fields"),
        (MULTIPART, part(b"stdin", b"\xff") + b"--b--", "UTF-8"),
        (MULTIPART, part(b"a", b"1") * 101 + b"--b--", "fields"),
        (MULTIPART, part(b"stdin", b"cut short"), "boundary"),
        (MULTIPART, b"--b\r\n\0\r\n--b--", "valid form"),
        (MULTIPART, b"--b\r\nA: b\r\n\r\n1\r\n--b--", "valid form"),
        ("multipart/form-data", b"a", "boundary"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_form_is_refused_with_its_cause(server, content_type, body, cause):
    reply = post(server, content_type, body)
    assert (reply.status_code, cause in reply.json()["error"]) == (400, True), reply.text


def test_the_guards_hold_for_a_form(serve):
    server, form = serve("--max-body", "1KiB"), b"language_id=46&source_code=:"
    assert post(server, URLENCODED, form).status_code == 201
    assert post(server, URLENCODED, form + b":" * 1024).status_code == 413
    assert post(server, URLENCODED, form, Origin="http://other.example").status_code == 403
    for url in (API, "/run_code", "/submissions/batch"):
        assert post(server, URLENCODED, form, url).status_code == 415
