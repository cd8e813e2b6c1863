"""100,000 round trips between a solution and its interactor, beside the same two on bare pipes."""

import os
import subprocess
import tempfile
from pathlib import Path

from common import begin, medians, row

import judgebox

SOLUTION = """#include <stdio.h>
int main(void) { for (int n; scanf("%d", &n) == 1 && n; fflush(stdout)) printf("%d\\n", 2 * n); }
"""
INTERACTOR = """#include <stdio.h>
int main(int count, char **words) {
    int n, reply;
    if (count < 2 || fscanf(fopen(words[1], "r"), "%d", &n) != 1) return 1;
    for (; printf("%d\\n", n), fflush(stdout), n; n--)
        if (scanf("%d", &reply) != 1 || reply != 2 * n) return 43;
    return 42;
}
"""


def bare(folder: Path) -> None:
    down, up = os.pipe(), os.pipe()
    solution = subprocess.Popen([folder / "a"], stdin=down[0], stdout=up[1])
    command = [folder / "v", folder / "data/secret/1.in"]
    assert subprocess.run(command, stdin=up[0], stdout=down[1]).returncode == 42
    solution.wait()
    for fd in (*down, *up):
        os.close(fd)


def judged(folder: Path) -> None:
    assert (
        judgebox.judge(folder / "a.c", folder, limits=judgebox.Limits(cpu_time=20)).verdict == "AC"
    )


if __name__ == "__main__":
    quick = begin(__doc__)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        files = {"problem.yaml": "validation: custom interactive", "a.c": SOLUTION}
        files |= {
            "output_validators/v.c": INTERACTOR,
            "data/secret/1.in": "100" + "000" * (not quick),
        }
        for path, text in files.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_text(text)
        for source in (folder / "a.c", folder / "output_validators/v.c"):
            subprocess.run(["cc", "-O2", source, "-o", folder / source.stem], check=True)
        actions = {"bare": lambda: bare(folder), "judged": lambda: judged(folder)}
        times = medians(actions, 1 if quick else 9, 1)
    ratio = times["judged"] / times["bare"]
    row("on bare pipes", f"{times['bare']:.2f} s")
    row("the whole judgement", f"{times['judged']:.2f} s", ratio, "at most 1.2x", ratio <= 1.2)
