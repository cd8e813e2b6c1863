"""`judgebox worker`."""

import sys
from typing import Annotated

from judgebox.cli.options import SandboxOptions
from judgebox.cli.serving import StorageOptions, require_extra, setting
from judgebox.languages import catalog


def worker(
    broker: Annotated[
        str, setting("--broker", "URL", "Redis or Valkey, as in redis://host:6379/0.")
    ],
    storage: StorageOptions,
    sandbox: SandboxOptions,
    jobs: Annotated[
        int | None, setting("--jobs", "N", "How many at once. Default: one for each core.")
    ] = None,
    language: Annotated[
        list[str] | None, setting("--language", "NAME", "Take only these. Default: all installed.")
    ] = None,
) -> None:
    """Judge for `serve --broker` and `batch --broker`."""
    require_extra("cluster")
    from judgebox.batch.records import MAX_DIGITS
    from judgebox.cluster.worker import work
    from judgebox.judging.many import check_jobs
    from judgebox.service.judge import installed
    from judgebox.service.telemetry import start_logging

    slots, toolchains = check_jobs(jobs), sandbox.toolchains()
    wanted = [catalog.named(name).name for name in language or ()]
    sys.set_int_max_str_digits(MAX_DIGITS)
    start_logging()
    vault = storage.vault()
    with sandbox.runner() as runner:
        work(broker, vault, runner, toolchains, installed(runner, toolchains, wanted), slots)
