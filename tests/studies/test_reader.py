"""From a study file to a recipe for each variant."""

import numpy as np
import pytest
import torch

from sortweave.studies._reader import read_study
from tests.studies.helpers import TINY, run


def references(study, **options):
    return {each.name: each.references for each in read_study(study, **options).variants}


def test_a_grid_is_the_product_of_its_lists_beside_the_named_variants():
    grid = {"model": {"owa_position": [2, 3]}, "model.owa_order": ["sum", "max"]}
    plain = {"plain": {"unset": ["model.owa_position"]}}
    first, *others = read_study({"recipe": "digits-owa", "grid": grid, "variants": plain}).variants
    assert "owa_position" not in first.recipe.model.options
    assert [each.name for each in others] == [
        f"owa_position={position}, owa_order={order}"
        for position in (2, 3)
        for order in ("sum", "max")
    ]
    assert others[1].recipe.model.options["owa_order"] == "max"
    assert {each.references for each in others} == {("plain",)}


@pytest.mark.parametrize(
    ("default", "own", "expected"),
    [
        (None, {}, ["", "a", "a"]),
        ("b", {}, ["b", "", "b"]),
        (["a", "b"], {}, ["", "", "ab"]),
        ([], {}, ["", "", ""]),
        (None, {"reference": "b"}, ["", "", "b"]),
        ("a", {"reference": "b"}, ["", "a", "b"]),
        ("a", {"reference": []}, ["", "a", ""]),
    ],
)
def test_references(default, own, expected):
    study = {"reference": default, "variants": {"a": {}, "b": {}, "c": own}}
    assert ["".join(each) for each in references(study).values()] == expected


def test_chosen_variants_bring_their_references():
    study = {"reference": "a", "variants": {"a": {}, "b": {}, "c": {"reference": "b"}, "d": {}}}
    assert list(references(study, variants=["c"])) == ["a", "b", "c"]


def test_keys_apply_from_the_recipe_to_the_variant():
    study = {
        "recipe": "digits-graph",
        "model": {"maps": 1, "hidden": 1, "units": 1, "dropout": 0.1},
        "scales": {"small": {"seeds": 3, "model": {"hidden": 2, "units": 2, "dropout": 0.2}}},
        "variants": {"a": {"model.dropout": 0.4, "model.init": None}},
    }
    read = read_study(study, scale="small", overrides={"model.units": 3, "model.dropout": 0.3})
    assert read.seeds == 3
    assert read.variants[0].recipe.model.options == {
        **{"first": "graph", "kernel_size": 13},
        **{"maps": 1, "hidden": 2, "units": 3, "dropout": 0.4},
    }


@pytest.mark.usefixtures("no_pictures")
def test_files_are_found_beside_the_study(tmp_path):
    home = tmp_path / "home"
    (home / "recipes").mkdir(parents=True)
    np.savez(home / "own.npz", x=np.random.default_rng(0).random((30, 5)), y=np.arange(30) % 2)
    (home / "recipes" / "base.toml").write_text('model = { name = "mnist_net", first = "dense" }')
    (home / "study.toml").write_text(
        'recipe = "recipes/base.toml"\nseeds = 1\ndata.name = "own.npz"\ntraining.epochs = 1\n'
        "[grid]\nmodel.units = [2, 3]"
    )
    assert list(run("home/study.toml").runs.variant) == ["units=2", "units=3"]


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({"seed": 3}, {}, "Unknown key seed;.* Did you mean 'seeds'"),
        ({"seeds": 0}, {}, "seeds should be greater than or equal to 1; found 0"),
        ({}, {"seeds": 10**9}, "up to 100,000 runs"),
        ({"version": 2}, {}, "format version 2.*Upgrade"),
        ({"variants": {}}, {}, r"needs \[variants\] or a \[grid\]"),
        ({"variants": ["a"]}, {}, "variants should be a table"),
        ({"variants": {"a": {"referenc": "b"}}}, {}, "variants.a.referenc;.* mean 'reference'"),
        ({"variants": {"a": {"training.epoch": 1}}}, {}, "Variant 'a'.* mean 'epochs'"),
        ({"variants": {"a": {"model.unit": 1}}}, {}, "Variant 'a'.* mean 'units'"),
        ({"variants": {"a": {}, "b": {"reference": "b"}}}, {}, "reference of variant 'b'"),
        ({"variants": {"a\nb": {}}}, {}, "one line of visible text"),
        ({"variants": {"a": {}, "b": {"model.units": 500}}}, {}, "'a' and 'b' have the same"),
        ({"reference": "wid"}, {}, "reference must be one of.*Did you mean 'wide'"),
        ({"grid": {"model.units": 3}}, {}, "grid.model.units must be a list"),
        ({"grid": {"units": [3]}}, {}, r"\[grid\]: Unknown key units"),
        ({"grid": {"model.units": [3, 3]}}, {}, "found 'units=3' twice"),
        ({"grid": {f"model.k{i}": [1, 2] for i in range(40)}}, {}, "up to 100,000 points"),
        ({"recipe": "digits-owl"}, {}, "Did you mean 'digits-owa'"),
        ({"compare_on": "validation"}, {}, "needs a validation split"),
        ({}, {"scale": "small"}, "scale must be one of 'full'; found 'small'"),
        ({}, {"variants": ["wid"]}, "Did you mean 'wide'"),
        ({}, {"workers": 0}, "workers must be at least 1"),
        ({}, {"cluster": "tcp://127.0.0.1:1"}, "found --workers too"),
        ({}, {"model": torch.nn.Linear(1, 1)}, "every run needs a fresh one"),
        ({}, {"model": {"other": torch.nn.Linear}}, "Each key of model must be one of"),
    ],
)
def test_a_mistake_is_named_before_anything_is_written(tmp_path, changes, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        run(TINY | changes, **options)
    assert not (tmp_path / "out").exists()
