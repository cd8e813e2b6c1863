"""Judge for `serve --broker` and `batch --broker`."""

from functools import partial
from optparse import Values

from judgebox.cli.extras import require_extra
from judgebox.cli.options import add_jobs_option
from judgebox.cli.options.sandbox import add_sandbox_options, open_runner, read_toolchains
from judgebox.cli.options.service import add_setting, add_storage_options
from judgebox.cli.parser import Parser


def add_arguments(parser: Parser) -> None:
    add = partial(add_setting, parser)
    add("--broker", "URL", "Redis or Valkey, as in redis://host:6379/0.", required=True)
    add("--language", "NAME", "Judge only these. Default: all installed.", action="append")
    add_jobs_option(parser, envvar="JUDGEBOX_JOBS")
    add_storage_options(parser)
    add_sandbox_options(parser)


def main(args: Values) -> None:
    require_extra("cluster")
    from judgebox.cluster.worker import run_worker
    from judgebox.service.storage.storage import Storage

    toolchains, storage = read_toolchains(args), Storage(args.data, args.database)
    with open_runner(args) as runner:
        run_worker(args.broker, storage, runner, toolchains, args.language or (), args.jobs)
