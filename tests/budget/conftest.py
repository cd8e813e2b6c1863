"""A budget may end its process, so each tool here is a process of its own."""

import json
import os
import subprocess
import sys
import textwrap

import pytest

PRELUDE = """
import ctypes, os, signal, subprocess, sys, threading, time
from judgebox import Budget

def python(code):
    return [sys.executable, "-S", "-c", code]

def burn(seconds):
    return python(f"import time\\nwhile time.process_time() < {seconds}: pass")

def hog(megabytes, then=20):
    return python(
        f"import time\\nheld = []\\nfor _ in range({megabytes} // 2):\\n"
        f"    held.append(b'x' * 2_000_000); time.sleep(0.002)\\ntime.sleep({then})"
    )

def keep_the_gil(seconds=20):
    while seconds := ctypes.PyDLL(None).sleep(seconds):
        pass
"""


@pytest.fixture
def tool(tmp_path):
    """Runs code within `with Budget(limits) as budget`. The result also has `lines` and `stats`."""

    def run(limits, body, *, before="", after="", wrapper=(), status=0):
        body = textwrap.indent(textwrap.dedent(body), "    ")
        block = f"with Budget(stats='stats.json', {limits}) as budget:\n{body}"
        (tmp_path / "tool.py").write_text("\n".join([PRELUDE, before, block, after]))
        command = [*wrapper, sys.executable, "tool.py"]
        env = os.environ | {"PYTHONUNBUFFERED": ""}
        done = subprocess.run(
            command, cwd=tmp_path, env=env, capture_output=True, text=True, timeout=100
        )
        assert done.returncode == status, done.stderr
        done.lines = [line for line in done.stdout.splitlines() if line]
        done.stats = json.loads((tmp_path / "stats.json").read_text())["resources"]
        done.stops = [(stop["what"], stop["reason"]) for stop in done.stats["stops"]]
        return done

    return run
