"""Notes: what a user should know about a result. Each is a warning, and a report can keep it."""

import inspect
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from typing import NamedTuple


class Note(UserWarning):
    """A remark on the data, or on what was made of it."""


class ReadingWarning(Note):
    """Some readings lie far outside the rest of their column."""


class _Collection(NamedTuple):
    notes: dict[str, Note]
    held: bool


_COLLECTIONS: ContextVar[tuple[_Collection, ...]] = ContextVar("notes", default=())


def notify(note: Note | str) -> None:
    """Warn at the user's own line. While notes are collected, each is given once."""
    note = note if isinstance(note, Note) else Note(note)
    for collection in reversed(_COLLECTIONS.get()):
        repeated = str(note) in collection.notes
        collection.notes.setdefault(str(note), note)
        if repeated or collection.held:
            return
    warnings.warn(note, stacklevel=_users_level())


def collected_notes() -> AbstractContextManager[dict[str, Note]]:
    """Gather the notes of a block under their texts, and pass each on once."""
    return _collecting(_Collection({}, held=False))


def held_notes() -> AbstractContextManager[dict[str, Note]]:
    """Gather the notes of a block, and leave it to the caller whether to pass them on."""
    return _collecting(_Collection({}, held=True))


@contextmanager
def _collecting(collection: _Collection) -> Iterator[dict[str, Note]]:
    token = _COLLECTIONS.set((*_COLLECTIONS.get(), collection))
    try:
        yield collection.notes
    finally:
        _COLLECTIONS.reset(token)


def _users_level() -> int:
    """The stack level, seen from `notify`, of the code that called into this library."""
    frame, level, outermost = inspect.currentframe(), 0, 0
    while frame:
        if frame.f_globals.get("__name__", "").startswith("sortweave."):
            outermost = level
        frame, level = frame.f_back, level + 1
    return outermost + 1
