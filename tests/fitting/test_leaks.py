"""With no option, nothing that is tested is a near copy of what was trained on."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.ndimage import gaussian_filter1d
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from sortweave import UserError, estimators, evaluation
from sortweave._supervised import SampleJob
from sortweave._verdict import Request
from tests.fitting.samples import problem
from tests.helpers import command

pytestmark = [
    pytest.mark.usefixtures("no_drawing"),
    pytest.mark.filterwarnings("ignore::UserWarning"),
]

RANDOM = np.random.default_rng(0)
PATIENTS = np.arange(450) // 15
DIAGNOSES = RANDOM.permutation(["ill", "well"] * 15)[PATIENTS]
NOISE = pd.DataFrame(RANDOM.normal(size=(450, 4)), columns=list("abcd"))
# Each patient has a level of their own, which says nothing about the diagnosis.
LEVELS = NOISE / 10 + RANDOM.normal(size=(30, 4))[PATIENTS]
SMOOTH = pd.DataFrame(gaussian_filter1d(RANDOM.normal(size=(600, 6)), 8, axis=0)).add_prefix("s")
UNRELATED = np.where(gaussian_filter1d(RANDOM.normal(size=600), 6) > 0, "up", "down")
HOURS = pd.date_range("2024-01-01", periods=600, freq="h")
COINS = RANDOM.choice(["x", "y"], 450)
SHUFFLED = RANDOM.permutation(450)
FLOOD = 100 * np.exp(-(((np.arange(600) - 300) / 8) ** 2))


@pytest.fixture(autouse=True)
def _elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def classifier(**options):
    return estimators.ReceptiveGraphClassifier(max_epochs=2, encoding="standard", **options)


def by_command(frame, y):
    frame.assign(label=y).to_csv("table.csv", index=False)
    printed = command("fit table.csv --target label --set max_epochs=2 --out out").stdout
    result = json.loads(Path("out/result.json").read_text())
    assert result["answer"] in printed
    return result


def by_python(frame, y):
    result = evaluation.evaluate(classifier(), frame, y)
    assert len(result.estimator.predict(frame)) == len(frame)  # with its ids and times
    return result.to_dict()


def planned_by_command(frame, y, **options):
    found = problem(frame.assign(label=y), **options)
    return found.how, found.samples


def planned_by_python(frame, y, **options):
    model = estimators.ReceptiveGraphRegressor() if y.dtype == float else classifier()
    job = SampleJob(model, Request(X=frame, y=y, **options))
    return job._splitter.how, job._samples


both_runs = pytest.mark.parametrize("run", [by_command, by_python])
both_plans = pytest.mark.parametrize("plan", [planned_by_command, planned_by_python])


def best(result):
    return max(each[result["metric"]] for each in result["scores"].values())


@both_runs
def test_patients_are_held_out_whole(run):
    frame = LEVELS.assign(patient_id=PATIENTS + 100).iloc[SHUFFLED]
    result = run(frame, DIAGNOSES[SHUFFLED])
    assert result["answer"].endswith("Split by group in 'patient_id'.")
    assert (result["split"], result["test_rows"], result["cautions"]) == ("group", 90, [])


def test_random_diagnoses_then_score_no_better_than_chance():
    """Six patients are tested, so it takes many tables to see the chance level."""

    def nearest_neighbor(seed, **options):
        y = np.random.default_rng(seed).permutation(["ill", "well"] * 15)[PATIENTS]
        job = SampleJob(classifier(), Request(X=LEVELS.assign(patient_id=PATIENTS), y=y, **options))
        train, test = (job._samples[rows] for rows in job.folds[0])
        return KNeighborsClassifier(1).fit(train.x, train.y).score(test.x, test.y)

    assert 0.4 < np.mean([nearest_neighbor(seed) for seed in range(40)]) < 0.6
    assert nearest_neighbor(0, split="random") > 0.95


@both_runs
def test_an_id_in_a_sorted_table_is_no_signal(run):
    result = run(NOISE.assign(record_no=1000 + 7 * np.arange(450)), np.sort(COINS))
    assert result["answer"].endswith("Split at random.")
    assert best(result) < 0.65


@both_runs
def test_timed_rows_are_split_by_time(run):
    order = RANDOM.permutation(600)
    result = run(SMOOTH.assign(time=HOURS).iloc[order], UNRELATED[order])
    assert result["answer"].endswith("Split by time.")
    assert best(result) < 0.75
    at_random = evaluation.evaluate(classifier(), SMOOTH, UNRELATED, split="random").to_dict()
    assert best(at_random) > 0.85
    assert "may be far too high" in at_random["cautions"][0]


@both_plans
@pytest.mark.parametrize(
    ("ids", "group"),
    [
        ({"Subject": [f"S{each:02}" for each in PATIENTS]}, "Subject"),
        ({"patientID": PATIENTS}, "patientID"),
        ({"Participant No.": PATIENTS * 1.0}, "Participant No."),
        ({"session": np.arange(450) % 3, "subj": PATIENTS}, "subj"),
        ({"visit_id": np.arange(450) // 5, "device_id": PATIENTS}, "device_id"),
        ({"user": PATIENTS, "date": HOURS[:450]}, "user"),
        ({"class_id": (DIAGNOSES == "ill") * 1, "mrn": PATIENTS}, "mrn"),
    ],
)
def test_the_column_that_groups_the_rows_is_found(plan, ids, group):
    how, samples = plan(LEVELS.assign(**ids), DIAGNOSES)
    assert (how, samples.group_name, samples.inputs.columns) == ("group", group, list("abcd"))
    assert len(set(samples.groups)) == 30


@both_plans
@pytest.mark.parametrize(
    "columns",
    [
        {"id": NOISE.a * 3},  # a current
        {"NO": PATIENTS[SHUFFLED]},  # nitric oxide
        {"user": NOISE.b.abs()},  # a share of a processor's time
        {"number_of_rooms": PATIENTS[SHUFFLED] % 6},
        {"patient": (NOISE.d > 0) * 1},  # or a control
        {"price": (NOISE.c.abs() * 1e8).astype(int) + 20_000_000},
        {"time": NOISE.c.abs()},  # a duration
        {"dose": PATIENTS[SHUFFLED] + 100 * (COINS == "x")},  # a threshold gives the label
    ],
)
def test_independent_rows_keep_their_columns_and_a_random_split(plan, columns):
    how, samples = plan(NOISE.assign(**columns), COINS)
    assert (how, samples.inputs.columns) == ("random", [*"abcd", *columns])


@both_plans
@pytest.mark.parametrize(
    "times",
    [
        {"when": HOURS.strftime("%d/%m/%Y %H:%M")},
        {"timestamp": HOURS.as_unit("s").asi8},
        {"time": HOURS.as_unit("s").asi8},
        {"created_at": HOURS.as_unit("ms").asi8},
        {"Time (s)": np.arange(600) / 50},
        {"recorded": pd.date_range("2023", periods=600).strftime("%Y%m%d").astype(int)},
        {"year": HOURS.year, "month": HOURS.month, "day": HOURS.day, "hour": HOURS.hour},
    ],
)
def test_times_in_any_spelling_put_the_rows_in_order(plan, times):
    order = np.random.default_rng(0).permutation(600)
    for options in ({}, {"split": "time"}):
        how, samples = plan(SMOOTH.assign(**times).iloc[order], UNRELATED[order], **options)
        assert how == "time"
        assert np.allclose(samples.x[:, :6], SMOOTH)


@both_plans
def test_a_date_of_birth_is_not_the_time_of_a_row(plan):
    assert plan(NOISE.assign(date_of_birth=HOURS[SHUFFLED]), COINS)[0] == "random"


@pytest.mark.parametrize("index", [HOURS, HOURS.to_period(), HOURS - HOURS[0]])
def test_an_index_of_times_counts_as_a_column(index):
    seen = []

    class Spy(SVC):
        def fit(self, X, y):
            seen.append(X.index)
            return super().fit(X, y)

    frame = SMOOTH.set_axis(index)[::-1]
    result = evaluation.evaluate(classifier(), frame, UNRELATED[::-1], baselines={"spy": Spy()})
    assert list(seen[0]) == list(index[:480])
    assert list(result.predictions.truth) == list(UNRELATED[480:])


@both_plans
def test_rows_that_follow_one_another_need_no_times(plan):
    assert plan(SMOOTH, UNRELATED)[0] == "time"
    assert plan(LEVELS, DIAGNOSES)[0] == "time"


def with_spikes(values, share=0.01, size=30):
    random = np.random.default_rng(1)
    return values + size * np.asarray(values).std() * (random.random(values.shape) < share)


@both_plans
@pytest.mark.parametrize(
    ("frame", "y"),
    [
        (SMOOTH.drop(columns="s0"), with_spikes(SMOOTH.s0.to_numpy())),
        (SMOOTH.drop(columns="s0"), np.where(np.arange(600) == 77, 999, SMOOTH.s0)),
        (with_spikes(SMOOTH), UNRELATED),
        (SMOOTH, FLOOD + np.random.default_rng(0).normal(size=600)),
    ],
    ids=["in the target", "a single one", "in the signals", "a flood among noise"],
)
def test_spikes_do_not_hide_that_rows_follow_one_another(plan, frame, y):
    assert plan(frame, y)[0] == "time"
    order = np.random.default_rng(0).permutation(600)
    assert plan(frame.iloc[order].reset_index(drop=True), y[order])[0] == "random"


@both_plans
def test_sparse_rows_that_are_sorted_by_label_do_not_follow_one_another(plan):
    labels = np.sort(COINS)
    least = np.where(labels == "x", 0.5, 1.5)
    sparse = NOISE.where(NOISE.gt(least, axis=0), 0)
    assert plan(sparse, labels)[0] == "random"


@both_plans
@pytest.mark.parametrize(
    ("frame", "y", "cause"),
    [
        (NOISE.assign(who=PATIENTS), DIAGNOSES, "'who' has much the same target"),
        (NOISE.assign(who=PATIENTS[SHUFFLED]), DIAGNOSES[SHUFFLED], "'who' has much"),
        (NOISE.assign(cow=PATIENTS[SHUFFLED]), LEVELS.a[SHUFFLED].to_numpy(), "'cow' has much"),
        (NOISE.assign(cow=PATIENTS[SHUFFLED]), with_spikes(LEVELS.a.values[SHUFFLED]), "'cow' has"),
        (NOISE.assign(cow=PATIENTS), np.where(NOISE.a > 1, "ill", DIAGNOSES), "'cow' has much"),
        (NOISE.assign(ticket=np.arange(450) ** 2), np.sort(COINS), "'ticket' numbers the rows"),
        (SMOOTH, np.sort(UNRELATED), "each class comes in one stretch"),
        (NOISE.assign(site_id=PATIENTS % 3), COINS, "share each value of 'site_id'"),
        (NOISE.assign(shop_id=PATIENTS, item_id=np.arange(450) % 15), COINS, "'shop_id' and"),
        (NOISE.assign(shop_id=PATIENTS, day=HOURS[:450]), COINS, "to test on later rows"),
    ],
)
def test_where_it_cannot_be_told_the_option_is_named(plan, frame, y, cause):
    with pytest.raises(UserError, match=f"Cannot tell.*{cause}.*(--split random|split='random')"):
        plan(frame, y)
    assert plan(frame, y, split="random")[0] == "random"


def test_names_that_are_ignored_or_in_the_index_may_group_the_rows_too():
    names, frame = [f"P{each}" for each in PATIENTS[SHUFFLED]], LEVELS.iloc[SHUFFLED]
    with pytest.raises(UserError, match=r"share a value of 'USUBJID' have much the same.*--group"):
        planned_by_command(frame.assign(USUBJID=names), DIAGNOSES[SHUFFLED], ignore=["USUBJID"])
    with pytest.raises(UserError, match="share a value of 'the index'"):
        planned_by_python(frame.set_axis(names), DIAGNOSES[SHUFFLED])
    assert planned_by_command(frame.assign(note=names), COINS, ignore=["note"])[0] == "random"


@pytest.mark.parametrize("rows", [40, 150, 2_000])
def test_whole_numbers_that_cause_the_target_are_never_taken_for_ids(rows):
    for seed in range(10):
        random = np.random.default_rng(seed)
        x = random.integers(0, [12, 24, 60], (rows, 3))
        for cause in (x[:, 0], np.sin(x[:, 1] / 24 * 2 * np.pi), (x[:, 2] - 30.0) ** 2):
            y = cause / cause.std() + random.normal(0, random.uniform(0, 1), rows)
            assert (
                planned_by_python(x, y)[0] == planned_by_python(x, y > np.median(y))[0] == "random"
            )


def test_targets_in_another_order_than_their_rows_are_refused():
    with pytest.raises(UserError, match=r"same index in two orders.*y\.loc\[X\.index\]"):
        planned_by_python(NOISE.iloc[SHUFFLED], pd.Series(COINS))


def test_a_column_that_is_given_as_the_groups_is_no_signal_under_any_name():
    _, samples = planned_by_python(LEVELS.assign(who=PATIENTS), DIAGNOSES, groups=PATIENTS)
    assert samples.inputs.columns == list("abcd")


def test_a_given_test_set_loses_its_ids_too():
    frame = LEVELS.assign(patient_id=PATIENTS)
    test = frame[300:], DIAGNOSES[300:]
    result = evaluation.evaluate(classifier(), frame[:300], DIAGNOSES[:300], test=test)
    assert result.answer.endswith("Tested on the given test set.")
    assert list(result.estimator.feature_names_in_) == list("abcd")


def test_windows_never_span_two_subjects_and_an_id_of_events_cuts_no_trial():
    frame = LEVELS.assign(label=DIAGNOSES, subject=PATIENTS)
    found = problem(frame, window=4)
    assert (found.how, len(found.samples)) == ("group", 30 * 3)
    events = LEVELS.assign(label=DIAGNOSES, trial=PATIENTS, event_id=np.arange(450) % 15)
    assert problem(events, trial="trial").samples.x.shape == (30, 1, 15, 4)


@both_runs
def test_with_a_rare_class_every_model_is_trained_for_balanced_accuracy(run):
    rare = np.arange(450) % 20 == 0
    result = run(NOISE + 0.9 * rare[:, None], np.where(rare, "fault", "fine"))
    assert (result["metric"], result["cautions"]) == ("balanced_accuracy", [])
    assert result["scores"]["linear model"]["balanced_accuracy"] > 0.7


def test_the_network_and_a_users_baseline_find_the_rare_class_too():
    rare = np.arange(450) % 20 == 0
    model = estimators.ReceptiveGraphClassifier(max_epochs=30, encoding="standard")
    mine = {"SVM": SVC(kernel="linear"), "MLP": None, "boosted trees": None}
    x = NOISE + 0.7 * rare[:, None]
    result = evaluation.evaluate(model, x, rare, baselines=mine)
    found = result.predictions.query("truth")
    assert found[["graph network", "SVM"]].mean().min() >= 0.4
    assert not SVC(kernel="linear").fit(x, rare).predict(x).any()  # as it would be without weights
    assert (model.class_weight, mine["SVM"].class_weight) == (None, None)
