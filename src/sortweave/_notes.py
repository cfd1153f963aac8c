"""Notes: what a user should know about a result. Each is a warning, and a report can keep it."""

import inspect
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple


class Note(UserWarning):
    """A remark on the data, or on what was made of it."""


class _Collection(NamedTuple):
    notes: dict[str, Note]
    quiet: bool


_COLLECTION: ContextVar[_Collection | None] = ContextVar("notes", default=None)


def notify(note: Note | str) -> None:
    """Warn at the user's own line. While notes are collected, each is given once."""
    note = note if isinstance(note, Note) else Note(note)
    if collection := _COLLECTION.get():
        repeated = str(note) in collection.notes
        collection.notes.setdefault(str(note), note)
        if repeated or collection.quiet:
            return
    warnings.warn(note, stacklevel=_users_level())


@contextmanager
def collected_notes(*, quiet: bool = False) -> Iterator[dict[str, Note]]:
    """Gather the notes of a block under their texts. With `quiet`, they raise no warning."""
    outer = _COLLECTION.get()
    collection = _Collection({}, quiet or bool(outer and outer.quiet))
    token = _COLLECTION.set(collection)
    try:
        yield collection.notes
    finally:
        _COLLECTION.reset(token)


def _users_level() -> int:
    """The stack level, seen from `notify`, of the code that called into this library."""
    frame, level, outermost = inspect.currentframe(), 0, 0
    while frame:
        if frame.f_globals.get("__name__", "").startswith("sortweave."):
            outermost = level
        frame, level = frame.f_back, level + 1
    return outermost + 1
