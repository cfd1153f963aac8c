"""A study's answer in a sentence, and what a reader must know beside it."""

import math

from sortweave._tasks import Metric
from sortweave._wording import counted, listed, probability
from sortweave.studies._analysis import BETTER, TOO_FEW, UNDECIDED, WORSE, Analysis, Comparison

_MOST_CLAUSES = 4
_FEW_SAMPLES = 5


def answer(analysis: Analysis) -> str:
    comparisons, metric = analysis.comparisons, analysis.manifest.metric
    measure = analysis.manifest.measure + (" (lower is better)" if metric.lower_is_better else "")
    if not analysis.done:
        return "No run has finished yet."
    if all(sample.unscored == len(sample.outcomes) for sample in analysis.samples):
        return "No run has a score."
    if not comparisons:
        known = (sample for sample in analysis.samples if not math.isnan(sample.mean))
        means = [f"{_quoted(sample.name)} {metric.text(sample.mean)}" for sample in known]
        return f"Nothing is compared; the mean {measure} is: {listed(means)}."
    if all(comparison.verdict == TOO_FEW for comparison in comparisons):
        runs = min(len(side.scores) for c in comparisons for side in (c.variant, c.reference))
        # Tied scores can take one more.
        needed = max(analysis.test.seeds_needed(len(comparisons)), runs + 1)
        runs_word = "pairs" if analysis.manifest.paired_by else "seeds a variant"
        return (
            f"Too few runs to tell: with {counted(len(comparisons), 'comparison')}, nothing can "
            f"reach significance under {needed} {runs_word}."
        )
    opening = "In" if analysis.done == analysis.planned else "So far, in"
    if len(comparisons) == 1:
        return f"{opening} {measure}, {_only(comparisons[0])}."
    groups: dict[tuple[str, str], list[Comparison]] = {}
    for verdict in (BETTER, WORSE, UNDECIDED, TOO_FEW):
        for each in comparisons:
            if each.verdict == verdict:
                groups.setdefault((verdict, each.reference.name), []).append(each)
    clauses = list(map(_clause, groups.values()))
    if len(clauses) > _MOST_CLAUSES:
        clauses[_MOST_CLAUSES:] = ["the table has the rest"]
    return f"{opening} {measure}, {'; '.join(clauses)}."


def _quoted(name: str) -> str:
    return f'"{name}"'


def _only(comparison: Comparison) -> str:
    details, metric = [], comparison.variant.manifest.metric
    if comparison.verdict == UNDECIDED and not math.isnan(comparison.difference):
        details.append(metric.number(comparison.difference, "+") + metric.difference_unit)
    if interval := metric.span(*comparison.interval):
        of = " of the difference" if metric.lower_is_better else ""
        details.append(f"95% interval{of} {interval}")
    details.append(f"p = {probability(comparison.p_holm)}")
    return f"{_clause([comparison])} ({', '.join(details)})"


def _clause(group: list[Comparison]) -> str:
    """Comparisons that share a verdict and a reference."""
    names = listed([_quoted(each.variant.name) for each in group])
    reference, one = _quoted(group[0].reference.name), len(group) == 1
    if group[0].verdict == UNDECIDED:
        return f"{names} {'shows' if one else 'show'} no detectable difference from {reference}"
    if group[0].verdict == TOO_FEW:
        return f"{names} {'has' if one else 'have'} too few runs against {reference}"
    verb, sign = ("beat", 1) if group[0].verdict == BETTER else ("trail", -1)
    metric = group[0].variant.manifest.metric
    margins = [(-sign if metric.lower_is_better else sign) * each.difference for each in group]
    claim = f"{names} {verb}{'s' if one else ''} {reference}"
    if any(map(math.isnan, margins)):
        return f"{claim} by the ranks of the runs"
    if min(margins) <= 0:  # the test goes by ranks, and a few bad runs can outweigh them
        return f"{claim} in most pairs of runs, though not {'' if one else 'all '}on average"
    return f"{claim} by {_range(metric, margins)}"


def _range(metric: Metric, differences: list[float]) -> str:
    ends = dict.fromkeys(metric.number(end(differences)) for end in (min, max))
    return " to ".join(ends) + metric.difference_unit


def cautions(analysis: Analysis) -> list[str]:
    found, manifest, metric = [], analysis.manifest, analysis.manifest.metric
    if 0 < analysis.done < analysis.planned:
        found.append(
            f"Only {analysis.done:,} of {analysis.planned:,} runs are done. Stopping a study "
            "because it looks significant makes its p-values too small."
        )
    if unscored := [f"{s.unscored} of {_quoted(s.name)}" for s in analysis.samples if s.unscored]:
        effect = "Each ranks last. Means leave them out, so no difference is given from those."
        if metric.worst is not None:
            effect = f"Each ranks last, and its {metric.title} counts as {metric.worst:g}."
        what = "diverged" if analysis.all_unscored_diverged else "without a score"
        found.append(f"Runs {what}: {listed(unscored)}. {effect}")
    decided = (each for each in analysis.comparisons if each.verdict in (BETTER, WORSE))
    sizes = [(abs(each.difference), each.variant.entry.held_out or math.inf) for each in decided]
    if metric.unit == "%" and (thin := [n for margin, n in sizes if margin * n < _FEW_SAMPLES]):
        found.append(
            f"A margin here is under {_FEW_SAMPLES} of the {thin[0]:,} "
            f"{manifest.compare_on} samples, so other samples could reverse it."
        )
    return found + _power(analysis)


def _power(analysis: Analysis) -> list[str]:
    """What gain the runs could have found, where that bears on how the answer is read."""
    metric = analysis.manifest.metric
    known = [each for each in analysis.comparisons if not math.isnan(each.detectable)]
    if known and analysis.done < analysis.planned:
        gain = _range(metric, [each.detectable for each in known])
        return [f"The runs so far could reliably find only a gain of at least {gain}."]
    if limits := [each.detectable for each in known if each.verdict == UNDECIDED]:
        return [
            "Where none was detected, a difference may still exist: this study could reliably "
            f"find only a gain of at least {_range(metric, limits)}."
        ]
    return []
