"""Judge a source file in a container."""

from contextlib import closing
from functools import partial
from optparse import Values

from judgebox.cli.options import add_json_option, add_save_output_option
from judgebox.cli.options.judging import add_judging_options, read_judging_options
from judgebox.cli.parser import Parser


def add_arguments(parser: Parser) -> None:
    parser.add_positional("IMAGE", "An image from `image build`, or one with the same interface.")
    parser.add_positional("SOURCE", "One source file.")
    parser.add_positional("TESTS", "A folder or a zip of tests.")
    add_save_output_option(parser)
    add_json_option(parser)
    add_judging_options(parser)


def main(args: Values) -> int:
    from judgebox.cli.output.judgement import judge_and_report
    from judgebox.images.test_runner import judge_through
    from judgebox.judging.problem_judge import ProblemJudge
    from judgebox.judging.programs.builder import ProgramBuilder
    from judgebox.sandbox.runner import Runner

    with closing(Runner()) as runner:  # It starts only if there is a checker to run.
        judge = ProblemJudge.load(
            ProgramBuilder(runner, {}), args.tests, read_judging_options(args)
        )
        work = partial(judge_through, args.image, args.source, judge)
        return judge_and_report(work, args.tests, args.save_output, args.json)
