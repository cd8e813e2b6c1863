"""A submission given as text."""

from dataclasses import dataclass, field

from judgebox.errors import InputError


@dataclass(frozen=True, slots=True)
class Source:
    """The text of a one-file submission, in a language such as `"python"` or `"cpp"`."""

    text: str | bytes = field(repr=False)
    language: str

    def __post_init__(self) -> None:
        if not isinstance(self.text, str | bytes):
            raise InputError(
                f"a Source's text must be str or bytes, not {type(self.text).__name__}; "
                "to judge a file, pass its path in place of a Source"
            )
