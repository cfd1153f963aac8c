"""The tables of a study's report."""

import math
import statistics
import textwrap
from collections import Counter

from sortweave._reports import TextTable
from sortweave._tasks import ACCURACY
from sortweave._wording import counted, probability, setting, with_spread
from sortweave.studies._analysis import Analysis, Comparison, Sample
from sortweave.studies._folder import FINISHED


def score_table(analysis: Analysis, brief: bool = False) -> TextTable:
    """Each variant's score; in brief, its comparisons too, to fit a terminal."""
    manifest, metric = analysis.manifest, analysis.manifest.metric
    unscored = ">Diverged" if analysis.all_unscored_diverged else ">No score"
    headings = ["Variant", ">Runs", unscored, f">{metric.heading}", ">Published %"]
    rows = [_score_cells(sample) for sample in analysis.samples]
    if brief:
        headings += ["Against", ">Difference", ">Holm p", "Verdict"]
        rows = [_score_cells(sample) + _brief_cells(each) for sample, each in analysis.rows]
    when = ""
    if manifest.compare_on:
        stopping = any(each.settings.get("training.patience") for each in manifest.variants)
        when = " after the last epoch" + (", or with early stopping the best" if stopping else "")
    direction = "Lower" if metric.lower_is_better else "Higher"
    notes = [f"Mean ± standard deviation of the {manifest.measure}{when}. {direction} is better."]
    notes += _published_notes(analysis, "accuracy") if metric == ACCURACY else []
    notes += _cuda_notes(analysis)
    return TextTable(manifest.measure_heading, headings, rows, notes)


def _cuda_notes(analysis: Analysis) -> list[str]:
    manifest = analysis.manifest
    used = dict.fromkeys(
        f"{key} = {setting(entry.settings.get(key))}"
        for key in manifest.cuda_keys
        for entry in manifest.variants
    )
    return [f"On CUDA, this study trains with {', '.join(used)}."] if used else []


def error_curve_table(analysis: Analysis) -> TextTable:
    """The test error at the epochs for which a paper gives it, above the paper's own."""
    quoted = [
        (sample, published)
        for sample in analysis.samples
        if (published := sample.entry.published) and published.error_by_epoch
    ]
    epochs = sorted({epoch for _, published in quoted for epoch in published.error_by_epoch})
    rows = []
    for sample, published in quoted if analysis.manifest.compare_on == "test" else ():
        ours = [*(sample.test_error(epoch) for epoch in epochs), sample.lowest_error(epochs[-1])]
        theirs = [*map(published.error_by_epoch.get, epochs), published.lowest_error]
        rows.append([sample.name, "ours", *map(_percent, ours)])
        rows.append(["", f"published{_mark(sample)}", *map(_percent, theirs)])
    headings = ["Variant", "Test error %", *(f">Epoch {epoch}" for epoch in epochs), ">Lowest"]
    notes = [
        "Ours is the mean over runs, and is blank for an epoch that they did not reach. A run's "
        f"lowest error is chosen on the test samples, among epochs 1 to {max(epochs, default=1)}.",
        *_published_notes(analysis, "error_by_epoch"),
    ]
    return TextTable("Test error by epoch", headings, rows, notes)


def _percent(value: float | None) -> str:
    return "" if value is None else _figure(value, "{:.2f}")


def _score_cells(sample: Sample) -> list[str]:
    theirs, published, metric = "", sample.entry.published, sample.manifest.metric
    if published is not None and published.accuracy is not None and metric == ACCURACY:
        spread = "" if published.std is None else f"{published.std:.2f}"
        theirs = with_spread(f"{published.accuracy:.2f}", spread) + _mark(sample)
    ours = metric.with_spread(sample.mean, sample.std)
    return [sample.name, str(len(sample.outcomes)), str(sample.unscored or ""), ours, theirs]


def _mark(sample: Sample) -> str:
    return "" if sample.as_published else " †"


def _brief_cells(each: Comparison | None) -> list[str]:
    if each is None:
        return [""] * 4
    difference = each.variant.manifest.metric.number(each.difference, "+")
    return [each.reference.name, difference, probability(each.p_holm), each.verdict]


def _published_notes(analysis: Analysis, figure: str) -> list[str]:
    quoted = [s for s in analysis.samples if getattr(s.entry.published, figure, None)]
    notes = (
        [f"Published: {analysis.manifest.source}"] if quoted and analysis.manifest.source else []
    )
    if not all(sample.as_published for sample in quoted):
        notes.append("† Published for other settings than ours, so the figures are not comparable.")
    return notes


def comparison_table(analysis: Analysis) -> TextTable:
    manifest, metric = analysis.manifest, analysis.manifest.metric
    headings = ["Variant", "Against", "Verdict", ">Difference", ">95% interval", ">p", ">Holm p"]
    rows = [
        [
            each.variant.name,
            each.reference.name,
            each.verdict,
            metric.number(each.difference, "+"),
            metric.span(*each.interval),
            probability(each.p_value),
            probability(each.p_holm),
            metric.number(each.detectable),
        ]
        for each in analysis.comparisons
    ]
    interval, test = "Welch's interval", "Mann-Whitney U test"
    chance = "the chance in training, not the chance in which samples were held out"
    if manifest.paired_by:
        interval, test = "the paired t interval", "Wilcoxon signed-rank test"
        chance = f"the variation over {manifest.paired_by}, and takes the pairs to be independent"
    unit = "points of " if metric.unit == "%" else ""
    notes = [
        f"A difference is the variant's mean minus its reference's, in {unit}{metric.title}, with "
        f"{interval}, which is not corrected for the number of comparisons. p is from a one-sided "
        f"{test} that the variant is better, or beside a verdict of worse, that it is worse. "
        f"Holm p corrects it for {counted(len(rows), 'comparison')}, and a verdict needs it under "
        "0.05.",
        "Detectable is the true gain that a study of this size finds four times in five, once it "
        f"has enough runs for a verdict. All of this covers {chance}.",
    ]
    return TextTable("Comparisons", [*headings, ">Detectable"], rows, notes)


def unscored_table(analysis: Analysis) -> TextTable:
    """One row for the runs of a variant that ended alike."""
    counts = Counter(
        (sample.name, status, textwrap.shorten(outcome.result.get("message", ""), 300))
        for sample in analysis.samples
        for outcome in sample.outcomes
        if (status := outcome.status(analysis.manifest)) != FINISHED
    )
    rows = [[name, str(count), *ending] for (name, *ending), count in counts.items()]
    return TextTable("Runs without a score", ["Variant", ">Runs", "Status", "Message"], rows)


def call_time_table(analysis: Analysis) -> TextTable:
    rows = [
        [
            sample.name,
            f"{statistics.median(each.result['seconds'] for each in sample.finished):.3g}",
        ]
        for sample in analysis.samples
        if sample.finished
    ]
    note = f"The median over runs with a score. Measured on: {_hardware(analysis)}."
    return TextTable("Time per run", ["Variant", ">Seconds"], rows, [note])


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
                _figure(published, "{:.2f}" + _mark(sample)),
                _figure(published / published_base, "{:.2f}x"),
            ]
        )
    headings = ["Variant", ">Parameters", ">Seconds", ">Ratio", ">Published s", ">Published ratio"]
    notes = [
        "The median over runs and epochs, without evaluation or the first of several epochs. Any "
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
            table, name = key.split(".", 1) if analysis.manifest.compare_on else ("arguments", key)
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
