"""Names of columns and nodes, which match across letter case and stray spaces."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence

from sortweave._checks import suggestion
from sortweave._wording import quoted


def tidy(name: object) -> str:
    return " ".join(unicodedata.normalize("NFC", str(name)).replace("\ufeff", "").split())


def loose(name: object) -> str:
    return tidy(name).casefold()


def positions_of(
    wanted: Iterable[str], names: Sequence[str], several: bool = False
) -> list[int | None]:
    """Where each is among the names: as written, or else where only one is like it.

    With `several`, different spellings may find the same name.
    """
    wanted, keys = list(wanted), list(map(loose, names))
    exact = {name: position for position, name in enumerate(names)}
    counts, rivals = Counter(keys), Counter(map(loose, set(wanted)))
    alike = {key: position for position, key in enumerate(keys) if counts[key] == 1}
    return [
        exact.get(name, alike.get(loose(name)) if several or rivals[loose(name)] == 1 else None)
        for name in wanted
    ]


def unmatched(
    wanted: Sequence[str], names: Sequence[str], positions: Sequence[int | None]
) -> tuple[list[str], list[str]]:
    """After `positions_of`: the wanted names that were not found, and the names left over."""
    found = set(positions)
    absent = [name for name, place in zip(wanted, positions, strict=True) if place is None]
    return absent, [name for place, name in enumerate(names) if place not in found]


def find_columns(
    wanted: Sequence[str], names: Sequence[str], place: str, remedy: str = ""
) -> list[str]:
    positions = positions_of(wanted, names)
    if missing := unmatched(wanted, names, positions)[0]:
        raise ValueError(
            f"Expected the column{'s' * (len(missing) > 1)} {quoted(missing)} in {place}; found "
            f"{quoted(names, 8)}.{suggestion(missing[0], set(names) - set(wanted))}{remedy}"
        )
    return [names[position] for position in positions if position is not None]


def check_distinct(names: Iterable[str], what: str) -> None:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(
            f"{what} must differ; found {quoted(repeated)} more than once. Rename them."
        )
