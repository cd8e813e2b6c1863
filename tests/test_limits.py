import pytest

from judgebox.errors import InputError
from judgebox.limits import Limits, ResolvedLimits, public_limits, resolve_limits
from judgebox.units import MiB


def test_text_and_numbers_give_the_same_limits():
    assert Limits(cpu_time="500ms", memory="64M") == Limits(cpu_time=0.5, memory=64 * MiB)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"memory": 256}, "with a unit"),
        ({"cpu_time": 0}, "above zero"),
        ({"wall_time": 1e9}, "30 days"),
        ({"disk": "65T"}, "64 TiB"),
        ({"processes": 0}, "whole number"),
        ({"cores": True}, "whole number"),
    ],
)
def test_refusals(fields, message):
    with pytest.raises(InputError, match=message):
        Limits(**fields)


def test_defaults():
    assert resolve_limits(None) == ResolvedLimits(5, 11, 512 * MiB, 64 * MiB, 64 * MiB, 256, None)


def test_the_first_layer_that_states_a_limit_wins():
    limits = resolve_limits(Limits(cpu_time=1), None, Limits(cpu_time=9, memory="32MiB"))
    assert (limits.cpu_time, limits.wall_time, limits.memory) == (1, 3, 32 * MiB)
    assert resolve_limits(public_limits(limits)) == limits


def test_a_layer_of_another_type():
    with pytest.raises(InputError, match="not dict"):
        resolve_limits({"cpu_time": 1})
