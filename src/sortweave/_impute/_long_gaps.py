"""Fills for what the network cannot see: the far end of a long gap, an outage of all the sensors,
and a sensor that died early. Each function takes and gives (quantiles, steps, signals, sensors)."""

import torch
from torch import Tensor

from sortweave._ops.interpolation import interpolated
from sortweave._series import QUANTILES, Signals, interpolated_series, present, solve_ridge

# A sensor drifts from what it was fitted as. Beyond the rows that the network reads, its band grows
# by this share each time that the distance to a reading doubles.
_DRIFT = 0.1
_FADING = 8  # rows, over which a dead sensor's last reading loses its hold
_FEWEST_READINGS, _ROUNDS = 5, 2
_MOST_MEMORY = 0.9999  # the correlation of successive rows


def _deviates() -> Tensor:
    return torch.special.ndtri(torch.tensor(QUANTILES))[:, None, None, None]


def _to_nearest_reading(values: Tensor) -> Tensor:
    """The rows to it, or the length of the series if there is none."""
    line = interpolated(values[None])
    return line.before.minimum(line.after)[0].clamp(max=len(values))


def widened(quantiles: Tensor, signals: Signals, reach: int) -> Tensor:
    doublings = (_to_nearest_reading(signals.values) / reach).clamp(1).log2()
    return quantiles + _DRIFT * doublings * (quantiles - quantiles[1])


def in_outages(signals: Signals, reach: int) -> Tensor:
    """Which of (steps, signals, sensors) lie in a long stretch without a reading of the sensor or
    its sources; or in any gap while its sources are silent, as in a file of one site. Training
    shows the network neither."""
    own = present(signals.targets).amax(1, keepdim=True)
    sources, varies = signals.preprocessor.sources, signals.preprocessor.scale.varies
    _, near = sources.sums(own.where(own > 0, torch.nan), weighted=False)
    informed = (own + near) > 0
    lengths = _gap_lengths(own.where(informed, torch.nan))
    outages = (lengths > reach) & (informed.sum(0) >= 2 * reach)
    had_sources = sources.mean(varies.any(0).float(), weighted=False) > 0
    silent = _to_nearest_reading(near.where(near > 0, torch.nan)) >= min(reach, len(own))
    alone = silent & had_sources & (own.sum(0) >= _FEWEST_READINGS)
    return outages | (alone & signals.targets.isnan() & varies)


def _gap_lengths(values: Tensor) -> Tensor:
    """The rows from the reading before each cell to the one after, or to the series' end."""
    line, rows = interpolated(values[None]), torch.arange(len(values))[:, None, None]
    return line.before[0].minimum(rows + 1) + line.after[0].minimum(len(values) - rows)


def across_outages(scaled: Tensor, signals: Signals, outages: Tensor, reach: int) -> Tensor:
    """A sensor follows its season. How far it was from that at the ends of the outage fades as it
    does elsewhere in the series, and the band widens to match: a Gauss-Markov bridge."""
    scale = signals.preprocessor.scale
    warped = scale.warp(scaled)
    known = warped[1].masked_fill(outages, torch.nan)
    usual = _seasonal_curve(known, signals.phases)
    for _ in range(_ROUNDS):  # or else scattered gaps make slow changes look like a season
        usual = _seasonal_curve(usual + interpolated_series(known - usual), signals.phases)
    anomalies = known - usual
    variance = anomalies.square().nanmean(0)
    lag = int(_gap_lengths(known)[outages].median().clamp(1, reach))
    # By the differences, since with gaps a mean of products is too noisy to tell 0.9 from 1.
    correlation = 1 - (anomalies[lag:] - anomalies[:-lag]).square().nanmean(0) / variance / 2
    memory = (correlation.nan_to_num().clamp(1e-6) ** (1 / lag)).clamp(max=_MOST_MEMORY)
    line = interpolated(anomalies[None])
    left, right = memory ** line.before[0], memory ** line.after[0]
    point = usual + line.values[0] * (left + right) / (1 + left * right)
    unknown = (1 - left**2) * (1 - right**2) / (1 - (left * right) ** 2)
    found = scale.unwarp(point + _deviates() * (variance * unknown).sqrt())
    # Bursts have no season to follow, and their fills keep the total as they are.
    bursts = signals.preprocessor.quantities.of_signals(lambda each: each.jumps and each.adds_up)
    return found.where(outages & scale.varies & ~found.isnan() & ~torch.from_numpy(bursts), scaled)


def _seasonal_curve(values: Tensor, phases: Tensor) -> Tensor:
    """A regression of each column on the phases and a constant."""
    x = torch.cat([phases, torch.ones(len(values), 1)], 1)
    columns, products = values.flatten(1), (x[:, :, None] * x[:, None]).flatten(1)
    gram = (present(columns).T @ products).unflatten(1, (x.shape[1], -1))
    weights = solve_ridge(gram, (columns.nan_to_num().T @ x)[..., None], 1.0)
    return (x @ weights[..., 0].T).view_as(values)


def from_neighbors(unscaled: Tensor, signals: Signals, reach: int) -> Tensor:
    """For a sensor that is dead or has no reading, the neighbours' mean, which is as uncertain as
    the sensors differ. Near a reading of its own, it meets that."""
    preprocessor, readings = signals.preprocessor, torch.from_numpy(signals.encoded)
    scale, dead = preprocessor.scale, preprocessor.dead
    unread = scale.empty & readings.isnan().all(0)
    if not (unread | dead).any():
        return unscaled
    others = unscaled[1].masked_fill(unread | dead, torch.nan)
    spread = (others - others.nanmean(-1, keepdim=True)).square().nanmean(-1, True).sqrt()
    point = unscaled[1]
    if dead.any():
        near = preprocessor.neighbors_mean(others)
        differences = (readings - near).float()
        # A stuck sensor's readings say nothing of how far it lies from the others.
        offset = differences.nanmedian(0).values.nan_to_num() * scale.varies
        distances = _to_nearest_reading(differences)
        closeness = (-distances / _FADING).exp()
        point = point.where(~dead, near + offset.lerp(interpolated_series(differences), closeness))
        growth = (1 - closeness**2).sqrt() * (1 + _DRIFT * (distances / reach).clamp(1).log2())
        uncertain = preprocessor.neighbors_mean((unscaled[2] - others) / _deviates()[2])
        spread = (spread.hypot(uncertain) * growth).where(dead, spread)
    band = point + _deviates() * spread
    positive = scale.positive & (~dead | scale.positive.all(1, keepdim=True))
    band = band.where(~positive | (band > 0) | band.isnan(), 0)
    return band.where((unread | dead) & readings.isnan(), unscaled)
