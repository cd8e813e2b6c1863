import pytest

from judgebox.errors import InputError
from judgebox.units import GiB, MiB, format_duration, format_size, parse_duration, parse_size


@pytest.mark.parametrize(
    ("value", "seconds"), [(2, 2), ("2", 2), ("1.5s", 1.5), ("500 MS", 0.5), ("15min", 900)]
)
def test_durations(value, seconds):
    assert parse_duration(value, "the limit") == seconds


@pytest.mark.parametrize(
    ("value", "size"),
    [(1.5, 2), ("512k", 512 * 1024), ("256 MiB", 256 * MiB), ("1.5G", 1.5 * GiB), ("2GB", 2e9)],
)
def test_sizes(value, size):
    assert parse_size(value, "the limit") == size


@pytest.mark.parametrize("parse", [parse_duration, parse_size])
@pytest.mark.parametrize("value", [0, -1, "0", "", "1,5", "2x", float("nan"), 1e999, True, [1]])
def test_what_is_no_quantity(parse, value):
    with pytest.raises(InputError, match="the limit"):
        parse(value, "the limit")


def test_a_size_with_no_unit_gets_a_hint():
    with pytest.raises(InputError, match="write 256MiB"):
        parse_size("256", "the limit")


def test_formats():
    assert list(map(format_duration, [0.012, 0.9996, 1.5, 10])) == ["12 ms", "1 s", "1.5 s", "10 s"]
    assert list(map(format_size, [512, 1536, GiB])) == ["512 B", "1.5 KiB", "1 GiB"]
