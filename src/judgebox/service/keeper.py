"""How much of a submission's outputs is kept."""

from dataclasses import replace

from judgebox.blobs import Blob
from judgebox.results import Judgement, Run, Status
from judgebox.service.order import Order, Outcome, Output
from judgebox.units import KiB, MiB

MAX_STDERR = MiB

_OF_A_FLOOD = 64 * KiB


class Keeper:
    """The tests share the room, in order. Of repeated runs, only the last is shown."""

    def __init__(self, order: Order) -> None:
        self._room, self._repeats = order.most.output + MAX_STDERR, order.runs > 1
        self._cut: list[bool] = []

    def trim(self, run: Run) -> Run:
        """Return a run with no more output than there is room for."""
        flooded = run.status == Status.OUTPUT_LIMIT
        stdout = _start(run.stdout_blob, min(self._room, _OF_A_FLOOD) if flooded else self._room)
        stderr = _start(run.stderr_blob, min(self._room - stdout.size, MAX_STDERR))
        self._room -= 0 if self._repeats else stdout.size + stderr.size
        self._cut.append(flooded or stdout is not run.stdout_blob)
        cut = run.stderr_truncated or stderr is not run.stderr_blob
        return replace(run, stdout_blob=stdout, stderr_blob=stderr, stderr_truncated=cut)

    def outcome(self, judgement: Judgement) -> Outcome:
        """Return a judgement's outcome. A test that `trim` has not seen has at most a glimpse."""
        outcome, cuts = (
            Outcome(judgement.to_dict(), compiler=judgement.compile_status),
            iter(self._cut),
        )
        for test in judgement.tests:
            cut = next(cuts, True) if test.status else False
            if self._repeats and test is not judgement.tests[-1]:
                outcome.outputs.append(Output(stdout_truncated=True))
            else:
                outcome.outputs.append(Output(test.stdout, test.stderr, cut, dict(test.files)))
        return outcome


def _start(blob: Blob, size: int) -> Blob:
    return blob if blob.size <= size else Blob(blob.head(size))
