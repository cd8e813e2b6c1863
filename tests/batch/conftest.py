import json

import pytest


def lines(records):
    return "".join(f"{json.dumps(record)}\n" for record in records)


@pytest.fixture
def batch(cli, tmp_path):
    """Runs a batch on records or on their text. The result also has `lines` and `summary`."""

    def run(samples, problems, *options, status=0):
        for name, given in (("samples", samples), ("problems", problems)):
            if given is not None:
                data = lines(given) if isinstance(given, list) else given
                (tmp_path / name).write_bytes(data.encode() if isinstance(data, str) else data)
        paths = ("samples", "--problems", "problems", "--out", "out.jsonl")
        done = cli("batch", *paths, "--json", *options, cwd=tmp_path)
        assert done.returncode == status, done.stderr
        if not status:
            done.lines = list(map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines()))
            done.summary, done.passed = json.loads(done.stdout), [x["passed"] for x in done.lines]
        return done

    return run
