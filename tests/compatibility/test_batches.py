"""A batch that the release left half done goes on under the same command."""

import csv
import json
import shutil

import pytest

from tests.compatibility.interface import BATCHES, RELEASED, command, repeatable, restricted


def results_in(path):
    lines = path.read_text().splitlines()
    is_csv = path.suffix == ".csv"
    return repeatable(list(csv.DictReader(lines) if is_csv else map(json.loads, lines)))


@pytest.mark.parametrize("name", BATCHES)
def test_a_half_done_batch_resumes(name, tmp_path):
    folder = shutil.copytree(RELEASED / "batches" / name, tmp_path / name)
    [whole] = folder.glob("whole.*")
    out = whole.with_stem("out")
    earlier = out.read_bytes().rpartition(b"\n")[0] + b"\n"

    done = command("batch", *BATCHES[name].split(), "--json", cwd=folder)

    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["resumed"] == 2
    assert out.read_bytes().startswith(earlier)
    then = results_in(whole)
    assert restricted(results_in(out), then) == then


def test_it_is_refused_under_other_options(tmp_path):
    folder = shutil.copytree(RELEASED / "batches/records", tmp_path / "records")
    before = (folder / "out.jsonl").read_bytes()
    done = command("batch", *BATCHES["records"].replace("0.01", "0.5").split(), cwd=folder)
    assert done.returncode == 2
    assert "out.jsonl" in done.stderr
    assert "options" in done.stderr
    assert (folder / "out.jsonl").read_bytes() == before
