"""The options that set a run's limits."""

from optparse import Values

from judgebox.cli.parser import Parser
from judgebox.limits import Limits


def add_limit_options(parser: Parser) -> None:
    """Add an option for each field of `Limits`."""
    add = parser.add_option_group("Limits").add_option
    add("-t", "--cpu-time", metavar="TIME", help="CPU time, as in 2 or 500ms. Default: 5s.")
    add("--wall-time", metavar="TIME", help="Elapsed time. Default: 2 x CPU time + 1s.")
    add("-m", "--memory", metavar="SIZE", help="Resident memory. Default: 512MiB.")
    add("--output-limit", dest="output", metavar="SIZE", help="Size of stdout. Default: 64MiB.")
    add("--disk", metavar="SIZE", help="Size of files written. Default: 64MiB.")
    add("--processes", type="int", metavar="N", help="Processes and threads. Default: 256.")
    add("--cores", type="int", metavar="N", help="Pin to this many cores. Default: not pinned.")


def read_limits(args: Values, prefix: str = "") -> Limits:
    """Return the limits that were given, by options whose names start with `prefix`."""
    return Limits(**{name: getattr(args, prefix + name) for name in Limits.__slots__})
