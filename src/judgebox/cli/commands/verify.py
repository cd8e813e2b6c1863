"""Judge a package's submissions, and compare their verdicts with those expected."""

import json
from contextlib import closing
from optparse import Values
from pathlib import Path

from judgebox.cli.options import add_html_option, add_jobs_option, add_json_option
from judgebox.cli.options.judging import add_judging_options, read_judging_options
from judgebox.cli.options.sandbox import add_sandbox_options, open_builder
from judgebox.cli.output.files import check_writable, write_html
from judgebox.cli.output.progress import progress_bar
from judgebox.cli.parser import Parser
from judgebox.errors import InputError


def add_arguments(parser: Parser) -> None:
    parser.add_positional("PACKAGE...", "A problem package, or a folder of them.")
    add = parser.add_option
    add("--only", action="append", metavar="GLOB", help="Which submissions, as in 'accepted/*'.")
    add_jobs_option(parser)
    add_html_option(parser)
    add_json_option(parser)
    add_judging_options(parser)
    add_sandbox_options(parser)


def main(args: Values) -> int:
    from judgebox.cli.output.lines import line_writer
    from judgebox.cli.output.verification import package_lines, summary_line
    from judgebox.judging.parallel import check_jobs
    from judgebox.problems.loading import find_packages
    from judgebox.verifying.verify import verify

    options, jobs = read_judging_options(args), check_jobs(args.jobs)
    check_writable(args.html, "the page")
    packages = [each for path in args.package for each in find_packages(Path(path), args.root)]
    done, write = [], line_writer()
    with (
        open_builder(args) as builder,
        progress_bar("submissions") as progress,
        closing(
            verify(builder, packages, options, jobs, args.only or (), progress)
        ) as verifications,
    ):
        for verification in verifications:
            done.append(verification)
            for line in () if args.json else package_lines(verification):
                write(line)
    submissions = [submission for each in done for submission in each.submissions]
    if args.only and not submissions and not any(each.errors for each in done):
        raise InputError("--only matches no submission; write it as in 'accepted/*' or '*.py'")
    if args.json:
        print(json.dumps({"problems": [each.to_dict() for each in done]}, indent=2))
    else:
        write(summary_line(done))
    if args.html:
        write_html(args.html, done)
    if not any(each.problem for each in done):
        raise InputError(done[0].errors[0])
    has_je = any(each.judgement and each.judgement.verdict == "JE" for each in submissions)
    if has_je or any(each.lacks_toolchain for each in done):
        return 3
    return 0 if all(each.verifies for each in done) else 1
