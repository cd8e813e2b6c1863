import os
import zipfile

import pytest

from judgebox.errors import InputError
from judgebox.problems.loading import load_problem

ELF = b"\x7fELF\2\1\1\0"
STRAYS = """.DS_Store Thumbs.db README README.md readme_input.txt LICENSE notes.txt 30.i 1.desc
    1.png .gitignore .timelimit testdata.yaml sol.cpp solution.py gen_input.py Makefile nohup.out
    results.txt solution.txt 1.in.bak 1.in~ tests.zip solutions/Main.java out/Main.class
    input_validators/check"""


def save(root, files):
    """Write files. One given only by name holds its name, so that a pairing shows in the data."""
    if isinstance(files, str):
        files = {name: os.fsencode(name) for name in files.split()}
    root.mkdir(exist_ok=True)
    for name, data in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(data)
    return root


def read(path, **options):
    return [
        (test.name, b"".join(test.input()), test.answer and b"".join(test.answer()))
        for test in load_problem(path, **options).tests
    ]


def pairs(path):
    return [b" ".join(data.strip() for data in test[1:] if data).decode() for test in read(path)]


LAYOUTS = [
    *(f"#.in #.{end}" for end in ["ans", "out", "sol", "ok", "expected", "a", "OUT"]),
    "#.IN #.Ans",
    "#.inp #.out",
    "#.input #.output",
    "#.in.txt #.out.txt",
    "#.in #.out.txt",
    "#_in.txt #_out.txt",
    "#-input.txt #-expected-output.txt",
    "input#.txt output#.txt",
    "Input#.TXT output#.txt",
    "input_#.txt expected_output_#.txt",
    "input0#.txt output#.txt",
    "input#.in output#.out",
    "input#.json output#.json",
    "in# out#",
    "input.# output.#",
    "task.in.#a task.out.#a",
    "task.in# task.ou#",
    "testinput#.txt testoutput#.txt",
    "Test#In.txt Test#Out.txt",
    "0# 0#.a",
    "00#.dat 00#.ans",
    "test#.txt test#_out.txt",
    "test#.txt answer#.txt",
    "I.# O.#",
    "#.i #.o",
    "in/# out/#",
    "input/#.txt output/#.txt",
    "input/input0#.txt output/output0#.txt",
    "inputs/#.in outputs/#.out",
    "Input/#.in Expected/#.txt",
    "test_inputs/t#.txt expected_outputs/t#.txt",
    "tests/#.txt answers/#.txt",
    "#.in out/#.out",
    "#/input.txt #/output.txt",
    "test#/in test#/out",
    "case-#/stdin case-#/expected_stdout",
    "#/#.in #/#.out",
    "group#/input/1.txt group#/output/1.txt",
    "big_input#.in big_input#.ans",
    "input/no_solution#.txt output/no_solution#.out",
    "no_solution#_in.txt no_solution#_out.txt",
]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts_are_paired_in_natural_order(tmp_path, layout):
    expected = [layout.replace("#", number) for number in ("1", "2", "10")]
    assert pairs(save(tmp_path, " ".join(expected))) == expected


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("kept", [0, 1])
def test_half_a_test_is_named(tmp_path, layout, kept):
    half = layout.replace("#", "3").split()[kept]
    save(tmp_path, f"{layout.replace('#', '1')} {half}")
    with pytest.raises(InputError, match=["has no answer", "has no input"][kept]) as error:
        load_problem(tmp_path)
    assert str(error.value).startswith(str(tmp_path / half))


@pytest.mark.parametrize("layout", ["1.in 1.ans", "01 01.a", "input/1.txt output/1.txt"])
def test_strays_are_ignored(tmp_path, layout):
    save(tmp_path, f"{layout} {STRAYS}")
    save(tmp_path, {"a.out": ELF, "sol": ELF, "gen2": ELF})
    assert pairs(tmp_path) == [layout]


@pytest.mark.parametrize(
    "tests",
    [
        ["input.txt output.txt"],
        ["input.txt solution.txt"],
        ["A.in A.ans", "a.in a.out"],
        ["all_in.in all_in.ans", "all_out.in all_out.ans"],
        ["01 01.a", "1.in 1.ans"],
        ["1.in 1.out", "input2.txt output2.txt"],
        ["in/notes.txt out/notes.txt"],
        ["readme.in readme.ans"],
        ["sample/9.in sample/9.ans", "secret/1.in secret/1.ans", "secret/g/1.in secret/g/1.ans"],
        ["1.in", "2.in"],
        ["01", "02"],
    ],
)
def test_unusual_sets(tmp_path, tests):
    assert pairs(save(tmp_path, " ".join(tests))) == tests


@pytest.mark.parametrize(
    ("files", "names"),
    [
        ("secret/big.in secret/big.ans", ["secret/big"]),
        ("input/input07.txt output/output07.txt", ["07"]),
        ("t1/in.txt t1/out.txt", ["t1"]),
        ("input.txt", ["input"]),
        ("1.in input1.txt", ["1.in", "input1.txt"]),
        ("caf\udce9\x1b.in", [r"caf\xe9\x1b"]),
    ],
    ids=ascii,
)
def test_names(tmp_path, files, names):
    assert [test[0] for test in read(save(tmp_path, files))] == names


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ("", "is empty; add tests"),
        ("README a.cpp", "holds no tests, only README, a.cpp"),
        ("1.ans", r"1\.ans looks like an answer"),
        ("1.in 1.ans 1.out", r"1\.ans and .*1\.out differ"),
        ("1.in 1.in.txt 1.ans", "could be the answer to"),
        ("1.in 1.xyz", r"1\.xyz may be part of a test"),
        ("a.in a.txt", r"a\.txt may be part of a test"),
        ("1.txt 1a.txt", r"1a\.txt may be part of a test"),
        ("1.in 1.ans 2.foo 2.bar", r"2\.bar may be part of a test"),
        ("1.in 1.ans 2.in.gz 2.ans.gz", "is compressed"),
        ("1.in 1.ans secret/01", "01 looks like an input"),
        ("1.in 1.ans a.out", r"a\.out looks like an answer"),
        ("a/input.txt a/solution.txt b/solution.txt", r"b/solution\.txt looks like an answer"),
        ("1.in 1.txt 1.ans 2.txt 2.ans", r"2\.ans looks like an answer"),
        ("1.in 1.ans data.txt output.txt", r"output\.txt looks like an answer"),
        ("sample/1.in secret/1.ans", "has no input"),
    ],
)
def test_refusals(tmp_path, files, message):
    with pytest.raises(InputError, match=message):
        load_problem(save(tmp_path, files))


def test_missing_paths(tmp_path):
    with pytest.raises(InputError, match="gone does not exist"):
        load_problem(str(tmp_path / "gone"))
    with pytest.raises(InputError, match="is empty"):
        load_problem("")


def test_text_is_cleaned_and_equal_answers_are_one(tmp_path):
    raw = b"\xef\xbb\xbf1 2\r\n3"
    save(tmp_path, {"1.in": raw, "1.ans": "6\r\n".encode("utf-16"), "1.out": b"6"})
    assert read(tmp_path) == [("1", b"1 2\n3\n", b"6\n")]
    assert read(tmp_path, raw_input=True) == [("1", raw, b"6\n")]


def test_a_numbered_test_may_hold_a_program(tmp_path):
    assert read(save(tmp_path, {"1.in": ELF, "1.out": ELF})) == [("1", ELF, ELF)]


def test_damaged_text_is_named(tmp_path):
    save(tmp_path, {"1.in": ("1\n" * 50_000).encode("utf-16") + b"\n"})
    with pytest.raises(InputError, match=r"1\.in: the text starts as UTF-16"):
        read(tmp_path)


def test_a_zip(tmp_path):
    path = tmp_path / "-my 'tests' é"
    with zipfile.ZipFile(path, "w") as archive:
        for name in ("tests/a b.in", "tests/a b.ans", "__MACOSX/tests/._a b.in"):
            archive.writestr(name, name[-2:])
    assert read(path) == [("a b", b"in\n", b"ns\n")]
    assert load_problem(path).paths == (str(path.resolve()),)


@pytest.mark.parametrize(("count", "hidden"), [(1, "store/0.in"), (40, "store")])
def test_paths_cover_the_targets_of_links(tmp_path, count, hidden):
    root = tmp_path.resolve()
    store = save(root / "store", " ".join(f"{number}.in" for number in range(count)))
    tests = save(root / "tests", "")
    for file in store.iterdir():
        (tests / file.name).symlink_to(file)
    (root / "alias").symlink_to(tests)
    assert load_problem(root / "alias").paths == (str(tests), str(root / hidden))
