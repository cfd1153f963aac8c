"""Which files of a folder are provably ours. No other is ever deleted or replaced.

The proof is a record that we wrote beside them: a JSON file with our keys.
"""

import hashlib
import json
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

RESULT, MODEL, REPORT = "result.json", "model.safetensors", "report.html"
RUN_FILES = (RESULT, MODEL, "checkpoint.safetensors", "run.json")
RUN_KEYS = ("recipe", "seed", "data_sha256", "model_sha256")
ANALYSIS_FILES = ("summary.csv", "tables.md", "tables.tex", REPORT)

_LARGE_BYTES = 2**24  # writing so much takes longer than a tick of the file system's clock
_MANIFEST_KEYS = ("scale", "seeds", "compare_on", "variants")
# The tables of results from before they listed their own files.
_UNLISTED = {"forecast": ["forecast.csv"], "impute": ["filled.csv", "filled_cells.csv"]}


def own_files(folder: Path) -> set[str]:
    """The files of any result, run, study or comparison in this folder."""
    own = result_files(folder)
    if _record(folder / "study.json", *_MANIFEST_KEYS):
        own |= {"study.json", "runs.csv", *ANALYSIS_FILES}
    if _record(folder / "comparison.json", *_MANIFEST_KEYS):
        own |= {"comparison.json", *ANALYSIS_FILES}
    return own


def result_files(folder: Path) -> set[str]:
    """The files of a command's result or of a run, less any that has been edited since."""
    own = set(RUN_FILES) if _record(folder / "run.json", *RUN_KEYS) else set()
    if result := stored_result(folder):
        written = result.get("sha256", {})
        own.add(RESULT)
        own |= {
            file.name
            for file in folder.iterdir()
            if file.name in files_of(result)
            and file.is_file()
            and (file.name not in written or written[file.name] == checksum(file))
        }
    return {name for name in own if (folder / name).is_file()}


def checksum(file: Path) -> str:
    """A large file is read once, however often a command asks, unless it changes."""
    status = file.stat()
    if status.st_size < _LARGE_BYTES:
        return _checksum(file)
    return _remembered(
        file, (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    )


@lru_cache(maxsize=32)
def _remembered(file: Path, state: tuple[int, ...]) -> str:
    return _checksum(file)


def _checksum(file: Path) -> str:
    with file.open("rb") as content:
        if file.suffix == ".safetensors":  # its header lists the same keys in any order
            content.seek(min(8 + int.from_bytes(content.read(8), "little"), file.stat().st_size))
        return hashlib.file_digest(content, "sha256").hexdigest()


def stored_result(folder: Path) -> dict[str, Any]:
    """The `result.json` that a command wrote to this folder, or nothing if there is none."""
    return _record(folder / RESULT, "sortweave")


def files_of(result: dict[str, Any]) -> list[str]:
    """The files that were written with a result."""
    if "files" in result or "answer" not in result:
        return result.get("files", [])
    tables = ["importance.csv"] if "importance" in result else _UNLISTED.get(result["task"], [])
    return [*tables, MODEL, REPORT]


def _record(file: Path, *keys: str) -> dict[str, Any]:
    with suppress(OSError, ValueError):
        content = json.loads(file.read_bytes())
        if isinstance(content, dict) and content.keys() >= {"version", *keys}:
            return content
    return {}
