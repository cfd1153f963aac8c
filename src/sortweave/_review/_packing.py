"""Times and readings in the compact form that the page's script reads."""

import base64
from typing import Any

import numpy as np
import pandas as pd

from sortweave._arrays import Array
from sortweave._review._thinning import GAP
from sortweave._review._traces import Trace
from sortweave._time import Timeline

_FAR_FROM_ZERO = 1e4


def packed_timeline(timeline: Timeline) -> dict[str, Any]:
    clock, has_row = timeline.clock, np.zeros(timeline.size, bool)
    has_row[timeline.steps] = True
    packed = {"size": timeline.size, "rows": _base64(np.packbits(has_row, bitorder="little"))}
    if clock.dated:
        return packed | {"runs": _even_runs(timeline.times())}
    return packed | {
        "origin": float(clock.origin),
        "stride": float(clock.step),
        "first": timeline.first,
    }


def _even_runs(times: pd.DatetimeIndex) -> list[dict[str, Any]]:
    """The runs of steps that are evenly spaced and share an offset from UTC.

    They are in nanoseconds on the wall clock, so that no browser needs to know the zone; and in
    text, since JSON's numbers are too short for those.
    """
    nanoseconds = pd.Timedelta(1, times.unit).value
    wall = times.tz_localize(None).asi8
    offsets = (wall - times.asi8) // (10**9 // nanoseconds)
    strides = np.diff(wall, append=wall[-1])
    changes = (np.diff(strides) != 0) | (np.diff(offsets) != 0)
    return [
        {
            "step": step,
            "wall": str(int(wall[step]) * nanoseconds),
            "stride": str(int(strides[step]) * nanoseconds),
            "offset": None if times.tz is None else int(offsets[step]),
        }
        for step in np.flatnonzero(np.append(True, changes)).tolist()
    ]


def packed_trace(trace: Trace, kept: Array) -> dict[str, Any]:
    steps = np.flatnonzero(kept)
    return {
        "sensor": trace.sensor,
        "channel": trace.channel,
        "kind": trace.kind,
        "neighbors": trace.neighbors,
        "hasSources": trace.has_sources,
        "gaps": None if kept.all() else _base64(np.diff(steps, prepend=0).astype(GAP)),
        "flags": _base64(trace.flags[steps].astype(np.uint8)),
        "readings": _numbers(trace.readings[steps]),
        "rises": None if trace.rises is None else _numbers(trace.rises[steps]),
        "estimates": _numbers(trace.estimates[steps]),
    }


def _numbers(values: Array) -> dict[str, Any]:
    """Single precision, above a base that leaves a large meter its last digits."""
    finite = values[np.isfinite(values)]
    middle = float(np.floor(np.median(finite))) if len(finite) else 0.0
    base = middle if abs(middle) > _FAR_FROM_ZERO else 0.0
    largest = np.finfo(np.float32).max
    above = (values.astype(float) - base).clip(-largest, largest)
    return {"base": base, "values": _base64(above.astype("<f4"))}


def _base64(values: Array) -> str:
    return base64.b64encode(values.tobytes()).decode()
