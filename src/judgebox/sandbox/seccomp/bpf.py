"""Assembles a seccomp filter: a binary search from a system call's number to its rule.

The kernel runs a new filter over every call number to fill its cache, so a short search is what
makes loading one per run cheap.
"""

import struct
from collections.abc import Mapping
from typing import NamedTuple

ALLOW = 0x7FFF0000
KILL = 0x80000000
NOTIFY = 0x7FC00000

_LOAD, _AND, _RETURN = 0x20, 0x54, 0x06
_EQUAL, _AT_LEAST, _ANY_BIT = 0x15, 0x35, 0x45
_NUMBER, _ARCHITECTURE, _ARGUMENTS = 0, 4, 16
_X32 = 0x40000000


def error(number: int) -> int:
    """Return the action that fails a call with this errno; with 0, it succeeds and does nothing."""
    return 0x00050000 | number


class If(NamedTuple):
    """Tests the low 32 bits of an argument: for one of `values`, else for any bit of `mask`."""

    argument: int
    then: "Rule"
    otherwise: "Rule"
    values: tuple[int, ...] = ()
    mask: int = 0


Rule = int | If


def chain(first: Rule, second: Rule) -> Rule:
    """Return the rule that applies `second` to what `first` allows."""
    if isinstance(first, If):
        return first._replace(
            then=chain(first.then, second), otherwise=chain(first.otherwise, second)
        )
    return second if first == ALLOW else first


def assemble(architecture: int, rules: Mapping[int, Rule]) -> bytes:
    """Return a filter that allows what has no rule, and kills whatever uses another ABI."""
    ranges: list[tuple[int, Rule]] = []
    for start in sorted({0, *rules, *(number + 1 for number in rules)}):
        rule = rules.get(start, ALLOW)
        if not ranges or ranges[-1][1] != rule:
            ranges.append((start, rule))
    ranges.append((_X32, KILL))

    program = _Program()
    for _, rule in ranges:
        program.place(rule)
    program.search(ranges)
    native = program.add(_LOAD, _NUMBER)
    program.jump(_EQUAL, architecture, native, program.place(KILL))
    program.add(_LOAD, _ARCHITECTURE)
    return b"".join(reversed(program.code))


class _Program:
    """BPF code, built backwards since jumps only go forwards. Positions index `code`."""

    def __init__(self) -> None:
        self.code: list[bytes] = []
        self._placed: dict[Rule, int] = {}

    def add(self, operation: int, operand: int, true: int = 0, false: int = 0) -> int:
        self.code.append(struct.pack("=HBBI", operation, true, false, operand))
        return len(self.code) - 1

    def jump(self, test: int, operand: int, true: int, false: int) -> int:
        following = len(self.code) - 1
        return self.add(test, operand, following - true, following - false)

    def place(self, rule: Rule) -> int:
        if rule not in self._placed:
            self._placed[rule] = (
                self._test(rule) if isinstance(rule, If) else self.add(_RETURN, rule)
            )
        return self._placed[rule]

    def _test(self, rule: If) -> int:
        then, otherwise = self.place(rule.then), self.place(rule.otherwise)
        for value in rule.values:
            otherwise = self.jump(_EQUAL, value, then, otherwise)
        if not rule.values:
            self.jump(_ANY_BIT, rule.mask, then, otherwise)
        elif rule.mask:
            self.add(_AND, rule.mask)
        return self.add(_LOAD, _ARGUMENTS + 8 * rule.argument)

    def search(self, ranges: list[tuple[int, Rule]]) -> int:
        if len(ranges) == 1:
            return self.place(ranges[0][1])
        middle = len(ranges) // 2
        above, below = self.search(ranges[middle:]), self.search(ranges[:middle])
        return self.jump(_AT_LEAST, ranges[middle][0], above, below)
