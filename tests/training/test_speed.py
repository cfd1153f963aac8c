"""What saves a run's time, and leaves its result as it was."""

import pickle
from functools import partial

import pytest
import torch
from torch._dynamo.testing import CompileCounterWithBackend

import sortweave
from sortweave import data, training
from sortweave.training import PreparedData, Trainer, _checkpoint, _trainer
from tests.conftest import needs_cuda
from tests.helpers import assert_same_weights

SMALL = {"training.epochs": 2, "training.batch_size": 16, "model.width": 0.05}
SMALL |= {"data.train_limit": 40, "data.test_limit": 20, "data.standardize": "channel"}
# Adam would blow up the rounding in gradients that are zero, such as those of a bias before a norm.
SMALL |= {"training.optimizer": "sgd", "training.learning_rate": 1e-3}


def fit(changes, **options):
    return training.fit("digits-owa", overrides=SMALL | changes, progress=False, **options)


def images(count=40):
    pixels = torch.arange(count * 64).remainder(256).view(count, 1, 8, 8)
    return data.Dataset.from_arrays(pixels.float() / 255, torch.arange(count) % 2)


@pytest.fixture
def graphs_compiled(monkeypatch):
    """Counts the graphs, and runs them without the minutes that generating their code takes."""
    torch.compiler.reset()
    counter = CompileCounterWithBackend("aot_eager")
    monkeypatch.setattr(torch, "compile", partial(torch.compile, backend=counter))
    return counter


def test_seeds_share_one_compiled_graph_and_each_starts_as_a_new_model(graphs_compiled, tmp_path):
    for seed in (0, 1):
        out = tmp_path / str(seed)
        found = fit({"training.compile": True}, seed=seed, out=out, device="cpu")
        expected = fit({}, seed=seed, device="cpu").model.state_dict()
        torch.testing.assert_close(found.model.state_dict(), expected)
        assert_same_weights(sortweave.load(out / "model.safetensors"), found.model)
    assert graphs_compiled.frame_count == 1


def test_more_variants_than_torch_expects_are_all_compiled(graphs_compiled):
    def linear(width):
        layers = torch.nn.Linear(64, width), torch.nn.Linear(width, 2)
        return torch.nn.Sequential(torch.nn.Flatten(), *layers)

    recipe = {"training": {"epochs": 1, "compile": True}}
    variants = torch._dynamo.config.recompile_limit + 1
    for width in range(2, 2 + variants):
        training.fit(recipe, model=partial(linear, width), data=images(), progress=False)
    assert graphs_compiled.frame_count == variants


def test_channels_last_reaches_the_layers_and_changes_only_the_rounding(device):
    def watched(input_shape, classes):
        model = sortweave.models.VGG13(input_shape, classes, width=0.125, owa_position=1)
        model.features.conv2.register_forward_pre_hook(
            lambda layer, x: layouts.add((x[0].stride(1) == 1, layer.weight.stride(1) == 1))
        )
        return model

    layouts = set()
    colors = data.Dataset.from_arrays(torch.rand(50, 3, 8, 8), torch.arange(50) % 2)
    found = fit({"training.channels_last": True}, model=watched, data=colors, device=device)
    assert layouts == {(True, True)}
    expected = fit({}, model=watched, data=colors, device=device)
    torch.testing.assert_close(
        found.model.state_dict(), expected.model.state_dict(), atol=1e-4, rtol=1e-3
    )


def test_cudnn_is_tuned_during_the_run_only(monkeypatch):
    seen, train = [], Trainer._train

    def watched(*arguments):
        seen.append(torch.backends.cudnn.benchmark)
        return train(*arguments)

    monkeypatch.setattr(Trainer, "_train", watched)
    fit({"training.cudnn_benchmark": True, "training.deterministic": False})
    assert (seen, torch.backends.cudnn.benchmark) == ([True, True], False)


def test_keys_that_could_have_no_effect_are_refused():
    with pytest.raises(sortweave.UserError, match="set deterministic = false"):
        fit({"training.cudnn_benchmark": True})
    with pytest.raises(sortweave.UserError, match=r"channels_last needs images.*\(1, 32\)"):
        fit({"training.channels_last": True, "data.keep_nodes": 0.5})


def test_images_travel_as_bytes_and_give_the_same_batches():
    given = PreparedData(images(400), None)
    packed = pickle.dumps(given)
    assert len(packed) < 0.35 * 400 * 64 * 4
    received, rows = pickle.loads(packed), torch.tensor([7, 0, 3])
    assert received.sha256 == given.sha256
    for name, split in received.dataset.splits.items():
        expected = given.dataset.splits[name]
        torch.testing.assert_close(split.batch(rows), expected.batch(rows), atol=0, rtol=0)
        assert torch.equal(split.excerpt(), expected.x)


@pytest.mark.parametrize("value", [0.5, -1 / 255, 256 / 255, 1e30])
def test_one_value_that_is_no_byte_keeps_its_split_as_it_is(value):
    dataset = images(6000)  # more than one block
    dataset.train.x[-1, 0, -1, -1] = value
    received = pickle.loads(pickle.dumps(PreparedData(dataset, None))).dataset
    assert torch.equal(received.train.x, dataset.train.x)


@needs_cuda
def test_images_stay_on_the_gpu_as_bytes():
    prepared, rows = PreparedData(images(), None), torch.arange(32)
    split = prepared.splits_for(torch.device("cuda"))["train"]
    assert (split.x.is_cuda, split.x.dtype) == (True, torch.uint8)
    assert torch.equal(split.batch(rows).x.cpu(), prepared.dataset.train.x)


@pytest.mark.parametrize(
    ("megabytes", "saved_after"), [(30, [1, 2, 3, 4, 5]), (40, [2, 4]), (110, [])]
)
def test_a_large_state_is_saved_less_often(megabytes, saved_after, tmp_path, monkeypatch):
    def model():
        network = torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(64, 2))
        network.register_buffer("ballast", torch.zeros(megabytes * 2**20, dtype=torch.uint8))
        return network

    def five_seconds(self, after_step):
        run_epoch(self, after_step)
        self.history[-1]["seconds"] = 5.0

    run_epoch, saved = Trainer._run_epoch, []
    monkeypatch.setattr(Trainer, "_run_epoch", five_seconds)
    monkeypatch.setattr(
        _checkpoint, "write_tensors", lambda *file: saved.append(len(file[-1]["history"]))
    )
    training.fit({"training": {"epochs": 5}}, model=model, data=images(), out=tmp_path)
    assert saved == saved_after


class SoonDead(torch.nn.Linear):
    steps = 0

    def forward(self, x):
        self.steps += 1
        return super().forward(x.flatten(1)[:, 1:3] * (self.steps < 10))


@pytest.mark.parametrize("optimizer", ["adam", "sgd"])
def test_a_dead_weights_momentum_ends_at_zero_and_no_weight_changes(optimizer, monkeypatch):
    def trained(clear):
        used = []
        monkeypatch.setattr(_trainer, "clear_subnormals", lambda o: used.append(o) or clear(o))
        table = {"epochs": 2, "batch_size": 1, "optimizer": optimizer, "momentum": 0.9}
        options = {"model": lambda: SoonDead(2, 2), "data": images(640), "progress": False}
        model = training.fit({"training": table}, **options).model
        state = used[-1].state[model.weight]
        return model, state["exp_avg" if optimizer == "adam" else "momentum_buffer"]

    model, momentum = trained(_trainer.clear_subnormals)
    uncleared_model, uncleared = trained(lambda _: None)
    assert 0 < uncleared.abs().max() < torch.finfo(torch.float32).tiny
    assert not momentum.any()
    assert_same_weights(model, uncleared_model)
