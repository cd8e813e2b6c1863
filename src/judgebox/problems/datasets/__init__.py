"""The records of code benchmarks. A reader is a module with the functions of `Dataset`."""

from dataclasses import replace

from judgebox.errors import InputError
from judgebox.problems.datasets import apps, code_contests, humaneval, mbpp, native
from judgebox.problems.datasets.base import Dataset, Fields, Task

DATASETS: dict[str, Dataset] = {
    "HumanEval": humaneval,
    "MBPP": mbpp,
    "APPS or TACO": apps,
    "CodeContests": code_contests,
    "native": native,
}
"""The first that recognises a record reads it."""


def dataset_of(fields: Fields) -> Dataset:
    """Return a record's reader. Raises `InputError` if it has none."""
    for dataset in DATASETS.values():
        if dataset.recognises(fields):
            return dataset
    raise InputError(f"it has no tests that judgebox knows; give records of {', '.join(DATASETS)}")


def read_task(fields: Fields) -> Task:
    """Return the task in a record. Raises `InputError`."""
    return replace(dataset_of(fields).read(fields), record=fields)
