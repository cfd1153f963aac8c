"""What a user should know about a series. It is said of their own table, and not of the parts and
copies that a test makes of it."""

import numpy as np

from sortweave._notes import ReadingWarning, notify
from sortweave._series._preprocessor import Signals
from sortweave._series._series import Series
from sortweave._tables import column_name
from sortweave._wording import counted, quoted

_MOST_NAMED = 3


def note_training_data(signals: Signals, *, fills: bool = False) -> None:
    """`fills` says that the model fills gaps."""
    series, preprocessor = signals.series, signals.preprocessor
    layout, varied = preprocessor.layout, preprocessor.varied
    unread = np.asarray(np.isnan(series.targets).all(0))
    note_breaks(series)
    note_wild_readings(signals)
    stands_in = preprocessor.encoding.first_signals(preprocessor.stands_in.numpy())
    if names := layout.names(unread & stands_in):
        notify(f"No reading of {quoted(names)}, so the neighbours' mean stands in for it.")
    if names := layout.names(unread & ~stands_in):
        notify(
            f"No reading of {quoted(names)}, so it stays empty. If it measures what its neighbours "
            "do, name them in a graph."
        )
    dead = preprocessor.encoding.any_signal(preprocessor.dead.numpy()) & fills
    if names := layout.names(dead):
        notify(
            f"The readings of {quoted(names)} are too few or too flat to learn from, so their gaps "
            "follow the neighbours' mean."
        )
    if constant := layout.names(~varied & ~unread & ~dead):
        notify(
            f"The readings of {quoted(constant)} never vary, so they are carried on as they are."
        )


def note_breaks(series: Series) -> None:
    if note := series.timeline.breaks:
        notify(note)


def note_wild_readings(signals: Signals) -> None:
    series, layout = signals.series, signals.series.layout
    if not len(places := np.argwhere(signals.wild)):
        return
    cells = [
        f"{series.values[step, channel, sensor]:g} at "
        f"{series.timeline.times(step, step + 1).astype(str)[0]}, column "
        f"{column_name(layout.keys[layout.cells[channel, sensor]])!r}"
        for step, channel, sensor in places[::-1][:_MOST_NAMED]
    ]
    if len(places) > len(cells):
        cells.append("and earlier ones")
    notify(
        ReadingWarning(
            f"Estimates do without {counted(len(places), 'wild reading')}, far from the sensor's "
            f"last ones while the other sensors stay calm: {'; '.join(cells)}. Correct what is a "
            "fault, or mark it as missing."
        )
    )
