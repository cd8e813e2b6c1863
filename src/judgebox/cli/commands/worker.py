"""Judge for `serve --broker` and `batch --broker`."""

import sys
from functools import partial
from optparse import Values

from judgebox.cli.extras import require_extra
from judgebox.cli.options import add_jobs_option
from judgebox.cli.options.sandbox import add_sandbox_options, open_runner, read_toolchains
from judgebox.cli.options.service import add_setting, add_storage_options
from judgebox.cli.parser import Parser
from judgebox.languages import catalog


def add_arguments(parser: Parser) -> None:
    add = partial(add_setting, parser)
    add("--broker", "URL", "Redis or Valkey, as in redis://host:6379/0.", required=True)
    add("--language", "NAME", "Judge only these. Default: all installed.", action="append")
    add_jobs_option(parser, envvar="JUDGEBOX_JOBS")
    add_storage_options(parser)
    add_sandbox_options(parser)


def main(args: Values) -> None:
    require_extra("cluster")
    from judgebox.batch.records import MAX_DIGITS
    from judgebox.cluster.worker import work
    from judgebox.judging.many import check_jobs
    from judgebox.service.judge import installed
    from judgebox.service.telemetry import start_logging
    from judgebox.service.vault import Vault

    slots, toolchains = check_jobs(args.jobs), read_toolchains(args)
    wanted = [catalog.named(name).name for name in args.language or ()]
    sys.set_int_max_str_digits(MAX_DIGITS)
    start_logging()
    vault = Vault(args.data, args.database)
    with open_runner(args) as runner:
        work(args.broker, vault, runner, toolchains, installed(runner, toolchains, wanted), slots)
