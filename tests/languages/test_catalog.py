"""Users' own definitions of languages."""

import json
import shutil
from pathlib import Path

import pytest

from judgebox import JudgeboxError
from judgebox.languages import catalog

PERL = """\
title = "Perl"
extensions = [".pl", ".py"]
install = "apt install perl"
self_test = '''
my @n = split ' ', <STDIN>;
print $n[0] + $n[1];
'''

[toolchain]
programs = ["perl"]
probe = ["{program}", "-v"]
facts.version = '\\(v([\\d.]+)\\)'
tools.perl = ["{program}"]

[compile]
command = [
    "{perl}", "-c",  # ] "
    "{entry}",
]

[run]
command = ["{perl}", "{entry}"]
"""


@pytest.fixture
def define(tmp_path, monkeypatch):
    """Writes a file to the config folder, or to `first` or `second` of JUDGEBOX_LANGUAGES."""

    def forget():
        for function in (catalog._user_files, catalog.load, catalog.languages, catalog.of_command):
            function.cache_clear()

    def write(name, text, folder="judgebox/languages"):
        (tmp_path / folder / name).write_text(text)
        forget()

    for folder in ("judgebox/languages", "first", "second"):
        (tmp_path / folder).mkdir(parents=True)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    monkeypatch.setenv("JUDGEBOX_LANGUAGES", f"{tmp_path}/first:{tmp_path}/second")
    yield write
    forget()


@pytest.mark.skipif(not shutil.which("perl"), reason="needs perl")
def test_one_file_adds_a_language(define, cli, tmp_path):
    define("perl.toml", PERL)
    (tmp_path / "a.pl").write_text(catalog.named("Perl").self_test)
    tests = Path(__file__).parents[2] / "examples/sum/tests"
    judgement = json.loads(cli("judge", tmp_path / "a.pl", tests, "--json").stdout)
    assert (judgement["language"], judgement["verdict"]) == ("perl", "AC")
    assert catalog.of_command("perl") == "perl"


def test_a_file_changes_only_the_keys_that_it_gives(define):
    before = catalog.named("python")
    define("python.toml", 'time_factor = 7\ntitle = "Mine"\nrun.env.A = "1"')
    define("python.toml", "time_factor = 8", "second")
    define("Python.TOML", "time_factor = 9", "first")
    define("._python.toml", "junk")
    after = catalog.named("py")
    assert (after.time_factor, after.title, after.compile) == (9, "Mine", before.compile)
    assert (after.run.command, after.run.env) == (before.run.command, before.run.env | {"A": "1"})


def test_an_extension_stays_with_the_built_in_language_until_it_is_given_up(define):
    define("perl.toml", PERL)
    assert (catalog.of_file("a.pl").name, catalog.of_file("a.py").name) == ("perl", "python")
    define("python.toml", 'extensions = [".py3"]')
    assert catalog.of_file("a.py").name == "perl"


def test_every_built_in_definition_passes_as_a_users(define):
    built_in = dict(catalog.languages())
    for name in built_in:
        define(f"{name}.toml", Path(catalog._FOLDER, f"{name}.toml").read_text())
    assert catalog.languages() == built_in


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('"Perl"', "Perl", "not valid TOML: Invalid value (at line 1, column 9)"),
        ('"Perl"', "1", "Expected `str`, got `int` - at `$.title`"),
        ('"-c"', '"\\u0000"', "compile.command: remove the NUL"),
        ('title = "Perl"', "", "perl.toml: Object missing required field `title`"),
        ("title", "time_factor = inf\ntitle", "at `$.time_factor`"),
        ("title", 'address_grace = "64"\ntitle', "address_grace: "),
        ("title", 'extends = "java"\ntitle', "extends: choose from gcc, jvm, python"),
        ("title", 'support.files."../a" = ""\ntitle', "support: '../a' is no file name"),
        ('".pl"', '"pl"', "extensions: 'pl' is no extension"),
        ("probe", "prob", "unknown field `prob` - at `$.toolchain`"),
        ("probe", "# probe", "required field `probe` - at `$.toolchain`"),
        ("probe", 'runs_on = "jvm"\nprobe', "toolchain.runs_on: choose from"),
        ("]+)", "]+", "toolchain.facts.version: not a regular expression"),
        ("]+)", "]+)(a)", "toolchain.facts.version: capture one group"),
        ('perl = ["{program}"]', 'perl = "a"', "got `str` - at `$.toolchain.tools["),
        ('"-c"', '"{source}"', "compile.command: the placeholder {source}"),
        ("[run]", 'memory = "lots"\n[run]', "compile.memory: "),
        ("[run]", '[run]\nsizes.a = { less = "1" }', "run.sizes.a.less: "),
        ("[run]", "[run]\nsizes.a = { les = 1 }", "unknown field `les` - at `$.run.sizes["),
        (
            "[run]",
            '[[compile.out_of_memory]]\ncause = "a"\nstderr = "("\n[run]',
            "compile.out_of_memory[0].stderr: not a regular expression",
        ),
    ],
)
def test_a_bad_file_is_refused_by_key(define, old, new, words):
    define("perl.toml", PERL.replace(old, new, 1))
    with pytest.raises(JudgeboxError, match=r"languages/perl\.toml") as caught:
        catalog.languages()
    assert words in str(caught.value)


def test_the_file_that_is_at_fault_is_named(define):
    define("c.toml", "\ntime_factor = 0")
    define("c.toml", 'title = "C"', "first")
    with pytest.raises(JudgeboxError, match=r"languages/c\.toml: .*time_factor"):
        catalog.languages()


def test_a_folder_that_is_not_there_is_refused(cli, tmp_path):
    done = cli("languages", env={"JUDGEBOX_LANGUAGES": str(tmp_path / "none")})
    assert (done.returncode, "JUDGEBOX_LANGUAGES" in done.stderr) == (2, True)
