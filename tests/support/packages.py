"""Small packages for a problem whose answer is twice its input. Bash starts fastest."""

import zipfile

from judgebox import Source

RIGHT = "read n; echo $((2 * n))"
WRONG = "echo 0"
SLOW = "while :; do :; done"
NEW = "problem_format_version: 2025-09\n"


def bash(script):
    return Source(script, "bash")


def right_below(bound):
    return f"read n; echo $((n < {bound} ? 2 * n : 0))"


def data(**folders):
    """`secret_a=[1, 2]` gives the tests `secret/a/1` and `secret/a/2`."""
    return {
        f"data/{folder.replace('_', '/')}/{number}.{extension}": f"{number * factor}\n"
        for folder, numbers in folders.items()
        for number in numbers
        for extension, factor in (("in", 1), ("ans", 2))
    }


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder


def zipped(path, files):
    with zipfile.ZipFile(path, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return path


def polygon(tests="<test/><test/>", *, judging="", groups="", assets="", resources=""):
    """The checker follows testlib's conventions."""
    files = {
        f"tests/{number:02}{suffix}": f"{number * factor}\r\n"
        for number in range(1, tests.count("<test") + 1)
        for suffix, factor in (("", 1), (".a", 2))
    }
    files["files/check.sh"] = 'cmp -s "$2" "$3" || { echo "wrong answer" >&2; exit 1; }'
    files["problem.xml"] = f"""<?xml version="1.0" encoding="utf-8"?>
        <problem short-name="twice"><judging {judging}><testset name="tests">
        <time-limit>1500</time-limit><memory-limit>67108864</memory-limit>
        <input-path-pattern>tests/%02d</input-path-pattern>
        <answer-path-pattern>tests/%02d.a</answer-path-pattern>
        <tests>{tests}</tests><groups>{groups}</groups></testset></judging>
        <files><resources>{resources}</resources></files>
        <assets><checker><source path="files/check.sh"/></checker>{assets}</assets></problem>"""
    return files
