"""Numbers, lists and options in reports and messages. A number that is not known is left blank."""

import json
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any


def points(fraction: float, sign: str = "") -> str:
    return "" if math.isnan(fraction) else f"{round(100 * fraction, 2) + 0:{sign}.2f}"


def with_spread(center: str, spread: str) -> str:
    return f"{center} ± {spread}" if spread else center


def probability(p: float) -> str:
    return "" if math.isnan(p) else f"{p:.3f}" if p >= 0.001 else f"{p:.1e}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(items: Sequence[str], most: int = 5) -> str:
    if len(items) > most:
        items = [*items[: most - 1], f"{len(items) - most + 1} others"]
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


def setting(value: Any) -> str:
    if isinstance(value, dict):  # JSON takes few kinds of key
        value = {str(key): each for key, each in value.items()}
    return "unset" if value is None else json.dumps(value, ensure_ascii=False, default=str)


def duration(seconds: float) -> str:
    if math.isnan(seconds):
        return ""
    for unit, size in [("days", 86_400), ("hours", 3_600), ("minutes", 60)]:
        if seconds >= 2 * size:
            return f"{seconds / size:,.{int(seconds < 10 * size)}f} {unit}"
    return counted(math.ceil(seconds), "second")


def quoted(names: Iterable[object], most: int = 5) -> str:
    return listed([repr(name) for name in names], most)


def kind_of(value: Any) -> str:
    if isinstance(value, type):
        return f"the class {value.__name__}, without the brackets that make one"
    return f"a {type(value).__name__}"


def _as_argument(name: str, value: Any) -> str:
    return f"`{name}`" if value is None else f"{name}={value!r}"


_SPELLING: ContextVar[Callable[[str, Any], str]] = ContextVar("spelling", default=_as_argument)


def option(name: str, value: Any = None) -> str:
    """An argument, perhaps with a value, as the user would type it."""
    return _SPELLING.get()(name, value)


@contextmanager
def options_spelled_by(spelling: Callable[[str, Any], str]) -> Iterator[None]:
    """Let messages name a command's flags in place of Python's arguments."""
    token = _SPELLING.set(spelling)
    try:
        yield
    finally:
        _SPELLING.reset(token)
