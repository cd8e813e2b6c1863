"""Each dialect compiles and runs a language as its original server does."""

import base64
import os
import subprocess

import pytest

from judgebox.service import variant
from judgebox.service.http.judge0.ids import LANGUAGES
from tests.languages.installed import need
from tests.support.packages import zipped

JAVA = "public class Main { public static void main(String[] a) throws Exception { %s } }"
RUST_OVERFLOW = 'fn main() { print!("{}", std::env::args().count() as u8 + 255); }'
RUST_2015 = 'fn main() { let async = 1; print!("{}", async); }'
RUST_2018 = 'async fn f() {} fn main() { let _ = f(); print!("1"); }'
GO_LOOP = """package main
import "fmt"
func main() { var p []*int; for i := 0; i < 2; i++ { p = append(p, &i) }; fmt.Print(*p[0]) }"""
STANDARD = """#include <stdio.h>
int main() {
#if defined ONLINE_JUDGE || defined __OPTIMIZE__
    printf("contest ");
#endif
#ifdef __STRICT_ANSI__
    printf("strict ");
#endif
#ifdef __cplusplus
    printf("%ld", __cplusplus);
#else
    printf("%ld", __STDC_VERSION__);
#endif
}"""
CSHARP_DEFINES = """class P { static void Main() {
#if ONLINE_JUDGE
System.Console.Write("contest");
#elif DEBUG
System.Console.Write("debug");
#else
System.Console.Write("plain");
#endif
} }"""
PASCAL_DEFINES = "begin {$ifdef ONLINE_JUDGE} write('contest') {$else} write('plain') {$endif} end."


def encoded(data):
    return base64.b64encode(data if isinstance(data, bytes) else data.encode()).decode()


def run_code(server, language, code, files=None):
    files = {name: encoded(data) for name, data in (files or {}).items()}
    body = {"language": language, "code": code, "files": files, "compile_timeout": 60}
    need(language)
    return server.post("/run_code", json=body).json()


@pytest.fixture
def judge0(server, tmp_path):
    def submit(number, source=None, files=None, **fields):
        need(LANGUAGES[number])
        if files:
            fields["additional_files"] = encoded(zipped(tmp_path / "z.zip", files).read_bytes())
        body = {"language_id": number, "source_code": source, **fields}
        reply = server.post("/submissions?wait=true", json=body)
        assert reply.status_code == 201, reply.text
        return reply.json()

    return submit


@pytest.mark.parametrize(
    ("language", "code"),
    [
        ("c", "#include <assert.h>\nint main() { assert(1 == 2); }"),
        ("cpp", "#include <cassert>\nint main() { assert(1 == 2); }"),
        ("csharp", "System.Diagnostics.Debug.Assert(1 == 2);"),
        ("csharp", "System.Diagnostics.Trace.Assert(1 == 2);"),
        ("java", JAVA % "assert 1 == 2;"),
        ("java", "class Solution { public static void main(String[] a) {} }"),
        ("kotlin", "fun main() { assert(1 == 2) }"),
        ("nodejs", "require('assert')(1 == 2)"),
        ("pascal", "begin assert(1 = 2) end."),
        ("python", "assert 1 == 2"),
        ("rust", "fn main() { debug_assert!(1 == 2); }"),
        ("rust", RUST_OVERFLOW),
    ],
)
def test_run_code_fails_a_run_that_fails_in_sandbox_fusion(server, language, code):
    reply = run_code(server, language, code)
    assert reply["status"] == "Failed"
    assert reply["run_result"]["return_code"], reply


@pytest.mark.parametrize(
    ("language", "code", "files", "stdout"),
    [
        ("cpp", STANDARD, {}, "strict 201703"),
        ("csharp", CSHARP_DEFINES, {}, "debug"),
        ("csharp", "Console.Write(L.N);", {"L.cs": "class L { public const int N = 1; }"}, "1"),
        ("go", GO_LOOP, {}, "0"),
        ("java", JAVA % 'System.out.print(System.getProperty("ONLINE_JUDGE"));', {}, "null"),
        (
            "java",
            JAVA % 'System.out.print(L.n + Main.class.getResourceAsStream("/r").read());',
            {"L.java": "class L { static int n = 1; }", "Unused.java": "?", "r": "A"},
            "66",
        ),
        ("pascal", PASCAL_DEFINES, {}, "plain"),
        ("python", "import sys; print(sys.get_int_max_str_digits())", {}, "4300\n"),
        ("bash", "echo *.txt", {"a.txt": "", "IGNORE_THIS_FILE.txt": ""}, "a.txt\n"),
        ("ruby", "print $:.include?(Dir.pwd)", {}, "false"),
        ("rust", RUST_2015, {}, "1"),
    ],
)
def test_run_code_prints_what_sandbox_fusion_prints(server, language, code, files, stdout):
    reply = run_code(server, language, code, files)
    assert reply["status"] == "Success", reply
    assert reply["run_result"]["stdout"] == stdout


def test_run_code_links_openssl(server):
    if not os.path.exists("/usr/include/openssl/sha.h"):
        pytest.skip("OpenSSL's headers are missing")
    code = "#include <openssl/sha.h>\nint main() { unsigned char d[32]; return *SHA256(d, 0, d); }"
    assert run_code(server, "cpp", code)["run_result"]["return_code"] == 0xE3


def test_run_code_puts_a_jar_on_the_class_path(server, tmp_path):
    need("java")
    (tmp_path / "L.java").write_text("public class L { public static int n = 7; }")
    subprocess.run(["javac", "L.java"], cwd=tmp_path, check=True)
    jar = zipped(tmp_path / "l.zip", {"L.class": (tmp_path / "L.class").read_bytes()}).read_bytes()
    reply = run_code(server, "java", JAVA % "System.out.print(L.n);", {"l.jar": jar})
    assert reply["run_result"]["stdout"] == "7"


@pytest.mark.parametrize(
    ("number", "source", "options", "stdout"),
    [
        *((number, STANDARD, None, "201112") for number in (48, 75)),
        *((number, STANDARD, None, "201710") for number in (50, 103)),
        *((number, STANDARD, None, "201402") for number in (54, 76)),
        (105, STANDARD, None, "201703"),
        (54, STANDARD, "-std=c++17", "strict 201703"),
        (54, "#include <bits/stdc++.h>\nusing namespace std; int size; main() {}", None, None),
        (50, 'main() { printf("1"); }', None, "1"),
        (51, CSHARP_DEFINES, None, "plain"),
        (51, "using System.Timers; class P { static void Main() { new Timer(); } }", None, None),
        (60, GO_LOOP, None, "2"),
        (107, GO_LOOP, None, "0"),
        (60, GO_LOOP, "-gcflags=-lang=go1.22", "0"),
        (62, JAVA % 'System.out.print("a".repeat(2)); assert false;', None, "aa"),
        (62, JAVA % "", "-source 11 -target 11", None),
        (62, JAVA % "record R() {}", "--release 17", None),
        (91, JAVA % "record R() {}", None, None),
        (67, PASCAL_DEFINES, None, "plain"),
        (78, 'fun main() { print(System.getProperty("ONLINE_JUDGE")) }', None, "null"),
        (71, "print(len(str(10**5000)))", None, "5001\n"),
        (73, RUST_2015, None, "1"),
        (73, RUST_2018, "--edition 2018", "1"),
        (73, RUST_OVERFLOW, "-C opt-level=2", "0"),
        (46, "echo ${0##*/}", None, "script.sh\n"),
        (63, "console.log(require('path').basename(__filename))", None, "script.js\n"),
        (72, "print __FILE__", None, "script.rb"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_judge0_accepts_and_prints_what_the_original_does(judge0, number, source, options, stdout):
    reply = judge0(number, source, compiler_options=options)
    assert (reply["status"]["id"], reply["stdout"]) == (3, stdout), reply


@pytest.mark.parametrize(
    ("number", "source", "status"),
    [
        (51, "System.Console.Write(1);", 6),
        (62, JAVA % "record R() {}", 6),
        (62, JAVA.replace("Main", "Solution") % "", 6),
        (62, "class Main {}", 11),
        (73, RUST_2018, 6),
        (73, RUST_OVERFLOW, 11),
        (92, "str(10**5000)", 11),
    ],
)
def test_judge0_rejects_what_the_original_does(judge0, number, source, status):
    assert judge0(number, source)["status"]["id"] == status


def test_compatibility_flags_are_only_for_a_newer_toolchain():
    flags = [variant.java(13).flags_for(x) for x in ("1.8.0_402", "13.0.1", "14", "21.0.2")]
    assert flags == [(), (), ("--release", "13"), ("--release", "13")]


def test_the_source_replaces_an_additional_file_of_its_name(judge0):
    files = {"script.py": "print('zip')", "main.py": "print('main')"}
    reply = judge0(71, "import main; print(len(open('script.py').read()) > 20)", files)
    assert reply["stdout"] == "main\nTrue\n"


def test_compiler_options_name_more_sources_and_object_files(judge0, tmp_path):
    (tmp_path / "f.c").write_text("int f(void) { return 7; }")
    subprocess.run(["gcc", "-c", "f.c"], cwd=tmp_path, check=True)
    files = {"f.o": (tmp_path / "f.o").read_bytes(), "n.c": "int n;"}
    source = '#include <stdio.h>\nint n, f(void); int main() { printf("%d", f() + n); }'
    assert judge0(50, source, files, compiler_options="f.o n.c")["stdout"] == "7"


@pytest.mark.parametrize(
    ("files", "stdout"),
    [
        ({"run": "#!/bin/false\necho $0 $# *"}, "run 0 run\n"),
        ({"run": "echo *", "compile": "echo $0 * >a"}, "a compile run\n"),
        ({"run": "cat a", "compile": "echo $0 * >a"}, "compile compile run\n"),
        ({"compile": "echo 'echo made' >run"}, "made\n"),
        ({"compile": "echo 'echo new' >run", "run": "echo old"}, "new\n"),
        ({"compile": "rm -r 'a b' d", "run": "echo *", "a b": "", "d/e": ""}, "compile run\n"),
        ({"compile": "mkdir -p a/b", "run": "echo a/*"}, "a/b\n"),
        ({"compile": "mkdir d; ln -s ../a d/l", "run": "echo 1 >a; cat d/l"}, "1\n"),
        ({"compile": "mkdir .d; echo 1 >.d/.a; echo 2 >.b", "run": "cat .d/.a .b"}, "1\n2\n"),
        ({"compile": "touch ~/a", "run": "touch ~/b; echo *"}, "compile run\n"),
        ({"compile": "echo 'echo 1' >a; chmod +x a", "run": "./a"}, "1\n"),
        ({"run": "/usr/local/python-3.8.1/bin/python3 -c 'print(1)'"}, "1\n"),
    ],
    ids=str,
)
def test_a_multi_file_programs_scripts_share_one_folder(judge0, files, stdout):
    reply = judge0(89, files=files, command_line_arguments="ignored")
    assert (reply["status"]["id"], reply["stdout"]) == (3, stdout), reply


def test_a_compile_scripts_output_keeps_its_order(judge0):
    reply = judge0(89, files={"compile": "echo 1 >&2; echo 2; echo 3 >&2; exit 1", "run": ""})
    assert (reply["status"]["id"], reply["compile_output"]) == (6, "1\n2\n3")


def test_a_compile_script_that_makes_no_run_script_gives_a_runtime_error(judge0):
    assert judge0(89, files={"compile": ":"})["message"] == "Exited with error status 127"
