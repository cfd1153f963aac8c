"""Finding the season of a series, from its clock and from how it repeats."""

import numpy as np
import scipy  # loads `signal` on first use, which spares `predict` the wait

from sortweave._arrays import Array
from sortweave._time._clock import Clock

_MOST_COLUMNS = 128
# Of the autocorrelation. Among all lags, slow weather alone reaches the lower by chance.
_LEAST_PEAK, _LEAST_DAILY_PEAK = 0.25, 0.1
# A season that is neither the calendar's nor a familiar one must repeat often, or very closely.
_FEWEST_REPEATS, _SURE_PEAK = 6, 0.7
# The rows in a day, at steps from an hour down to a minute.
_DAILY = (24, 48, 96, 144, 288, 720, 1_440)
_FAMILIAR = (7, 12, 52, 168, 365, *_DAILY)


def find_season(values: Array, clock: Clock) -> int | None:
    """The season in rows, of (times, columns) with NaN for gaps. It must fit into them twice."""
    cycles = [round(cycle) for cycle in clock.cycles if 2 * round(cycle) <= len(values)]
    if len(values) < 8:
        return next(iter(cycles), None)
    correlation = _autocorrelation(values[:, :: 1 + values.shape[1] // _MOST_COLUMNS])
    lags, found = scipy.signal.find_peaks(correlation, prominence=0.05)
    rises = correlation[lags] - correlation[found["left_bases"]]
    inside = 2 * lags <= len(values) + 2
    for cycle in cycles:
        if (np.abs(lags - cycle) <= 0.05 * cycle).any():
            return cycle
    daily = (np.abs(lags[:, None] / _DAILY - 1) <= 0.02).any(1)
    noise = np.clip(_LEAST_PEAK, 2 / np.sqrt(len(values)), 4 / np.sqrt(len(values)))
    least = np.where(daily, _LEAST_DAILY_PEAK, _LEAST_PEAK).clip(noise)
    clear = inside & (found["prominences"] >= least) & (correlation[lags] >= least)
    # Slow weather gives a few long swings, which repeat by chance.
    again = correlation[(2 * lags).clip(max=len(correlation) - 1)] >= least / 2
    recurs = (_FEWEST_REPEATS * lags <= len(values)) & again
    familiar = (np.abs(lags[:, None] / _FAMILIAR - 1) <= 0.04).any(1) & (not clock.dated)
    clear &= recurs | familiar | (correlation[lags] >= _SURE_PEAK)
    if not clear.any():
        return next(iter(cycles), None)
    # Multiples of the season repeat as well as it does, and its fractions less well.
    return _refined(correlation, int(lags[clear & (rises >= 0.7 * rises[clear].max())][0]))


def periods_of(season: int | None, clock: Clock, rows: int) -> list[float]:
    """The cycles whose phase a model is told: the season, and others that the rows hold thrice."""
    cycles = clock.cycles or ([7.0 * season] if season in _DAILY and season else [])
    periods = [cycle for cycle in cycles if round(cycle) == season or 3 * cycle <= rows]
    return periods if not season or season in map(round, periods) else [float(season), *periods]


def week_of(season: int | None, clock: Clock, rows: int) -> int | None:
    """The rows in a week, if the season is a day and the rows hold two weeks."""
    if len(clock.cycles) < 3 or season != clock.cycles[0] or 2 * clock.cycles[1] > rows:
        return None
    return round(clock.cycles[1])


def _autocorrelation(values: Array) -> Array:
    """The columns' mean, for lags of up to two thirds of their length."""
    seen, size = ~np.isnan(values), len(values)
    centered = np.where(seen, values - np.nansum(values, 0) / seen.sum(0).clip(1), 0)
    centered = scipy.signal.detrend(centered, axis=0) * seen
    centered /= np.sqrt((centered**2).sum(0) / seen.sum(0).clip(1)).clip(1e-30)

    def products(columns: Array) -> Array:
        power = (np.abs(scipy.fft.rfft(columns, 2 * size, axis=0)) ** 2).sum(1)
        return scipy.fft.irfft(power)[: 2 * size // 3]

    correlation = products(centered) / products(seen.astype(np.float32)).clip(1)
    return correlation / max(correlation[0], 1e-30)


def _refined(correlation: Array, lag: int) -> int:
    """A peak is broad, so the lag is judged by its multiples too. Familiar ones win a near tie."""
    near = np.arange(round(0.96 * lag), round(1.04 * lag) + 1)
    near = near[near < len(correlation)]
    multiples = np.arange(1, min(8, (len(correlation) - 1) // near[-1]) + 1)
    scores = correlation[near[:, None] * multiples].mean(1) + 0.02 * np.isin(near, _FAMILIAR)
    return int(near[scores.argmax()])
