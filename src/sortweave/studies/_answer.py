"""A study's answer in a sentence, and what a reader must know beside it."""

import math

from sortweave._wording import counted, listed, points, probability, span
from sortweave.studies._analysis import BETTER, TOO_FEW, UNDECIDED, WORSE, Analysis, Comparison
from sortweave.studies._statistics import seeds_needed

_MOST_CLAUSES = 4
_FEW_SAMPLES = 5


def answer(analysis: Analysis) -> str:
    comparisons, measure = analysis.comparisons, f"{analysis.manifest.compare_on} accuracy"
    if not analysis.done:
        return "No run has finished yet."
    if not comparisons:
        means = [f"{_quoted(s.name)} {points(s.mean)}%" for s in analysis.samples if s.outcomes]
        return f"Nothing is compared; the mean {measure} is: {listed(means)}."
    if all(comparison.verdict == TOO_FEW for comparison in comparisons):
        runs = min(len(side.scores) for c in comparisons for side in (c.variant, c.reference))
        needed = max(seeds_needed(len(comparisons)), runs + 1)  # tied scores can take one more
        return (
            f"Too few runs to tell: with {counted(len(comparisons), 'comparison')}, nothing can "
            f"reach significance under {needed} seeds a variant."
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
    details = []
    if comparison.verdict == UNDECIDED:
        details.append(f"{points(comparison.difference, '+')} points")
    if interval := span(*comparison.interval):
        details.append(f"95% interval {interval}")
    if comparison.verdict != WORSE:
        details.append(f"p = {probability(comparison.p_holm)}")
    return _clause([comparison]) + (f" ({', '.join(details)})" if details else "")


def _clause(group: list[Comparison]) -> str:
    """Comparisons that share a verdict and a reference."""
    names = listed([_quoted(each.variant.name) for each in group])
    reference, one = _quoted(group[0].reference.name), len(group) == 1
    if group[0].verdict == UNDECIDED:
        return f"{names} {'shows' if one else 'show'} no detectable difference from {reference}"
    if group[0].verdict == TOO_FEW:
        return f"{names} {'has' if one else 'have'} too few runs against {reference}"
    verb, sign = ("beat", 1) if group[0].verdict == BETTER else ("trail", -1)
    margins = [sign * each.difference for each in group]
    claim = f"{names} {verb}{'s' * one} {reference}"
    if min(margins) <= 0:  # the test goes by ranks, and a few bad runs can outweigh them
        return f"{claim} in most pairs of runs, though not {'' if one else 'all '}on average"
    return f"{claim} by {_range(margins)} points"


def _range(fractions: list[float]) -> str:
    return " to ".join(dict.fromkeys([points(min(fractions)), points(max(fractions))]))


def cautions(analysis: Analysis) -> list[str]:
    found = []
    if 0 < analysis.done < analysis.planned:
        found.append(
            f"Only {analysis.done:,} of {analysis.planned:,} runs are done. Stopping a study "
            "because it looks significant makes its p-values too small."
        )
    if diverged := [f"{s.diverged} of {_quoted(s.name)}" for s in analysis.samples if s.diverged]:
        found.append(f"Runs diverged: {listed(diverged)}. Each counts as an accuracy of 0.")
    decided = (each for each in analysis.comparisons if each.verdict in (BETTER, WORSE))
    sizes = [(abs(each.difference), each.variant.entry.held_out or math.inf) for each in decided]
    if thin := [size for margin, size in sizes if margin * size < _FEW_SAMPLES]:
        found.append(
            f"A margin here is under {_FEW_SAMPLES} of the {thin[0]:,} "
            f"{analysis.manifest.compare_on} samples, so other samples could reverse it."
        )
    undecided = [each for each in analysis.comparisons if each.verdict == UNDECIDED]
    if limits := [each.detectable for each in undecided if not math.isnan(each.detectable)]:
        found.append(
            "Where none was detected, a difference may still exist: this study could reliably "
            f"find only a gain of at least {_range(limits)} points."
        )
    return found
