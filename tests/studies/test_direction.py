"""A score has a direction: its name's, or the one that is given."""

import json
from pathlib import Path

import pandas as pd
import pytest

from sortweave import UserError, studies
from sortweave.studies._direction import usually_lower
from tests.helpers import command
from tests.studies.helpers import run

pytestmark = pytest.mark.usefixtures("no_pictures")

STUDY = {"seeds": 4, "variants": {"base": {"level": 0.30}, "new": {"level": 0.49}}}


def runs(score):
    levels = [level + seed / 1000 for level in (0.30, 0.49) for seed in range(5)]
    return pd.DataFrame({"variant": ["base"] * 5 + ["new"] * 5, score: levels})


def level_of(seed, level):
    return level + seed % 7 / 1000


@pytest.mark.parametrize(
    ("names", "lower"),
    [
        (["val_loss", "valLoss", "eval/RMSE", "dice_loss", "Top-1 error", "test sMAPE"], True),
        (["mean_squared_error", "cross_entropy", "negative log likelihood", "log_loss"], True),
        (["latency_ms", "false_positive_rate", "false negative rate"], True),
        (["val_acc", "metrics.F1", "R²", "mAP@50", "mIoU", "roc_auc_score", "BLEU-4"], False),
        (["neg_mean_absolute_error", "log_likelihood", "average_precision", "top5_acc"], False),
        (["score", "", "accuracy_drop", "error_reduction", "loss_ratio", "1-accuracy"], None),
    ],
)
def test_names(names, lower):
    assert {name: usually_lower(name) for name in names} == dict.fromkeys(names, lower)


def test_the_lower_loss_wins():
    runs("val_loss").to_csv("runs.csv")
    assert '"new" trails "base"' in command("compare runs.csv --score val_loss").stdout
    for results in (
        studies.compare("runs.csv", score="val_loss"),
        run(STUDY, function=level_of, score="val_loss"),
    ):
        assert results.summary.verdict[1] == "worse"


def test_any_other_name_is_refused_until_it_is_given():
    runs("drift").to_csv("runs.csv")
    line = "compare runs.csv --score drift"
    assert "--lower-is-better or --higher-is-better" in command(line, 2).stderr
    assert '"new" beats' in command(f"{line} --higher-is-better").stdout
    with pytest.raises(UserError, match="the function's number is better lower or higher"):
        run(STUDY, function=level_of)
    assert not Path("out").exists()


def test_what_is_given_overrules_the_name_and_stays_with_the_folder():
    results = run(STUDY, function=level_of, score="loss", lower_is_better=False)
    assert results.summary.verdict[1] == studies.report("out").summary.verdict[1] == "better"
    run(STUDY, "other", function=level_of, lower_is_better=True)
    assert run(STUDY, "other", function=level_of).summary.verdict[1] == "worse"


def test_a_stored_study_that_took_a_higher_loss_for_better_is_put_right():
    run(STUDY, function=level_of, score="loss", lower_is_better=False)
    stored = json.loads(Path("out/study.json").read_text())
    del stored["direction_given"]
    Path("out/study.json").write_text(json.dumps(stored))
    assert studies.report("out").summary.verdict[1] == "worse"
