"""Plain files. A crash while writing one leaves the old content or the new, never a part."""

import glob
import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any
from uuid import uuid4

from sortweave._errors import UserValueError

_NARROW, _WIDE = ["utf_8", "cp1252"], ["utf_16", "utf_16_le", "utf_16_be", "utf_32"]


def write_atomically(path: Path, content: bytes | Iterable[bytes]) -> None:
    with atomic_file(path) as file:
        file.writelines([content] if isinstance(content, bytes) else content)


@contextmanager
def atomic_file(path: Path) -> Iterator[IO[bytes]]:
    """A file to write, which takes this path only once it is whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{uuid4().hex[:8]}.partial")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        partial.unlink(missing_ok=True)


def remove_leftovers(*files: Path) -> None:
    """Delete what a killed process was writing to these files."""
    for file in files:
        for leftover in file.parent.glob(f".{glob.escape(file.name)}.{'[0-9a-f]' * 8}.partial"):
            leftover.unlink()


def write_json(file: Path, version: int, content: dict[str, Any]) -> None:
    text = json.dumps({"version": version, **content}, indent=2, ensure_ascii=False)
    write_atomically(file, f"{text}\n".encode(errors="replace"))


def read_json(file: Path, newest: int, keys: Iterable[str], remedy: str) -> dict[str, Any]:
    try:
        content = json.loads(file.read_bytes())
        version = int(content["version"])
    except (ValueError, KeyError, TypeError):
        raise UserValueError(
            f"Expected sortweave's JSON in {file}; found a damaged or foreign file. {remedy}"
        ) from None
    if version > newest:
        raise UserValueError(
            f"{file} has format version {version}, and this sortweave reads up to {newest}. "
            "Upgrade sortweave."
        )
    if missing := [key for key in keys if key not in content]:
        raise UserValueError(f"Expected the key {missing[0]!r} in {file}; found none. {remedy}")
    return content


def detect_encoding(data: bytes) -> str | None:
    """The name of the bytes' encoding, or None if they are no text."""
    from charset_normalizer import from_bytes

    # Text has zero bytes only in UTF-16 and UTF-32, which have many of them or start with a mark.
    zeros = data.count(0)
    possible = _NARROW if not zeros else _WIDE if 5 * zeros > len(data) else ["utf_16"]
    # A table is mostly digits and marks, which the library's default threshold takes for noise.
    matches = from_bytes(data, cp_isolation=possible, threshold=100)
    best = min(matches, key=lambda match: "utf_8" not in match.could_be_from_charset, default=None)
    return None if best is None else best.encoding.replace("utf_8", "utf_8_sig")
