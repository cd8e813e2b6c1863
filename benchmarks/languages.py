"""Each language's start-up memory, compile time and run overhead, as a Markdown table.

The program is the language's self-test, which adds two numbers. Figures are medians. The first
compile includes what is prepared once per toolchain; no compile comes from the cache.
"""

import argparse
import os
import statistics
import tempfile
import time

from judgebox import Case, JudgeboxError, Limits, Sandbox, Source
from judgebox.languages import catalog
from judgebox.languages.definition import Language
from judgebox.languages.toolchain import require

SUM = Case(input="20 22\n", answer="42\n")
LIMITS = Limits(memory="256MiB")
COLUMNS = ("Language", "Version", "Start-up memory", "First compile", "Compile", "Run, CPU", "Run")


def measure(sandbox: Sandbox, language: Language, compiles: int, runs: int) -> list[str]:
    def judge(blank_lines: int, count: int) -> tuple[float, list]:
        source = Source(language.self_test + "\n" * blank_lines, language.name)
        start = time.perf_counter()
        judgement = sandbox.judge(source, [SUM] * count, limits=LIMITS)
        if judgement.verdict != "AC":
            raise SystemExit(f"{language.title} is {judgement.verdict}: {judgement.message}")
        running = sum(test.wall_time for test in judgement.tests)
        return time.perf_counter() - start - running, judgement.tests

    version = require(language).version
    first, *later = (judge(number, 1)[0] for number in range(compiles + 1))
    tests = judge(0, runs)[1]
    return [
        language.title,
        version,
        f"{statistics.median(test.peak_memory for test in tests) / 2**20:.1f} MiB",
        f"{first:.2f} s",
        f"{statistics.median(later):.2f} s",
        f"{statistics.median(test.cpu_time for test in tests) * 1000:.1f} ms",
        f"{statistics.median(test.wall_time for test in tests) * 1000:.1f} ms",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="only check that the script works")
    quick = parser.parse_args().quick
    languages = [catalog.named("c")] if quick else catalog.languages().values()
    with tempfile.TemporaryDirectory() as cache, Sandbox() as sandbox:
        os.environ["XDG_CACHE_HOME"] = cache
        print(f"{sandbox.isolation}, {sandbox.limiter}, {len(os.sched_getaffinity(0))} cores\n")
        print(f"| {' | '.join(COLUMNS)} |\n|---|---|{'--:|' * (len(COLUMNS) - 2)}")
        for language in languages:
            try:
                cells = measure(sandbox, language, compiles=3, runs=15)
            except JudgeboxError:
                cells = [language.title, "missing", *[""] * (len(COLUMNS) - 2)]
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
