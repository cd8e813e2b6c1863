"""The filter for each architecture, checked against the headers and run in an emulator."""

import itertools
import re
import shutil
import struct
import subprocess

import pytest

from judgebox.sandbox.seccomp import bpf
from judgebox.sandbox.seccomp.rules import Guard, filter_for, rules_for
from judgebox.sandbox.seccomp.syscalls import ARCHITECTURES, NUMBERS

FIRST_UNIFIED = 424  # From here on, a call has one number everywhere.


def emulate(code, architecture, number, arguments):
    data = struct.pack("=IIQ6Q", number, architecture, 0, *arguments)
    position = value = 0
    while True:
        operation, true, false, operand = struct.unpack_from("=HBBI", code, 8 * position)
        position += 1
        if operation == 0x06:
            return operand
        if operation == 0x20:
            (value,) = struct.unpack_from("=I", data, operand)
        elif operation == 0x54:
            value &= operand
        else:
            holds = {0x15: value == operand, 0x35: value >= operand, 0x45: value & operand}
            position += true if holds[operation] else false


def evaluate(rule, arguments):
    while isinstance(rule, bpf.If):
        value = arguments[rule.argument] & (rule.mask or 0xFFFFFFFF)
        rule = rule.then if (value in rule.values if rule.values else value) else rule.otherwise
    return rule


@pytest.mark.parametrize("machine", ARCHITECTURES)
def test_the_numbers_are_those_of_the_kernels_headers(machine):
    compiler = f"{machine}-linux-gnu-gcc"
    if not shutil.which(compiler):
        pytest.skip(f"needs {compiler}")
    source = "#include <asm/unistd.h>\n" + "".join(f"is_{name} __NR_{name}\n" for name in NUMBERS)
    text = subprocess.check_output([compiler, "-E", "-P", "-"], input=source, text=True)
    known = {name: int(number) for name, number in re.findall(r"is_(\w+) (\d+)", text)}
    for name, numbers in NUMBERS.items():
        number = numbers[list(ARCHITECTURES).index(machine)]
        newer = numbers[0] == numbers[1] >= FIRST_UNIFIED and name not in known
        assert newer or known.get(name) == number, name


@pytest.mark.parametrize("machine", ARCHITECTURES)
def test_the_filter_does_what_its_rules_say(machine):
    column, architecture = list(ARCHITECTURES).index(machine), ARCHITECTURES[machine]
    samples = [(a, b, c, c, 0, 0) for a in (0, 1, 2, 41) for b in (1, 66) for c in (0, 0o4100)]
    for guards in (Guard.NOTHING, *Guard, ~Guard.NOTHING):
        code = filter_for(guards, machine)
        rules = {NUMBERS[name][column]: rule for name, rule in rules_for(guards).items()}
        for number, arguments in itertools.product(range(480), samples):
            if number in rules or arguments == samples[0]:
                expected = evaluate(rules.get(number, bpf.ALLOW), arguments)
                assert emulate(code, architecture, number, arguments) == expected
        assert emulate(code, 0x40000003, 1, samples[0]) == bpf.KILL
