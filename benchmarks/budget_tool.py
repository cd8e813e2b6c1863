"""The tool that budget.py runs: `budget_tool.py HOW MEMORY CPU_TIME LOAD [FIGURE...]`.

HOW is `bare` (no budget), `step` (the load is a child) or `query` (it is in the process).
"""

import contextlib
import ctypes
import mmap
import sys
import time

_CHUNK = 16 << 20
_POPULATE = 23


def grow(size: float, rate: float, stay: float = 0) -> None:
    """Take memory at `rate` bytes a second, in huge pages if that needs them, keeping the GIL."""
    area = mmap.mmap(-1, int(size) // _CHUNK * _CHUNK + _CHUNK, mmap.MAP_PRIVATE)
    area.madvise(mmap.MADV_HUGEPAGE if rate > 1e9 else mmap.MADV_NOHUGEPAGE)
    start = time.monotonic()
    for at in range(0, len(area), _CHUNK):
        area.madvise(_POPULATE, at, _CHUNK)
        while time.monotonic() - start < at / rate:
            pass
    print(f"rate {len(area) / (time.monotonic() - start):.0f}")
    time.sleep(stay)


def burn(seconds: float) -> None:
    while time.process_time() < seconds:
        pass


def hang(seconds: float) -> None:
    ctypes.PyDLL(None).sleep(int(seconds))


def solve(load: str, size: int, guard) -> bool:
    """Return whether Z3 refutes one more pigeon than holes, or a product's identity."""
    import z3

    solver = z3.Solver()
    if load == "pigeons":
        sits = [[z3.Bool(f"{p} in {h}") for h in range(size)] for p in range(size + 1)]
        solver.add(*map(z3.Or, sits))
        solver.add(
            *(
                z3.Not(z3.And(a[h], b[h]))
                for i, a in enumerate(sits)
                for b in sits[:i]
                for h in range(size)
            )
        )
    else:
        x, y = z3.BitVecs("x y", size)
        solver.add(x * y != (x & y) * (x | y) + (x & ~y) * (~x & y))
    with guard(solver.ctx.interrupt):
        return solver.check() == z3.unsat
    return False


def work(load: str, figures: list[str], guard=lambda _: contextlib.nullcontext()) -> bool:
    if load in ("pigeons", "product"):
        return solve(load, int(figures[0]), guard)
    with guard(lambda: None):
        {"grow": grow, "burn": burn, "hang": hang}[load](*map(float, figures))
    return True


def main(how: str, memory: str, cpu_time: str, load: str, *figures: str) -> None:
    if how == "bare":
        print("SAFE" if work(load, list(figures)) else "UNKNOWN")
        return
    from judgebox import Budget

    with Budget(memory=int(memory), cpu_time=float(cpu_time)) as budget:
        if how == "step":
            done = budget.run([sys.executable, __file__, "bare", *sys.argv[2:]]).status == "ok"
        else:
            done = work(load, list(figures), budget.interruptible)
        if not done:
            budget.incomplete("the load failed")
        print(budget.conclude("SAFE"))


main(*sys.argv[1:])
