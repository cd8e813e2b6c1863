"""Reading packages: what they state, what they lack, and where their links may lead."""

import random

import pytest

from judgebox import Limits
from judgebox.errors import InputError
from judgebox.problems.loading import load_problem
from tests.support.packages import NEW, data, polygon, write, zipped

BASE = {"problem.yaml": "", **data(sample=[1], secret=[2, 10])}
SCORED = NEW + "type: scoring"


def test_a_package_is_told_by_its_content_in_a_folder_or_a_zip(tmp_path):
    files = BASE | data(invalid=[3]) | {"data/secret/.hidden.in": "", "statement/1.in": ""}
    wrapped = {f"inner/{name}": text for name, text in files.items()}
    for path in (write(tmp_path / "a", files), zipped(tmp_path / "a.kpp", wrapped)):
        problem = load_problem(path)
        assert [test.name for test in problem.tests] == ["sample/1", "secret/10", "secret/2"]
        assert (problem.name, problem.limits) == ("a", Limits(memory="2GiB"))
    problem = load_problem(zipped(tmp_path / "b", polygon()))
    assert (problem.name, problem.limits) == ("twice", Limits(cpu_time=1.5, memory="64MiB"))


@pytest.mark.parametrize(
    "files",
    [
        {".timelimit": "2.5\r\n"},
        {"domjudge-problem.ini": "name = x\ntimelimit = '2.5'\n"},
        {"problem.yaml": "\ufefflimits:\r\n  time_limit: 25e-1\r\n", ".timelimit": "9"},
    ],
)
def test_the_time_limit_is_found_where_juries_put_it(tmp_path, files):
    assert load_problem(write(tmp_path, BASE | files)).limits.cpu_time == 2.5


@pytest.mark.parametrize(
    ("manifest", "has_checker"),
    [
        ("", False),
        ("validation: custom", True),
        ("problem_format_version: 2023-07-draft", True),
        ("problem_format_version: 2023-07-draft\nvalidation: default", False),
    ],
)
def test_a_validators_folder_counts_as_the_version_says(tmp_path, manifest, has_checker):
    files = BASE | {"problem.yaml": manifest, "output_validators/v/run": ""}
    assert bool(load_problem(write(tmp_path, files)).checking.checkers) == has_checker


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"data/secret/3.in": ""}, "lacks data/secret/3.ans"),
        ({"data/secret/3.ans": ""}, "lacks data/secret/3.in"),
        ({"problem.yaml": "validation: custom"}, "has none in output_validators/"),
        ({"problem.yaml": "validation: costum"}, "costum is unknown"),
        ({"problem.yaml": "a: [\nb: c: d"}, "problem.yaml, line 2 is not valid YAML"),
        ({"problem.yaml": "a: " + "[" * 5000}, "not valid YAML"),
        ({"problem.yaml": "#" * 300_000}, "above the maximum"),
        ({"problem.yaml": "limits: {timelimit: 1}"}, "did you mean time_limit"),
        ({"problem.yaml": "limits: {memory: 1GB}"}, "limits.memory: give a number"),
        ({"problem.yaml": "limits: {time_limit: 0}"}, "above zero"),
        ({"problem.yaml": "problem_format_version: 2031-01"}, "is not one of legacy"),
        ({"problem.yaml": NEW + "type: submit-answer"}, "is not judged"),
        ({"problem.yaml": "validator_flags: float_tolerance"}, "needs a number"),
        ({"problem.yaml": "validator_flags: ignore_case"}, "has no flag"),
        ({"problem.yaml": "type: scoring", "data/testdata.yaml": "grading: custom"}, "graders/"),
        ({"problem.yaml": SCORED, "data/secret/test_group.yaml": "require_pass: x"}, "no earlier"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_fault_is_named_by_its_file(tmp_path, files, words):
    with pytest.raises(InputError, match=words):
        load_problem(write(tmp_path, BASE | files))


def test_tests_that_have_not_been_generated_are_reported(tmp_path):
    files = {"problem.yaml": "", "generators/generators.yaml": "", **data(sample=[1])}
    with pytest.raises(InputError, match="no tests in data/secret"):
        load_problem(write(tmp_path / "a", files))
    files = {name: text for name, text in polygon().items() if not name.startswith("tests/02")}
    with pytest.raises(InputError, match=r"lacks tests/02, tests/02\.a"):
        load_problem(write(tmp_path / "b", files))


def test_a_link_reaches_only_the_named_folder_its_repository_or_the_root(tmp_path):
    package = write(tmp_path / "contest/p", BASE | {"statement/logo": ""})
    write(tmp_path, {"contest/shared.ans": "4", "contest/.git/config": "", "private": ""})
    (package / "statement/broken").symlink_to("nowhere")
    link = package / "data/secret/2.ans"

    def reads(target, **options):
        link.unlink()
        link.symlink_to(tmp_path / target)
        return str(tmp_path / target) in load_problem(package, **options).paths

    assert reads("contest/shared.ans")
    assert reads("private", root=tmp_path)
    for target in ("private", "contest/.git/config"):
        with pytest.raises(InputError, match=r"2\.ans links outside .* --root"):
            reads(target)


def test_polygons_paths_and_entities_reach_nothing_outside(tmp_path):
    files = polygon()
    write(tmp_path, {"outside.sh": ""})
    for old, new, words in (
        ("files/check.sh", "../outside.sh", "it lacks ../outside.sh"),
        ("<problem", '<!DOCTYPE a [<!ENTITY b "c">]><problem', "DOCTYPE"),
        ("%02d<", "%999999999d<", "not where they are"),
    ):
        changed = files | {"problem.xml": files["problem.xml"].replace(old, new)}
        with pytest.raises(InputError, match=words):
            load_problem(write(tmp_path / "p", changed))


def test_damaged_settings_raise_nothing_but_our_error(tmp_path):
    icpc = data(sample=[1], secret_a=[2]) | {"submissions/accepted/a.sh": ""}
    limits = "limits: {time_limit: 1, memory: 64, code: 9, time_multipliers: {ac_to_time_limit: 2}}"
    packages = [
        icpc
        | {
            "problem.yaml": f"{SCORED}\n{limits}\nconstants: {{a: {{value: 1}}, b: 2}}",
            "data/secret/a/test_group.yaml": "max_score: 9\nargs: [a]\nrequire_pass: [sample]",
            "submissions/submissions.yaml": "'{a,b}*': {score: [1, 2], sample: {required: [AC]}}",
        },
        icpc
        | {
            "problem.yaml": "type: scoring\nvalidator_flags: float_tolerance 1e-6",
            "data/testdata.yaml": "range: 0 9\ngrader_flags: min\naccept_score: 1",
        },
        polygon('<test points="1" group="a"/>', groups='<group name="a"/>'),
    ]
    pieces = [*"[]{}:,*&!<>\"'%-\n\0 9", "1e999", "nan", "-1", "~", "\\U9", "[]", "{}", "\ud7ff"]
    seeded, refused = random.Random(6), 0
    for number in range(900):
        files = dict(packages[number % 3])
        name = seeded.choice([name for name in files if name.endswith("ml")])
        at = seeded.randrange(len(text := files[name]))
        files[name] = text[:at] + seeded.choice(pieces) + text[at + seeded.randrange(6) :]
        try:
            load_problem(zipped(tmp_path / "p.zip", files)).jury()
        except InputError:
            refused += 1
    assert 300 < refused < 900
