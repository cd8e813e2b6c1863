"""A plain folder's limits.toml."""

import pytest

from judgebox import JudgeboxError, Limits
from judgebox.problems.loading import load_problem


@pytest.fixture
def load(tmp_path):
    def write_and_load(text, name="limits.toml", encoding="utf-8"):
        (tmp_path / "tests").mkdir()
        (tmp_path / "tests/1.in").write_text("1")
        (tmp_path / name).write_text(text, encoding)
        return load_problem(tmp_path)

    return write_and_load


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_limits_are_read_however_the_file_was_saved(load, encoding):
    problem = load('cpu-time = "500ms"\r\n["c++"]\r\nmemory = "1GiB"', encoding=encoding)
    assert (len(problem.tests), problem.limits) == (1, Limits(cpu_time=0.5))
    assert problem.language_limits == {"c++": Limits(memory="1GiB")}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("# a\ncpu_tme = 1", "cpu_tme: unknown key; did you mean cpu_time?"),
        ("disk = '1M'\n\n[java]\nmemory = 256", "java.memory: the memory limit is 256 B"),
        ("cpu_time = 1\ncpu-time = 2", "cpu-time: it is stated twice"),
        ("cpu_time = 1\nmemory = 256MiB", "(at line 2, column 13)"),
        ("a = " + "[" * 5000, "nested too deeply"),
        ("#" * 70_000, "above the maximum of 64 KiB"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_file_is_refused_by_key_or_line(load, text, words):
    with pytest.raises(JudgeboxError, match=r"limits\.toml") as caught:
        load(text)
    assert words in str(caught.value)


def test_a_file_further_down_is_refused(load):
    with pytest.raises(JudgeboxError, match="would be ignored"):
        load("cpu_time = 1", "tests/limits.toml")
