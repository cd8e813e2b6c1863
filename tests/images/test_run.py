"""`judgebox image run`, on our images and on one that is written by hand."""

import json
import subprocess
import sys

import pytest

from tests.images.conftest import docker
from tests.support import ordinary
from tests.support.traces import eventually

BY_HAND = """cd /sandbox/submission && mv code main.sh && mkdir output error
sh -n main.sh 2>compilation_error.err || exit 145
for test in $(ls ../testcases); do
    timeout $((timelimit)) sh main.sh <../testcases/$test >output/$test 2>error/$test
    status=$?
    [ $status != 124 ] || exit 146
done
exit $status
"""
EVAL = 'import os\nos.execlp("sh", "sh", "-c", input())'
HOG = "head -c 300M /dev/zero | tail"


@pytest.fixture(scope="module")
def by_hand(base, tmp_path_factory):
    folder = tmp_path_factory.mktemp("by-hand")
    (folder / "run.sh").write_text(BY_HAND)
    (folder / "Dockerfile").write_text(f'FROM {base}\nCOPY run.sh /\nCMD ["sh", "/run.sh"]')
    docker("build", "-t", "by-hand", folder)
    return "by-hand"


@pytest.fixture
def image_run(cli, tmp_path):
    """Judges a source on inputs whose answer is 42, and checks that no container is left."""

    def run(image, source, inputs, *options):
        (tmp_path / "source").write_text(source)
        (tmp_path / "tests").mkdir(exist_ok=True)
        for number, text in enumerate(inputs):
            (tmp_path / f"tests/test {number}.in").write_text(text)
            (tmp_path / f"tests/test {number}.ans").write_text("42")
        done = cli("image", "run", image, "source", "tests", "--json", *options, cwd=tmp_path)
        assert not docker("ps", "-aq", "--filter", "name=judgebox-")
        assert (tmp_path / "source").read_text() == source
        judgement = json.loads(done.stdout)
        return judgement | {"verdicts": [test["verdict"] for test in judgement["tests"]]}

    return run


def test_our_image_gives_each_test_its_verdict(image_run, image_of):
    inputs = ["echo 42", "echo 41", "echo 42; exit 146", "sleep 20", "yes | head -c 2M", "echo 42"]
    options = ("--all", "-t", "0.4", "--output-limit", "1MiB")
    judgement = image_run(image_of("python"), EVAL, inputs, *options)
    assert judgement["verdicts"] == ["AC", "WA", "RE", "TLE", "OLE", "AC"]
    crashed = judgement["tests"][2]
    assert (crashed["exit_code"], crashed["cpu_time"], crashed["peak_memory"]) == (146, None, None)


def test_the_engines_oom_flag_is_attributed_to_the_right_test(image_run, image_of):
    judgement = image_run(image_of("python"), EVAL, ["kill -9 $$", HOG], "--all", "-m", "64MiB")
    assert judgement["verdicts"] == ["RE", "MLE"]


def test_the_compiler_is_not_held_to_the_programs_memory(image_run, image_of):
    source = "#include <bits/stdc++.h>\nint main() { std::cout << 42; }"
    assert image_run(image_of("cpp"), source, [""], "-m", "32MiB")["verdict"] == "AC"


def test_a_jvm_out_of_heap_is_mle(image_run, image_of):
    source = """package a.b; class Helper {} public class Hog {
        public static void main(String[] a) { System.out.println(new long[1 << 26].length); } }"""
    assert image_run(image_of("java"), source, [""], "-m", "128MiB")["verdict"] == "MLE"


def test_a_scripts_last_status_is_not_a_tests_and_what_it_does_not_give_is_null(image_run, by_hand):
    for status in (1, 145, 146):
        judgement = image_run(by_hand, "read -r c; echo 42; exit $c", ["0", str(status)])
        assert judgement["verdicts"] == ["AC", "AC"]
        assert {judgement["tests"][1][key] for key in ("exit_code", "status", "wall_time")} == {
            None
        }


def test_a_hand_written_image_has_its_limits_attributed_to_the_right_tests(image_run, by_hand):
    inputs = ["echo 42", "sleep 20", HOG]
    judgement = image_run(
        by_hand, 'read -r c; eval "$c"', inputs, "--all", "-t", "1", "-m", "64MiB"
    )
    assert judgement["verdicts"] == ["AC", "TLE", "MLE"]
    assert image_run(by_hand, "if", [""])["verdict"] == "CE"


def test_a_program_that_evades_the_scripts_time_out_is_stopped_by_ours(image_run, image_of):
    assert (
        image_run(image_of("python"), EVAL, ["kill -STOP $PPID"], "-t", "0.1")["verdict"] == "TLE"
    )


def test_a_program_that_fills_the_disk_is_stopped(image_run, by_hand):
    source = "for i in 1 2 3 4; do fallocate -l 200M /tmp/$i; done; sleep 20; echo 42"
    [test] = image_run(by_hand, source, [""], "-t", "30")["tests"]
    assert (test["verdict"], test["cause"]) == ("OLE", "disk")


def test_a_program_has_no_network_privilege_or_answer_and_few_processes(
    image_run, by_hand, tmp_path
):
    source = """ls /sys/class/net /sandbox/testcases; grep -E 'CapEff|NoNewPrivs' /proc/self/status
        touch /sandbox/testcases/new || echo read-only
        (for i in $(seq 60); do sleep 3 & done; echo all started)"""
    image_run(by_hand, source, [""], "--processes", "10", "--save-output", "saved")
    assert (tmp_path / "saved/test 0.out").read_text().split() == [
        *("/sandbox/testcases:", "000001", "/sys/class/net:", "lo"),
        *("CapEff:", "0" * 16, "NoNewPrivs:", "1", "read-only"),
    ]


def test_an_output_that_is_a_link_to_the_answer_is_not_followed(image_run, by_hand, tmp_path):
    source = f"ln -sf '{tmp_path}/tests/test 0.ans' /sandbox/submission/output/000001"
    assert image_run(by_hand, source, [""])["verdict"] == "WA"


def test_an_image_that_ignores_the_contract_is_je(image_run, base, tmp_path):
    docker("build", "-t", "idle", "-", input=f'FROM {base}\nCMD ["ls", "/none"]')
    judgement = image_run("idle", "", ["", ""], "--all")
    assert (judgement["verdict"], judgement["tests"]) == ("JE", [])
    assert "/none" in judgement["message"]


@pytest.mark.parametrize("signal", [2, 9])
def test_the_container_is_removed_when_judgebox_is_killed(by_hand, tmp_path, signal):
    (tmp_path / "1.in").touch()
    (tmp_path / "slow.sh").write_text("sleep 60")
    command = [
        sys.executable,
        "-m",
        "judgebox",
        "image",
        "run",
        by_hand,
        "slow.sh",
        ".",
        "-t",
        "60",
    ]
    with subprocess.Popen(command, cwd=tmp_path) as process:
        assert eventually(lambda: docker("ps", "-q", "--filter", "name=judgebox-"))
        process.send_signal(signal)
    assert eventually(lambda: not docker("ps", "-aq", "--filter", "name=judgebox-"))


def test_no_engine_no_permission_and_no_image_each_get_one_message(cli, base, tmp_path):
    for env, status, words in (
        ({}, 2, "pulls none"),
        ({"DOCKER_HOST": f"unix://{tmp_path}/none"}, 3, "no Docker engine is running"),
        ({"PATH": str(tmp_path)}, 3, "no docker command"),
    ):
        done = cli("run", "--image", "localhost:1/none", "true", env=env)
        assert (done.returncode, done.stderr.count("\n")) == (status, 1)
        assert words in done.stderr
    command = [*ordinary.PREFIX, "--", sys.executable, "-m", "judgebox", "image", "build", "c"]
    assert "no permission" in subprocess.run(command, capture_output=True, text=True).stderr
