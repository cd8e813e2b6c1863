"""Compile a submission, run it on each test, and give the verdict."""

from optparse import Values

from judgebox.cli.options import add_html_option, add_json_option, add_save_output_option
from judgebox.cli.options.judging import add_judging_options, read_judging_options
from judgebox.cli.options.sandbox import add_sandbox_options, open_builder
from judgebox.cli.output.files import check_writable, write_html
from judgebox.cli.parser import Parser


def add_arguments(parser: Parser) -> None:
    parser.add_positional("SOURCE", "The submission: a file, a folder or a zip.")
    parser.add_positional("PROBLEM", "A problem package, or a folder or a zip of tests.")
    add_save_output_option(parser)
    add_html_option(parser)
    add_json_option(parser)
    add_judging_options(parser)
    add_sandbox_options(parser)


def main(args: Values) -> int:
    from judgebox.cli.output.judgement import judge_and_report
    from judgebox.judging.problem_judge import ProblemJudge
    from judgebox.judging.submission_judge import Observer
    from judgebox.results import Judgement

    options = read_judging_options(args)
    check_writable(args.html, "the page")

    def judge_submission(observer: Observer) -> Judgement:
        with open_builder(args) as builder:
            judge = ProblemJudge.load(builder, args.problem, options)
            problem, judgement = judge.problem, judge.judge(args.source, observer)
        if args.html:
            from judgebox.files.text import printable
            from judgebox.verifying.results import SubmissionReport, Verification

            submissions = [SubmissionReport(printable(args.source), None, judgement)]
            name, limit = problem.name or printable(args.problem), judgement.limits.cpu_time
            write_html(args.html, [Verification(name, problem, limit, submissions=submissions)])
        return judgement

    return judge_and_report(judge_submission, args.problem, args.save_output, args.json)
