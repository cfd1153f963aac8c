"""With the channels x and y, the columns "a_x" and "y a" belong to the sensor "a"."""

import re
from collections.abc import Sequence

from sortweave._errors import UserValueError
from sortweave._names import check_distinct, loose
from sortweave._wording import option, quoted


def channel_and_sensor(name: str, channels: Sequence[str]) -> tuple[str, str]:
    spelled = {loose(each): each for each in sorted(channels, key=len, reverse=True)}
    channel = f"(?P<channel>{'|'.join(map(re.escape, spelled))})"
    for form in (rf"(?P<sensor>.+?)[\W_]+{channel}\W?", rf"{channel}[\W_]+(?P<sensor>.+)"):
        if match := re.fullmatch(form, name, re.I):
            return spelled[loose(match["channel"])], match["sensor"]
    raise UserValueError(
        f"With {option('channels')}, each column needs a sensor and a channel in its name, as in "
        f"'a_{channels[0]}'; found {name!r}. Rename it, add its channel, or "
        f"{option('ignore')} it."
    )


def by_channel(names: Sequence[str], channels: Sequence[str]) -> tuple[list[str], list[str]]:
    """The columns, one channel after another; and the sensors, as they are first spelled."""
    check_distinct(map(loose, channels), "The names in --channels")
    sensors: dict[str, str] = {}
    columns: dict[tuple[str, str], str] = {}
    for name in names:
        channel, sensor = channel_and_sensor(name, channels)
        sensor = sensors.setdefault(loose(sensor), sensor)
        if (first := columns.setdefault((channel, sensor), name)) != name:
            raise UserValueError(
                f"The channel {channel!r} of {sensor!r} must have one column; found {first!r} and "
                f"{name!r}. Rename one, or --ignore it."
            )
    for channel in channels:
        if lacking := [sensor for sensor in sensors.values() if (channel, sensor) not in columns]:
            raise UserValueError(
                f"Every node needs each of --channels {','.join(channels)}; found no {channel!r} "
                f"for {quoted(lacking)}. Add such columns, --ignore those nodes' other columns, or "
                "leave --channels out to make each column a node."
            )
    return [columns[c, s] for c in channels for s in sensors.values()], list(sensors.values())
