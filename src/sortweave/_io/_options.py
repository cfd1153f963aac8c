"""What settles a file that is ambiguous."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Options:
    """How to read a file. A field that is None is found out."""

    separator: str | None = None
    decimal: str | None = None
    header_row: int | None = None
    sheet: str | None = None
    encoding: str | None = None
    below_limit: str | None = None  # what a cell such as <0.5 counts as
    legacy_encoding: str | None = None  # for text that is no Unicode, instead of Windows-1252

    def for_other_files(self) -> "Options":
        """A graph or coordinates beside the table may have been saved by another program."""
        return Options(legacy_encoding=self.encoding)
