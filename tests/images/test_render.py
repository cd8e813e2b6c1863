"""The files of a language's image, and the contract under plain `docker run`."""

import json
import os
import shutil
import subprocess

import pytest

from judgebox.languages import catalog
from judgebox.languages.toolchain import require
from tests.images.conftest import docker
from tests.languages.installed import pytest_runtest_call  # noqa: F401

BY_INPUT = """
#include <stdio.h>
int main(void) {
    int code;
    if (scanf("%d", &code) != 1) for (;;);
    printf("out %d\\n", code);
    fprintf(stderr, "err\\n");
    return code;
}
"""


@pytest.fixture
def plainly(image_of, tmp_path):
    """Runs an image as its README says, and returns the submission's folder."""

    def run(language, code, inputs, status=0, timelimit=5):
        for name, text in {
            "s/code": code,
            **{f"t/{n}": text for n, text in inputs.items()},
        }.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(text)
        mounts = [f"-v{tmp_path}/s:/sandbox/submission", f"-v{tmp_path}/t:/sandbox/testcases:ro"]
        options = ["--rm", "--pull=never", "--network=none", f"-etimelimit={timelimit}", *mounts]
        docker("run", *options, image_of(language), status=status)
        return tmp_path / "s"

    return run


@pytest.mark.parametrize("language", ["c", "cpp", "java", "python"])
def test_an_image_compiles_and_runs(plainly, language):
    folder = plainly(language, catalog.named(language).self_test, {"1": "20 22\n"})
    assert (folder / "output/1").read_text() == "42\n"


def test_names_with_spaces_work_and_a_programs_status_is_not_the_scripts(plainly):
    inputs = {"a b": "145", "-n *": "146", ".dot": "137", "z": "124"}
    folder = plainly("c", BY_INPUT, inputs)
    for name, code in inputs.items():
        assert (folder / "output" / name).read_text() == f"out {code}\n"
        assert (folder / "error" / name).read_text() == "err\n"
        status = json.loads((folder / "status" / name).read_text())
        assert (status["exit_code"], status["timed_out"]) == (int(code), False)


@pytest.mark.parametrize("language", ["c", "java", "python"])
def test_a_failed_compile_exits_145(plainly, language):
    folder = plainly(language, "not a program (", {"1": ""}, status=145)
    assert "rror" in (folder / "compilation_error.err").read_text()


def test_a_time_out_exits_146_after_the_languages_factor(plainly):
    code = "import signal, time\nsignal.signal(signal.SIGTERM, signal.SIG_IGN)\ntime.sleep(20)"
    folder = plainly("python", code, {"1": ""}, status=146, timelimit=0.2)
    assert 0.99 <= json.loads((folder / "status/1").read_text())["time"] < 15


@pytest.mark.parametrize("language", catalog.languages())
def test_every_language_renders_a_script_that_passes_shellcheck_and_works(cli, tmp_path, language):
    """With no image to be had for most, the script runs here, in folders of the test's own."""
    if not shutil.which("shellcheck"):
        pytest.skip("shellcheck is missing")
    assert cli("image", "render", language, tmp_path).returncode == 0
    assert f"cpjudge/{language}" in (tmp_path / "README.md").read_text()
    script = tmp_path / "docker-entrypoint.sh"
    subprocess.run(["shellcheck", script], check=True)
    script.write_text(script.read_text().replace("/sandbox/", f"{tmp_path}/"))
    for name, text in (
        ("submission/code", catalog.named(language).self_test),
        ("testcases/1", "1 2"),
    ):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text(text)
    toolchain = require(catalog.named(language))
    path = [*map(os.path.dirname, toolchain.tools.values()), os.environ["PATH"]]
    env = {"PATH": ":".join(path), "TMPDIR": str(tmp_path), "timelimit": "20"}
    done = subprocess.run(["sh", script], env=env, capture_output=True, text=True)
    assert done.returncode == 0, (tmp_path / "submission/compilation_error.err").read_text()
    assert (tmp_path / "submission/output/1").read_text().strip() == "3"


def test_a_file_that_was_edited_is_not_replaced(cli, tmp_path):
    (tmp_path / "README.md").write_text("mine")
    done = cli("image", "render", "c", tmp_path)
    assert (done.returncode, (tmp_path / "README.md").read_text()) == (2, "mine")


def test_a_missing_base_is_not_pulled(cli, base):
    done = cli("image", "build", "c", "--base", "localhost:1/none")
    assert done.returncode == 2
    assert "pulls none" in done.stderr
