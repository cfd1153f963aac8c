import numpy as np
import pytest

from sortweave import data, training
from sortweave.training._recipe_reader import read_recipe

QUICK = {"training.epochs": 1, "training.frozen_epochs": 0}


@pytest.mark.parametrize("name", training.recipe_names())
def test_every_built_in_recipe_trains(name):
    shape = (3, 32, 32) if "cifar" in name else (1, 8, 8)
    x = np.random.default_rng(0).random((10, *shape))
    dataset = data.Dataset.from_arrays(x, np.arange(10) % 2)
    narrow = {"model.width": 0.05} if "owa" in name else {"model.maps": 4}
    narrow = {"model.widths": [2, 4]} if "deep" in name else narrow
    narrow = {"model.blocks": 1} if name == "cifar10-resnet" else narrow
    overrides = {**QUICK, **narrow, "training.frozen_epochs": 1}
    first, second = training.fit(name, data=dataset, overrides=overrides).history
    assert 0 < second["loss"] != first["loss"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_printed_recipe_reads_back_as_it_was(tmp_path, encoding, newline):
    path = tmp_path / "mine.toml"
    path.write_text(training.recipe_text("cifar10-graph"), encoding, newline=newline)
    assert read_recipe(path, {})[0] == read_recipe("cifar10-graph", {})[0]


def test_overrides_set_and_remove_keys_and_leave_the_callers_dict_alone():
    source = {"graph": {"kind": "covariance", "k": 5}}
    recipe, _ = read_recipe(source, {"graph.k": None, "graph.density": 0.1})
    assert (recipe.graph.k, recipe.graph.density) == (None, 0.1)
    assert source == {"graph": {"kind": "covariance", "k": 5}}


def test_another_model_or_graph_does_not_inherit_the_old_ones_options():
    overrides = {"model.width": 0.5, "model.name": "vgg13", "graph.kind": "window"}
    recipe, _ = read_recipe("digits-graph", overrides)
    assert recipe.model.options == {"width": 0.5}
    assert recipe.graph.power == 1


@pytest.mark.parametrize(
    ("graph", "edges"),
    [
        ({"kind": "data"}, 7),  # one given edge, and the self-loops
        ({"kind": "knn", "k": 2}, 12),
        ({"kind": "covariance", "density": 0.5}, 18),
        ({"kind": "window", "size": 3, "stride": 2}, 8),
    ],
)
def test_graphs_for_a_users_file_which_lies_beside_the_recipe(tmp_path, graph, edges):
    x = np.random.default_rng(0).random((20, 6))
    np.savez(tmp_path / "a.npz", x=x, y=np.arange(20) % 2, edge_index=[[0], [1]], positions=x[0])
    (tmp_path / "r.toml").write_text('data.name = "a.npz"\nmodel.name = "mnist_net"')
    result = training.fit(tmp_path / "r.toml", overrides={**QUICK, "graph": graph})
    assert result.model.first.graph.num_edges == edges


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"training.epoch": 3}, r"Unknown key training\.epoch;.*Did you mean 'epochs'"),
        ({"training.epoch": None}, r"Unknown key training\.epoch;"),
        ({"epochs": 3}, r"Did you mean 'training\.epochs'"),
        ({"trainer.epochs": 3}, "Unknown key trainer;.*Did you mean 'training'"),
        ({"training.epochs": "ten"}, r"training\.epochs should be a valid integer; found 'ten'"),
        ({"training.epochs": True}, "valid integer; found True"),
        ({"training.epochs.x": 1}, "epochs must be a table; found 20"),
        ({"training.batch_size": 0}, "greater than or equal to 1; found 0"),
        ({"training.learning_rate": float("nan")}, "found nan"),
        ({"training.optimizer": "lion"}, "'adam' or 'sgd'; found 'lion'"),
        ({"training.milestones": 5}, "should be a list.*found 5"),
        ({"training.epochs": 0, "training.frozen_epochs": 0}, "at least 1; found 0"),
        ({"training": 5}, "training should be a table; found 5"),
        ({"graph.k": 5}, "a grid graph takes power; found k"),
        ({"graph.kind": "covariance"}, "one of k and density; found neither"),
        ({"graph.kind": "data"}, "needs data with 'edge_index'"),
        ({"graph": None}, r"add a \[graph\] table"),
        ({"model": None}, r"Expected a \[model\] table"),
        ({"model.map": 3}, r"Unknown key model\.map;.*Did you mean 'maps'"),
        ({"model.classes": 3}, "comes from the data"),
        ({"model.maps": "many"}, "maps must be an integer; found 'many'"),
        ({"model.name": "vgg"}, "Did you mean 'vgg13'"),
        ({"model.name": "vgg13"}, "VGG13 has no `graph` argument"),
        ({"model.name": "no_such_module:make"}, "Expected the module 'no_such_module'"),
        ({"model.name": "tests.helpers:make"}, "named 'make' in tests.helpers; found none"),
        ({"augment.crop": 24}, "side of 8.*crop = 24"),
        ({"version": 2}, "version 2.*Upgrade"),
    ],
)
def test_mistakes_are_explained_before_anything_is_written(tmp_path, overrides, message):
    with pytest.raises(ValueError, match=message):
        training.fit("digits-graph", overrides=overrides, out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"[data\n", "must be TOML.*line 1"), (bytes(range(256)), "must be text")],
)
def test_unreadable_files(tmp_path, content, message):
    (tmp_path / "r.toml").write_bytes(content)
    with pytest.raises(ValueError, match=message):
        training.fit(tmp_path / "r.toml")
