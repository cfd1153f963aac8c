"""The review as a section of a report: its markup, its data and its scripts."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import replace
from importlib.metadata import distribution
from importlib.resources import files
from pathlib import Path
from typing import Any

from sortweave._reports import Section
from sortweave._review._packing import packed_timeline, packed_trace
from sortweave._review._thinning import kept_steps
from sortweave._review._traces import ShownFault, Trace
from sortweave._time import Timeline

# With Plotly's 5 MB and the other sections, a report stays under the 20 MB that mail allows.
_DATA_BYTES, _LEAST_TRACE_BYTES = 13_500_000, 4_000_000
# They run as one script, in this order.
_SCRIPTS = ("timeline", "traces", "marks", "plot", "state", "list", "viewer", "marking", "review")


def review_section(
    plain: Section, timeline: Timeline, traces: Sequence[Trace], faults: Sequence[ShownFault]
) -> Section:
    """The section with the review, which takes the place of its text and tables if scripts run."""
    facts = _json(
        {"timeline": packed_timeline(timeline), "faults": [each._asdict() for each in faults]}
    )
    budget = max(_DATA_BYTES - len(facts), _LEAST_TRACE_BYTES) * 3 // 4  # before base64
    packed = _json(list(map(packed_trace, traces, kept_steps(traces, faults, budget))))
    edition = hashlib.sha256(facts.encode()).hexdigest()[:16]
    data = f'{{"edition": "{edition}", "facts": {facts}, "traces": {packed}}}'
    own = "\n".join(['"use strict";', *(_own_file(f"script/{name}.js") for name in _SCRIPTS)])
    return replace(
        plain,
        markup=f"<style>\n{_own_file('review.css')}</style>\n{_own_file('review.html')}",
        data=data,
        scripts=[_plotly(), own],
    )


def _json(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"), allow_nan=False)


def _own_file(name: str) -> str:
    return (files(__package__) / name).read_text(encoding="utf-8")


def _plotly() -> str:
    """Plotly's own build for browsers. Its Python package is never imported."""
    path = distribution("plotly").locate_file("plotly/package_data/plotly.min.js")
    return Path(str(path)).read_text(encoding="utf-8")
