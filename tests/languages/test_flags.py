"""The option compile_flag, and sanitized builds."""

import pytest

from judgebox import Case, Sandbox, Source
from judgebox.errors import InputError

CASES = [Case(answer="42")]
C = '#include <stdio.h>\n#include <stdlib.h>\nint main(int n, char **v) { %s; puts("42"); }'
JAVA = "class A { public static void main(String[] a) { System.out.println(%s); } }"
RUST = 'fn main() { let async = 42; println!("{}", async) }'
RUST_DEBUG = 'fn main() { if cfg!(debug_assertions) { println!("42") } }'
GO = 'package main\nimport "fmt"\nvar n = "0"\nfunc main() { fmt.Println(n) }'
NEED_THEIR_FLAGS = [
    ("c", C % "\n#ifdef __OPTIMIZE__\nreturn 1;\n#endif\n", ["-O0"]),
    ("c", C % "if (__STDC_VERSION__ != 199901) return 1", ["-std=c99"]),
    (
        "cpp",
        "#include <bits/stdc++.h>\nusing namespace std; int size = 42; int main() {cout << size;}",
        ["-std=gnu++14"],
    ),
    (
        "cpp",
        "#include <bits/stdc++.h>\nint main() { assert(false); std::cout << 42; }",
        ["-DNDEBUG"],
    ),
    ("rust", RUST, ["--edition", "2015"]),
    ("rust", RUST, ["--edition=2015"]),
    ("rust", RUST_DEBUG, ["-C", "opt-level=0"]),
    ("rust", RUST_DEBUG, ["-O", "-Cdebug-assertions", "--crate-name", "a"]),
    ("java", "class yield {}\n" + JAVA % 42, ["--release", "11"]),
    ("java", (JAVA % "'д' - 1034").encode("cp1251"), ["-encoding", "windows-1251"]),
    ("go", GO, ["-ldflags", "-X main.n=42"]),
    ("pascal", "function f: integer; begin result := 42 end; begin write(f) end.", ["-Mdelphi"]),
    ("csharp", "#if A\nConsole.Write(42);\n#endif\nConsole.Write(' ');", ["-define:A"]),
]


@pytest.mark.parametrize(
    ("language", "text", "flags"),
    NEED_THEIR_FLAGS,
    ids=[f"{language} {flags[0]}" for language, _, flags in NEED_THEIR_FLAGS],
)
def test_a_flag_replaces_ours_and_leaves_other_compiles_alone(sandbox, language, text, flags):
    judgement = sandbox.judge(Source(text, language), CASES, compile_flag=flags)
    assert judgement.verdict == "AC", judgement
    assert sandbox.judge(Source(text, language), CASES).verdict != "AC"


def test_a_language_without_a_compiler_refuses_flags(sandbox):
    with pytest.raises(InputError, match=r"Python has no compiler.*--compile-flag"):
        sandbox.judge(Source("print(42)", "python"), CASES, compile_flag=["-O"])


@pytest.mark.parametrize("flags", ["-O0", [""], ["-D\0"], [1], ["-g"] * 5000])
def test_bad_flags_are_refused(sandbox, flags):
    with pytest.raises(InputError, match="compile_flag"):
        sandbox.judge(Source(C % "", "c"), CASES, compile_flag=flags)


def test_a_flag_is_never_a_placeholder_or_shell_text(sandbox):
    text = "#include <stdio.h>\nint main() { puts(A); }"
    cases, flags = [Case(answer="{gcc}$HOME")], ['-DA="{gcc}$HOME"']
    assert sandbox.judge(Source(text, "c"), cases, compile_flag=flags).verdict == "AC"


def test_a_flag_reaches_no_file_of_the_host(sandbox, tmp_path):
    (tmp_path / "private.h").write_text("")
    for flags in (["-include", f"{tmp_path}/private.h"], ["-o", f"{tmp_path}/written"]):
        assert sandbox.judge(Source(C % "", "c"), CASES, compile_flag=flags).verdict == "CE"
    assert not (tmp_path / "written").exists()


SANITIZE = ["-fsanitize=address,undefined"]


def test_a_sanitized_build_runs_even_with_a_capped_address_space(sandbox):
    source = Source(C % "void *volatile p = malloc(9); free(p)", "c")
    with Sandbox(limiter="poll", cap_address_space=True) as capped:
        for each in (sandbox, capped):
            judgement = each.judge(source, CASES, compile_flag=SANITIZE)
            assert judgement.verdict == "AC", judgement


@pytest.mark.parametrize(
    ("flag", "code", "words"),
    [
        ("address", "volatile char *p = malloc(4); p[n + 3] = 1", "heap-buffer-overflow"),
        ("address", "for (void *volatile p; n++ < 9; p = 0) p = malloc(9)", "memory leaks"),
        ("undefined", "volatile int x = 2147483647; x += n", "signed integer overflow"),
    ],
)
def test_a_sanitizers_finding_is_re_with_its_report(sandbox, flag, code, words):
    judgement = sandbox.judge(Source(C % code, "c"), CASES, compile_flag=[f"-fsanitize={flag}"])
    assert judgement.verdict == "RE"
    assert words in judgement.message.splitlines()[1]
    assert "main.c:3" in judgement.message
