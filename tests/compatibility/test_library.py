"""The release's public names, keyword options and pickled results."""

import asyncio
import json
import pickle

import pytest

import judgebox
from judgebox import Limits, Source
from tests.compatibility.interface import RELEASED, public_name, restricted

SNAPSHOT = json.loads((RELEASED / "interface.json").read_text())


def required(description):
    return {name for name, x in description.get("parameters", {}).items() if "optional" not in x}


@pytest.mark.parametrize("name", SNAPSHOT["names"])
def test_a_public_name_keeps_its_signature_members_and_values(name):
    assert name in judgebox.__all__
    now, then = public_name(name), SNAPSHOT["names"][name]
    assert restricted(now, then) == then
    assert required(now) <= required(then)
    for member, description in then.get("members", {}).items():
        assert required(now["members"][member]) <= required(description), member


@pytest.mark.parametrize(
    "call",
    [
        judgebox.judge,
        lambda *pair, **options: asyncio.run(judgebox.judge_async(*pair, **options)),
        lambda *pair, **options: next(judgebox.judge_many([pair], jobs=1, **options)),
    ],
    ids=["judge", "judge_async", "judge_many"],
)
def test_every_keyword_option_is_taken(call):
    folder = RELEASED / "batches/checker"
    source = Source("import sys\nprint(42.5 if 'wave' in sys.modules else 0)", "python")
    for_python = {
        "limits": Limits(memory="100MiB"),
        "language_limits": {"python": Limits(cpu_time=3)},
        "time_factors": True,
        "language": "python",
        "tolerance": 0.1,
        "warm": True,
        "preload": ["wave"],
    }
    judgement = call(source, folder / "tests", **for_python)
    assert judgement.verdict == "AC"
    assert (judgement.limits.cpu_time, judgement.limits.memory) == (3, 100 * 2**20)

    source = Source(". ./lib.sh; read n; echo $(($(twice $n) + 1))", "bash")
    for_bash = {
        "include": [folder / "lib.sh"],
        "entry": "main.sh",
        "checker": folder / "near.sh",
        "root": folder,
        "all": True,
        "raw_input": True,
    }
    assert call(source, folder / "tests", **for_bash).verdict == "AC"
    assert {*for_python, *for_bash} == set(SNAPSHOT["judge_options"])


def test_pickled_results_load():
    judgement, run = pickle.loads((RELEASED / "results.pickle").read_bytes())
    assert isinstance(judgement, judgebox.Judgement)
    assert isinstance(judgement.tests[0], judgebox.CaseResult)
    assert isinstance(run, judgebox.Run)
    then = json.loads((RELEASED / "results.json").read_text())
    assert restricted({"judgement": judgement.to_dict(), "run": run.to_dict()}, then) == then
    assert (judgement.tests[1].stdout, judgement.tests[1].stderr) == (b"2\n", b"note\n")
    assert (run.stdout, run.stderr, run.files) == (b"out\n", b"err\n", {"f": b"kept\n"})
    assert pickle.loads(pickle.dumps((judgement, run))) == (judgement, run)
