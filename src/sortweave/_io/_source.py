"""A file's bytes: unpacked, measured and decoded."""

import bz2
import copy
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Container, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np

from sortweave._errors import UserValueError
from sortweave._files import detect_encoding
from sortweave._io._input_file import InputFile
from sortweave._io._limits import EXPANDED_BYTES, LINE_BYTES
from sortweave._io._options import Options
from sortweave._notes import notify
from sortweave._wording import option, quoted

_BLOCK_BYTES = 2**20
_PACKINGS: dict[bytes, Callable[[InputFile], Any]] = {
    rb"\x1f\x8b": lambda file: gzip.open(file.content()),  # noqa: SIM115
    rb"BZh\d1AY&SY": lambda file: bz2.open(file.content()),  # noqa: SIM115
    rb"\xfd7zXZ": lambda file: lzma.open(file.content()),  # noqa: SIM115
}


@contextmanager
def reporting_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except (EOFError, OSError, zipfile.BadZipFile, zlib.error, lzma.LZMAError) as error:
        if getattr(error, "filename", None):  # the system's own refusal
            raise
        raise UserValueError(
            f"{path} is cut short or damaged: {error}. Restore it from a copy."
        ) from None


def archive_members(file: InputFile) -> list[str]:
    with reporting_damage(path := file.path), zipfile.ZipFile(file.content()) as archive:
        members = [each for each in archive.infolist() if not each.is_dir()]
    EXPANDED_BYTES.check(sum(each.file_size for each in members), path)
    if any(each.flag_bits & 1 for each in members):
        raise UserValueError(f"{path} is locked with a password. Unpack it first.")
    return [each.filename for each in members if not each.filename.startswith("__MACOSX/")]


def _only_member(file: InputFile) -> IO[bytes]:
    if len(members := archive_members(file)) != 1:
        raise UserValueError(
            f"Expected one file in the archive {file.path}, or an .xlsx workbook; found "
            f"{quoted(members) if members else 'none'}. Unpack it, or save it as CSV."
        )
    with zipfile.ZipFile(file.content()) as archive:
        return archive.open(members[0])


class Source:
    """A text file, perhaps packed. One pass finds its size and its encoding."""

    def __init__(self, file: InputFile, options: Options) -> None:
        self.file, self.path, self.size, self.lines = file, file.path, 0, 0
        path, start = file.path, file.start(_BLOCK_BYTES)
        packings = _PACKINGS | {rb"PK\x03\x04": _only_member}
        self._unpack = next((f for mark, f in packings.items() if re.match(mark, start)), None)
        telling = self._measure()
        if not (found := options.encoding or detect_encoding(telling)):
            raise UserValueError(
                f"Expected text in {path}; found binary data or an unknown encoding. Save it as "
                f"CSV in UTF-8, or give its {option('encoding')}."
            )
        self.encoding = found
        if found == "cp1252" and not options.encoding:
            self.encoding = options.legacy_encoding or found
            notify(f"{path} is not UTF-8, so it was read as {self.encoding}.")
        # Whether the bytes can be taken as they are: UTF-8, in lines that end with a line feed.
        self.plain = (
            not self._unpack
            and self.encoding == "utf_8_sig"
            and start[:-1].count(b"\r") == start.count(b"\r\n")
        )

    def without_lines(self, numbers: Container[int]) -> "Source":
        """The same text with these lines empty, from 0, so that the others keep their numbers."""
        with self.text() as file:
            lines = ("\n" if number in numbers else line for number, line in enumerate(file))
            content = "".join(lines).encode()
        other = copy.copy(self)
        other._unpack, other.encoding, other.plain = lambda _: io.BytesIO(content), "utf_8", False
        return other

    def _bytes(self) -> IO[bytes]:
        return self._unpack(self.file) if self._unpack else self.file.open()

    def _measure(self) -> bytes:
        """Count the bytes and lines, and return the first block that is not plain ASCII, which
        tells the encoding."""
        telling, since_break, ending = b"", 0, b"\n"
        with reporting_damage(self.path), self._bytes() as file:
            while block := file.read(_BLOCK_BYTES):
                if not self.size and b"\n" not in block and b"\r" in block:
                    ending = b"\r"
                self.size += len(block)
                self.lines += int(np.count_nonzero(np.frombuffer(block, np.uint8) == ending[0]))
                last = block.rfind(ending)
                since_break = since_break + len(block) if last < 0 else len(block) - last
                LINE_BYTES.check(since_break, self.path)
                if self._unpack:
                    EXPANDED_BYTES.check(self.size, self.path)
                if not telling and (b"\0" in block[:2000] or not block.isascii()):
                    telling = block + _rest_of_character(file, block)
                    self.size += len(telling) - len(block)
        return telling

    @contextmanager
    def text(self) -> Iterator[IO[str]]:
        """Every kind of line ending reads as one."""
        try:
            with reporting_damage(self.path), self._bytes() as file:
                yield io.TextIOWrapper(file, self.encoding)
        except (UnicodeError, LookupError) as error:
            if isinstance(error, KeyError | IndexError):
                raise
            raise UserValueError(
                f"{self.path} must be text in {self.encoding}; found a fault: {error}. Save it as "
                f"UTF-8, or give its {option('encoding')}."
            ) from None


def _rest_of_character(file: IO[bytes], block: bytes) -> bytes:
    """A block may end within a character of UTF-8. Reading on to a line's end mends that."""
    return b"" if block[-1] < 128 or b"\0" in block else file.readline(LINE_BYTES.most)
