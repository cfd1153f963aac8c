"""The tables of a study's report."""

import math

from sortweave._reports import TextTable
from sortweave._wording import counted, points, probability, setting, span, with_spread
from sortweave.studies._analysis import Analysis, Comparison, Sample

_DIFFERS = " †"


def accuracy_table(analysis: Analysis, brief: bool = False) -> TextTable:
    """Each variant's accuracy; in brief, its comparisons too, to fit a terminal."""
    manifest = analysis.manifest
    headings = ["Variant", ">Runs", ">Diverged", ">Accuracy %", ">Published %"]
    rows = [_accuracy_cells(sample) for sample in analysis.samples]
    if brief:
        headings += ["Against", ">Difference", ">Holm p", "Verdict"]
        rows = [_accuracy_cells(sample) + _brief_cells(each) for sample, each in analysis.rows]
    notes = [
        f"Mean ± standard deviation of the {manifest.compare_on} accuracy after the last epoch."
    ]
    notes += _published_notes(analysis, "accuracy")
    return TextTable(f"{manifest.compare_on.capitalize()} accuracy", headings, rows, notes)


def _accuracy_cells(sample: Sample) -> list[str]:
    theirs, published = "", sample.entry.published
    if published is not None and published.accuracy is not None:
        spread = "" if published.std is None else f"{published.std:.2f}"
        theirs = with_spread(f"{published.accuracy:.2f}", spread)
        theirs += _DIFFERS * (not sample.as_published)
    ours = with_spread(points(sample.mean), points(sample.std))
    return [sample.name, str(len(sample.outcomes)), str(sample.diverged or ""), ours, theirs]


def _brief_cells(each: Comparison | None) -> list[str]:
    if each is None:
        return [""] * 4
    return [
        each.reference.name,
        points(each.difference, "+"),
        probability(each.p_holm),
        each.verdict,
    ]


def _published_notes(analysis: Analysis, figure: str) -> list[str]:
    quoted = [s for s in analysis.samples if getattr(s.entry.published, figure, None) is not None]
    notes = (
        [f"Published: {analysis.manifest.source}"] if quoted and analysis.manifest.source else []
    )
    if not all(sample.as_published for sample in quoted):
        notes.append("† Published for other settings than ours, so the figures are not comparable.")
    return notes


def comparison_table(analysis: Analysis) -> TextTable:
    headings = ["Variant", "Against", "Verdict", ">Difference", ">95% interval", ">p", ">Holm p"]
    rows = [
        [
            *(each.variant.name, each.reference.name, each.verdict),
            *(points(each.difference, "+"), span(*each.interval)),
            *(probability(each.p_value), probability(each.p_holm), points(each.detectable)),
        ]
        for each in analysis.comparisons
    ]
    notes = [
        "Differences are in points of accuracy, with Welch's interval, which is not corrected for "
        "the number of comparisons. p is from a one-sided Mann-Whitney U test that the variant is "
        f"better, and Holm p corrects it for {counted(len(rows), 'comparison')}. Better means a "
        "Holm p under 0.05, and worse the same for the opposite test.",
        "Detectable is the true gain that a study of this size finds four times in five. All of "
        "this covers the chance in training, not the chance in which samples were held out.",
    ]
    return TextTable("Comparisons", [*headings, ">Detectable"], rows, notes)


def time_table(analysis: Analysis) -> TextTable:
    by_name = {sample.name: sample for sample in analysis.samples}
    rows = []
    for sample in analysis.samples:
        reference = by_name[sample.entry.references[0]] if sample.entry.references else None
        ours, published = _seconds(sample)
        our_base, published_base = _seconds(reference)
        rows.append(
            [
                sample.name,
                "" if sample.parameters is None else f"{sample.parameters:,}",
                _figure(ours, "{:.3g}" if ours < 100 else "{:,.0f}"),
                _figure(ours / our_base, "{:.2f}x"),
                _figure(published, "{:.2f}" + _DIFFERS * (not sample.as_published)),
                _figure(published / published_base, "{:.2f}x"),
            ]
        )
    headings = ["Variant", ">Parameters", ">Seconds", ">Ratio", ">Published s", ">Published ratio"]
    notes = [
        "The median over runs and epochs, without evaluation or the first of several epochs. The "
        "ratio is to the variant's first reference. Whatever else ran on the machine is in these "
        f"times. Measured on: {_hardware(analysis)}.",
        *_published_notes(analysis, "seconds"),
    ]
    return TextTable("Time per epoch", headings, rows if analysis.done else [], notes)


def _seconds(sample: Sample | None) -> tuple[float, float]:
    """Ours, and the published."""
    if sample is None:
        return math.nan, math.nan
    return sample.epoch_seconds, getattr(sample.entry.published, "seconds", None) or math.nan


def _figure(value: float, form: str) -> str:
    return "" if math.isnan(value) else form.format(value)


def _hardware(analysis: Analysis) -> str:
    results = [outcome.result for sample in analysis.samples for outcome in sample.outcomes]
    kinds = (
        f"{each.get('hardware', each['device'])}, {counted(each['threads'], 'thread')} a run, "
        f"torch {each['torch']}"
        for each in results
    )
    return "; ".join(dict.fromkeys(kinds))


def settings_tables(analysis: Analysis) -> list[TextTable]:
    entries = analysis.manifest.variants
    keys = list(dict.fromkeys(key for entry in entries for key in entry.settings))
    varied = [k for k in keys if len({setting(entry.settings.get(k)) for entry in entries}) > 1]
    own = [
        [e.name, ", ".join(f"{k} = {setting(e.settings[k])}" for k in varied if k in e.settings)]
        for e in entries
    ]
    shared: dict[str, list[str]] = {}
    for key, value in entries[0].settings.items():
        if key not in varied and value is not None:
            table, _, name = key.partition(".")
            shared.setdefault(table, []).append(f"{name} = {setting(value)}")
    departures = dict.fromkeys(
        (key, setting(here), setting(there))
        for entry in entries
        for key, (there, here) in entry.departures.items()
    )
    if analysis.manifest.compare_on != "test" and any(entry.published for entry in entries):
        departures["compare_on", setting(analysis.manifest.compare_on), setting("test")] = None
    return [
        TextTable(
            "† Departures from the published", ["Key", "Ours", "Published"], list(departures)
        ),
        TextTable("By variant", ["Variant", "Settings"], own if varied else []),
        TextTable("Shared", ["Table", "Settings"], [[k, ", ".join(v)] for k, v in shared.items()]),
    ]
