"""The seconds that a run of the OWA paper's recipe spends outside its training steps.

It needs CIFAR-10 and no GPU: each epoch is cut to one step on two images, and the test set to two
images. The model, the training images and the number of epochs keep their real sizes.
To compare two checkouts, run it with each one's `src` as PYTHONPATH.
"""

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path

import torch

from sortweave import models, studies, training
from sortweave.data import Split


def one_small_batch(trainer: training.Trainer, epoch: int) -> Iterator[Split]:
    yield trainer._splits["train"].batch(torch.arange(2))


def vgg13(input_shape: tuple[int, ...], classes: int) -> torch.nn.Module:
    """A factory is called in whichever process trains the run, so it can cut the epochs there."""
    training.Trainer._batches = one_small_batch
    return models.VGG13(input_shape, classes, owa_position=3, owa_features=32)


def seconds_outside_steps(workers: int, seeds: int) -> float:
    """From the end of one run to the end of a worker's next, less that one's epochs."""
    study = {"recipe": "cifar10-owa", "seeds": seeds, "variants": {"sum": {}}}
    study |= {"data.test_limit": 2, "training.threads": 1}
    with tempfile.TemporaryDirectory() as out:
        runs = studies.run(study, out=out, model=vgg13, workers=workers, progress=False).runs
        ends = sorted(Path(out, each, "layers.safetensors").stat().st_mtime for each in runs.folder)
    # Each worker's first run also waits for it to start.
    whole = (sum(ends[-workers:]) - sum(ends[:workers])) / (seeds - workers)
    return whole - (runs.epochs * runs.epoch_seconds).mean()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--seeds", type=int, default=4)
    options = parser.parse_args()
    print(f"{seconds_outside_steps(options.workers, options.seeds):.2f} s a run")
