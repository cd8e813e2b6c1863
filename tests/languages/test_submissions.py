"""Submissions as people hand them in."""

import re
import shutil
import subprocess

import pytest

from judgebox import Case, Source
from judgebox.errors import InputError
from judgebox.languages import catalog, layout, submission
from tests.languages.installed import need

CASES = [Case(answer="42")]
PRINT = "public static void main(String[] args) { System.out.println(%s); }"
C_MAIN = '#include <stdio.h>\n#include "lib/n.h"\nint main(void) { printf("%d", n()); }'
ONE_FILE = {
    ".py": "# café\nprint(42)\n",
    ".c": '// café\n#include <stdio.h>\nint main() { puts("42"); }\n',
    ".java": f"// café\npublic class Answer {{ {PRINT % 42} }}\n",
}
PROJECTS = {
    "python": {
        "main.py": "from lib.n import n\nprint(n + int(open('data.txt').read()))",
        "lib/n.py": "n = 40",
        "data.txt": "2",
    },
    "c": {"a.c": C_MAIN, "lib/n.h": "int n(void);", "lib/n.c": "int n(void) { return 42; }"},
    "java": {
        "src/app/Run.java": f"package app; public class Run {{ {PRINT % 'lib.N.n'} }}",
        "src/lib/N.java": "package lib; public class N { public static int n = 42; }",
    },
    "kotlin": {
        "src/my app-1.kt": "object A { @JvmStatic fun main(a: Array<String>) = lib.n() }",
        "src/n.kt": "package lib\nfun n() = println(42)",
    },
    "csharp": {
        "Program.cs": "using System;\nclass P { static void Main() => Console.Write(Lib.N.V); }",
        "Lib/N.cs": "namespace Lib;\nstatic class N { public static int V = 42; }",
        "obj/Debug/Info.cs": '[assembly: System.Reflection.AssemblyTitle("a")]',
        "obj/Release/Info.cs": '[assembly: System.Reflection.AssemblyTitle("a")]',
    },
    "go": {
        "go.mod": "module example.org/app\n",
        "cmd/app/run.go": 'package main\nimport "fmt"\nfunc main() { fmt.Println(n()) }',
        "cmd/app/n.go": 'package main\nimport "example.org/app/lib"\nfunc n() int { return lib.N }',
        "lib/n.go": "package lib\nconst N = 42",
    },
    "rust": {
        "src/my app.rs": 'mod n;\nfn main() { println!("{}", n::N); }',
        "src/n.rs": "pub const N: i32 = 42;",
    },
    "javascript": {
        "index.mjs": 'import n from "./n.cjs";\nconsole.log(n);',
        "n.cjs": "module.exports = 42;",
    },
    "ruby": {"main.rb": "require_relative 'lib/n'\nputs N", "lib/n.rb": "N = 42"},
    "pascal": {
        "task.dpr": "{ unit } uses n, math, sysutils; begin writeln(inttostr(max(v, 1))) end.",
        "lib/n.pas": "{ n }\nunit n; interface const v = 42; implementation end.",
    },
    "bash": {"main.sh": ". lib/n.sh\necho $n", "lib/n.sh": "n=42"},
    "python2": {
        "main.py": "#!/usr/bin/env python2\nfrom n import n\nprint n",
        "n.py": "n = 42 # é",
    },
}


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


@pytest.fixture
def verdict(sandbox):
    def judge(source, **options):
        judgement = sandbox.judge(source, CASES, **options)
        print(judgement)
        return judgement.verdict

    return judge


@pytest.mark.parametrize("extension", ONE_FILE)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_source_saved_on_windows(verdict, tmp_path, extension, encoding):
    path = tmp_path / f'-it\'s my "café" (1){extension}'
    path.write_text(ONE_FILE[extension], encoding, newline="\r\n")
    assert verdict(path) == "AC"


PRINTS_LENGTH = {
    "python": '"""BAD"""\ndef f():\n  """BAD"""\n# it\'s BAD\nprint(39 + len("#å/"))',
    "python2": '# BAD\nprint 39 + len(u"#å/")',
    "ruby": '# BAD\nputs 39 + "#å/".size',
    "javascript": "/* BAD */ console.log(39 + `//å`.length) // BAD",
    "java": "// BAD\nclass A { " + PRINT % '39 + "//å".length()' + " }",
    "kotlin": '// BAD\nfun main() = println(39 + "//å".length)',
    "csharp": '// BAD\nConsole.Write(39 + @"//å".Length);',
    "go": "package main // BAD\nimport `fmt`\nfunc main() { fmt.Print(38 + len(`//å`)) }",
    "rust": '// BAD\nfn main() { let _: &\'static str; print!("{}", 38 + "//å".len()) }',
}


@pytest.mark.parametrize("language", PRINTS_LENGTH)
def test_invalid_bytes_in_comments_change_nothing_else(verdict, language):
    text = PRINTS_LENGTH[language].encode().replace(b"BAD", b"caf\xe9 \xcf\xf0")
    assert verdict(Source(text, language)) == "AC"


@pytest.mark.parametrize("language", sorted(PRINTS_LENGTH.keys() - {"ruby"}))
@pytest.mark.parametrize("encoding", ["cp1251", "gbk"])
def test_a_literal_that_is_not_utf8_is_ce_by_name(sandbox, language, encoding):
    text = PRINTS_LENGTH[language].replace("å", "да").encode(encoding)
    judgement = sandbox.judge(Source(text, language), CASES)
    assert judgement.verdict == "CE"
    assert re.match(r"main\.\w+, line \d: the byte .x.. is not UTF-8", judgement.message)


def test_a_python_source_may_declare_its_encoding(verdict):
    text = "# coding: cp1251\nprint(ord('д') - 1034)".encode("cp1251")
    assert verdict(Source(text, "python")) == "AC"


@pytest.mark.parametrize("name", ["-o x", "@args", "é 'q' $(x) {entry}"])
@pytest.mark.parametrize("extension", [".py", ".c"])
def test_odd_names_in_a_folder(verdict, tmp_path, name, extension):
    assert verdict(write(tmp_path, {f"{name}/{name}{extension}": ONE_FILE[extension]})) == "AC"


@pytest.mark.parametrize(
    "text",
    [
        f"\ufeffpackage a.b;\n/* public class No */ public final class Größe {{ {PRINT % 42} }}",
        f"class Helper {{ public static class Inner {{}} }}\nclass lower {{ {PRINT % 42} }}",
        f"public class Empty {{ static final long L = 1L << 40; }}\nclass Go {{ {PRINT % 42} }}",
        f"class Try {{ {PRINT % 0} }}\npublic class Real {{ {PRINT % 42} }}",
    ],
    ids=["package", "not-public", "main-elsewhere", "two-mains"],
)
def test_java_with_any_class_name(verdict, tmp_path, text):
    assert verdict(write(tmp_path, {"other-name.java": text}) / "other-name.java") == "AC"


def test_java_without_main_is_ce(sandbox):
    judgement = sandbox.judge(Source("class A {}", "java"), CASES)
    assert (judgement.verdict, judgement.message) == ("CE", "no class has a main method")


def test_a_python_file_may_share_a_standard_modules_name(verdict, tmp_path):
    write(tmp_path, {"queue.py": "from queue import Queue\nprint(42)"})
    assert verdict(tmp_path / "queue.py") == "AC"


@pytest.mark.parametrize("language", PROJECTS)
def test_a_folder_and_its_zip(verdict, tmp_path, language):
    junk = {"__MACOSX/._main.py": "\0", ".DS_Store": "\0", "README.md": "Hello"}
    folder = write(tmp_path / "project", PROJECTS[language] | junk)
    assert verdict(folder) == "AC"
    assert verdict(shutil.make_archive(tmp_path / "upload", "zip", tmp_path, "project")) == "AC"


@pytest.mark.parametrize(
    ("name", "text", "entries"),
    [
        ("%s.py", "print(%s)", ["B42.py", "B42"]),
        ("%s.c", '#include <stdio.h>\nint main() { puts("%s"); }', ["B42.c", "./B42.c"]),
        ("%s.java", f"class NAME {{ {PRINT} }}", ["B42", "B42.java"]),
    ],
    ids=["python", "c", "java"],
)
def test_entry_chooses_among_several(verdict, tmp_path, name, text, entries):
    write(tmp_path, {name % f"B{n}": (text % n).replace("NAME", f"B{n}") for n in (41, 42)})
    with pytest.raises(InputError, match=r"B41.*B42.*--entry"):
        verdict(tmp_path)
    with pytest.raises(InputError, match=r"'Nope'.*--entry.*B41"):
        verdict(tmp_path, entry="Nope")
    assert [verdict(tmp_path, entry=entry) for entry in entries] == ["AC", "AC"]


def test_the_python_file_with_a_main_guard_is_the_entry(verdict, tmp_path):
    files = {"a.py": "n = 42", "b.py": "import a\nif __name__ == '__main__': print(a.n)"}
    assert verdict(write(tmp_path, files)) == "AC"


def test_include_adds_a_grader(verdict, tmp_path):
    write(tmp_path, {"starter/grader.c": C_MAIN, "starter/lib/n.h": "int n(void);"})
    assert (
        verdict(Source("int n(void) { return 42; }", "c"), include=[tmp_path / "starter"]) == "AC"
    )


N = "int n(void) { return 42; }"
USES_N = '#include <stdio.h>\nint n(void);\nint main(void) { printf("%d", n()); }'


@pytest.mark.parametrize(
    ("own", "starter"),
    [
        ({"a.c": f'#include "lib/n.c"\n{USES_N}', "lib/n.c": N}, {}),
        ({"a.c": f'#include "lib/n.h"\n{USES_N}', "lib/n.h": '#include "n.c"', "lib/n.c": N}, {}),
        ({"a.c": f'/*\n#include "n.c"\n*/ // #include "n.c"\n{USES_N}', "n.c": N}, {}),
        ({"n.c": N}, {"grader.c": f'#include "n.c"\n{USES_N}'}),
        ({"n.c": f'#ifdef LOCAL\n#include "grader.c"\n#endif\n{N}'}, {"grader.c": USES_N}),
    ],
    ids=["by-a-source", "by-a-header", "in-comments", "by-the-grader", "grader-if-local"],
)
def test_a_source_that_is_included_is_defined_once(verdict, tmp_path, own, starter):
    include = [write(tmp_path / "starter", starter)] if starter else []
    assert verdict(write(tmp_path / "own", own), include=include) == "AC"


@pytest.mark.parametrize(
    ("source", "name", "text"),
    [
        (Source(N, "c"), "main.c", USES_N),
        (Source("n = 42", "python"), "main.py", "from solution import n\nprint(n)"),
        (Source("print(42)", "python"), "lib.py", "if __name__ == '__main__': print(0)"),
    ],
    ids=["c", "python", "python-library"],
)
def test_an_included_main_drives_the_submission(verdict, tmp_path, source, name, text):
    assert verdict(source, include=[write(tmp_path, {name: text}) / name]) == "AC"


def test_an_included_file_replaces_the_submissions_own(verdict, tmp_path):
    write(tmp_path, {"mine/run.py": "print(0)", "mine/n.py": "n = 42"})
    write(tmp_path, {"run.py": "from n import n\nprint(n)"})
    assert verdict(tmp_path / "mine", include=[tmp_path / "run.py"], entry="run.py") == "AC"


def test_include_adds_a_jar(verdict, tmp_path):
    need("java")
    write(tmp_path, {"N.java": PROJECTS["java"]["src/lib/N.java"]})
    subprocess.run(["javac", "-d", "classes", "N.java"], cwd=tmp_path, check=True)
    jar = tmp_path / "my lib:1.jar"
    shutil.move(shutil.make_archive(tmp_path / "lib", "zip", tmp_path / "classes"), jar)
    assert verdict(Source(PROJECTS["java"]["src/app/Run.java"], "java"), include=[jar]) == "AC"


def test_language_overrides_the_extension(verdict, tmp_path):
    path = write(tmp_path, {"answer.txt": ONE_FILE[".c"]}) / "answer.txt"
    with pytest.raises(InputError, match=r"answer\.txt.*--language"):
        verdict(path)
    assert verdict(path, language="C") == "AC"
    with pytest.raises(InputError, match=r"no language 'cobol'.*python"):
        verdict(path, language="cobol")


@pytest.mark.parametrize(
    ("files", "language"),
    [
        ({"a.py": "print 1"}, "python"),
        ({"a.py2": ""}, "python2"),
        ({"a.py": "#!/usr/bin/python2.7\r\n"}, "python2"),
        ({"a.py": "#!/bin/sh\n"}, "python"),
        ({"a": "#!/usr/bin/env bash\n"}, "bash"),
        ({"a": "#!/usr/bin/env python3\n"}, "python"),
        ({"a.py2": "", "b.py": ""}, "python2"),
        ({"a.py": "#!/usr/bin/python3\n", "b.py": "#!/usr/bin/python2\n"}, "python"),
        ({"a.c": "", "build.sh": "#!/bin/sh\n"}, "c"),
    ],
)
def test_what_tells_the_language(tmp_path, files, language):
    path = write(tmp_path, files) / (next(iter(files)) if len(files) == 1 else "")
    assert submission.load_submission(path).language.name == language


@pytest.mark.parametrize(
    ("language", "text"),
    [("go", "package lib\n"), ("pascal", "unit main; interface implementation end.")],
)
def test_a_library_alone_is_ce(verdict, language, text):
    assert verdict(Source(text, language)) == "CE"


def test_a_folder_in_two_languages_needs_a_choice(verdict, tmp_path):
    write(tmp_path, {"a.c": ONE_FILE[".c"], "gen.py": "print(0)"})
    with pytest.raises(InputError, match=r"c and python.*--language"):
        verdict(tmp_path)
    assert verdict(tmp_path, language="c") == verdict(tmp_path, entry="a.c") == "AC"


def test_a_link_out_of_a_submission_is_refused(verdict, tmp_path):
    write(tmp_path, {"mine/main.py": "print(open('n').read())", "secret": "42"})
    (tmp_path / "mine/n").symlink_to(tmp_path / "secret")
    with pytest.raises(InputError, match="mine/n"):
        verdict(tmp_path / "mine")


@pytest.mark.parametrize(
    ("module", "limit"),
    [(submission, "MAX_FILES"), (submission, "MAX_SIZE"), (layout, "MAX_SOURCE_SIZE")],
)
def test_a_submission_has_size_limits(verdict, tmp_path, monkeypatch, module, limit):
    monkeypatch.setattr(module, limit, 2)
    with pytest.raises(InputError, match="above the maximum"):
        verdict(write(tmp_path, PROJECTS["python"]))


def test_code_in_place_of_a_path_gets_a_hint(verdict):
    with pytest.raises(InputError, match=r"Source\(text"):
        verdict("n = 42\nprint(n)")


@pytest.mark.parametrize(
    "files",
    [
        {"main.py": "import index\nprint(42)", "index.py": ""},
        {"solve.py": "import index\nif __name__ == '__main__': print(42)", "index.py": ""},
        {"solve.js": "if (require.main === module) console.log(42)", "lib/index.js": ""},
        {"main.js": "console.log(42)", "index.js": ""},
    ],
    ids=lambda files: next(iter(files)),
)
def test_a_helper_called_index_is_not_the_entry(sandbox, tmp_path, files):
    assert sandbox.judge(write(tmp_path, files), CASES).verdict == "AC"


@pytest.mark.parametrize("language", ["python", "javascript", "ruby", "bash", "rust"])
def test_a_broken_file_that_nothing_imports_is_not_in_the_way(verdict, tmp_path, language):
    write(tmp_path, PROJECTS[language])
    extension = catalog.named(language).extensions[0]
    (tmp_path / f"scratch{extension}").write_bytes(b") unfinished( 'caf\xe9'\n")
    assert verdict(tmp_path) == "AC"


@pytest.mark.parametrize(
    "files",
    [
        {"main.py": "import os, a", "a.py": "from lib import (\n  b,\n)", "lib/b.py": ")("},
        {"main.py": "import lib", "lib/__init__.py": "from .b import c", "lib/b.py": ")("},
        {"main.rb": "require_relative 'lib/b'", "lib/b.rb": ")("},
    ],
)
def test_a_broken_file_that_is_imported_is_ce(verdict, tmp_path, files):
    assert verdict(write(tmp_path, files)) == "CE"


def test_an_imported_file_in_another_encoding_is_ce(verdict, tmp_path):
    write(tmp_path, {"main.js": 'console.log(require("./n"))'})
    (tmp_path / "n.js").write_bytes('module.exports = "да"'.encode("cp1251"))
    assert verdict(tmp_path) == "CE"


MAINS = {
    "java/App.java": "public class App { public static void main(String[] a) throws Exception {"
    ' System.out.print(App.class.getResourceAsStream("/conf/n.txt").read()); } }',
    "kotlin/App.kt": 'fun main() = print({}.javaClass.getResource("/conf/n.txt")!!.readBytes()[0])',
}


@pytest.mark.parametrize("module", ["", "app/"])
@pytest.mark.parametrize("main", MAINS)
def test_a_maven_or_gradle_project(verdict, tmp_path, main, module):
    files = {
        f"{module}src/main/{main}": MAINS[main],
        f"{module}src/main/resources/conf/n.txt": chr(42),
        f"{module}src/main/resources/static/page.js": "",
        f"{module}src/test/java/AppTest.java": "import org.junit.Test;",
        f"{module}target/generated-sources/App.java": "class App {}",
        f"{module}build/reports/report.js": "",
        ".mvn/wrapper/Downloader.java": f"class Downloader {{ {PRINT % 0} }}",
        "buildSrc/src/main/kotlin/Plugin.kt": "import org.gradle.api.Plugin",
    }
    assert verdict(write(tmp_path, files)) == "AC"


def test_folders_called_test_and_build_are_kept_outside_a_project(verdict, tmp_path):
    files = {
        "src/test/A.java": f"package test; class A {{ {PRINT % 'build.N.n'} }}",
        "build/N.java": "package build; public class N { public static int n = 42; }",
    }
    assert verdict(write(tmp_path, files)) == "AC"
