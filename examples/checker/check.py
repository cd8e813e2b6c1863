"""A bounded checker: does an equation in x and y hold for all integers of the given widths?

    python check.py "x + y == (x ^ y) + 2 * (x & y)" --bits 8 64

At each width a JVM first hunts for a counterexample among random values, and Z3 then decides.
The last line is SAFE, VIOLATION or, where the budget was too small, UNKNOWN.
"""

import argparse
import ast
import operator
from pathlib import Path

import z3

from judgebox import Budget, JudgeboxError

OPERATORS = {
    ast.Add: ("+", operator.add),
    ast.Sub: ("-", operator.sub),
    ast.Mult: ("*", operator.mul),
    ast.BitAnd: ("&", operator.and_),
    ast.BitOr: ("|", operator.or_),
    ast.BitXor: ("^", operator.xor),
}


def postfix(node: ast.expr) -> list[str]:
    """Return an equation as the words of the difference between its sides."""
    match node:
        case ast.Compare(left, [ast.Eq()], [right]):
            return [*postfix(left), *postfix(right), "-"]
        case ast.BinOp(left, kind, right) if type(kind) in OPERATORS:
            return [*postfix(left), *postfix(right), OPERATORS[type(kind)][0]]
        case ast.UnaryOp(ast.Invert(), operand):
            return [*postfix(operand), "-1", "^"]
        case ast.Name("x" | "y" as name):
            return [name]
        case ast.Constant(int(number)):
            return [str(int(number))]
    raise SyntaxError(f"{ast.unparse(node)} is not made of x, y, integers and + - * & | ^ ~")


def hunt(budget: Budget, words: list[str], bits: int) -> bool:
    """Try random values in a JVM. A find counts as soon as it is printed."""
    found = []

    def on_line(line: str) -> None:
        if line.startswith("counterexample"):
            budget.record("VIOLATION")
            found.append(line)

    command = ["java", *budget.jvm_options(), Path(__file__).with_name("Hunt.java")]
    budget.run([*command, str(bits), *words], cpu_time=30, on_line=on_line)
    return bool(found)


def decide(budget: Budget, words: list[str], bits: int) -> bool:
    """Ask Z3 for values at which the sides differ."""
    context, functions, stack = z3.Context(), dict(OPERATORS.values()), []
    for word in words:
        if word in functions:
            stack[-2:] = [functions[word](*stack[-2:])]
        else:
            stack.append((z3.BitVec if word.isalpha() else z3.BitVecVal)(word, bits, context))
    solver, result = z3.Solver(ctx=context), z3.unknown
    solver.add(stack[0] != 0)
    with budget.interruptible(context.interrupt):
        result = solver.check()
    if result == z3.sat:
        budget.record("VIOLATION")
        print("counterexample", solver.model())
    elif result == z3.unknown:
        budget.incomplete(f"Z3 gave no answer at {bits} bits")
    return result == z3.sat


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("equation")
    parser.add_argument("--bits", type=int, nargs="+", default=[8])
    for limit in ("--memory", "--cpu-time", "--stats"):
        parser.add_argument(limit)
    options = parser.parse_args()
    try:
        words = postfix(ast.parse(options.equation, mode="eval").body)
        widths = list(options.bits)
        with Budget(
            memory=options.memory, cpu_time=options.cpu_time, stats=options.stats
        ) as budget:
            while widths and not budget.exhausted:
                bits = widths.pop(0)
                if hunt(budget, words, bits) or decide(budget, words, bits):
                    break
            print(budget.conclude("SAFE"))
    except (SyntaxError, JudgeboxError) as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
