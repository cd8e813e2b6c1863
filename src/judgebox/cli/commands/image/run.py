"""Judge a source file in a container."""

from functools import partial
from optparse import Values

from judgebox.cli.options import add_json_option, add_save_output_option
from judgebox.cli.options.limits import add_limit_options, read_limits
from judgebox.cli.parser import Parser


def add_arguments(parser: Parser) -> None:
    parser.add_positional("IMAGE", "An image from `image build`, or one with the same interface.")
    parser.add_positional("SOURCE", "One source file.")
    parser.add_positional("TESTS", "A folder or a zip of tests.")
    add = parser.add_option
    add("--all", action="store_true", default=False, help="Continue after a failing test.")
    add("--tolerance", type="float", metavar="X", help="Absolute or relative error in numbers.")
    add_save_output_option(parser)
    add_json_option(parser)
    add_limit_options(parser)


def main(args: Values) -> int:
    from judgebox.cli.output.judgement import judge_and_report
    from judgebox.images.drive import judge_through
    from judgebox.judging.options import Options

    options = Options(limits=read_limits(args), all=args.all, tolerance=args.tolerance)
    judge = partial(judge_through, args.image, args.source, args.tests, options)
    return judge_and_report(judge, args.tests, args.save_output, args.json)
