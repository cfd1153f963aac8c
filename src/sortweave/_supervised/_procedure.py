"""How the classifier and the regressor train: for how long, and which encoding they keep."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from sortweave._supervised._encoder import BINS, EncodedNetwork
from sortweave._supervised._trial_network import TrialNet, within_trials
from sortweave._tasks import Task
from sortweave.data import Split
from sortweave.training import EarlyStopping, Reporter, TrainingTable, global_stream

Epochs = list[dict[str, Any]]
Splits = dict[str, Split]

_EVALUATION_VALUES = 2**18
_PATIENT_STEPS = 300
_FEWEST_ROWS_TO_CHOOSE, _BLOCKS_TO_CHOOSE = 30, 10
# With over twice as many rows, a short run on so many chooses, and one network is trained in full.
_PILOT_ROWS, _PILOT_EPOCHS = 4_000, 8
_TRIAL_BATCH, _TRIAL_STEPS, _TRIAL_EPOCHS, _PEAK_RATE = 32, 400, 3, 3


class Design(NamedTuple):
    """What the data decided about the network. This is part of the stored format."""

    bins: int = 0
    flags_gaps: bool = False
    stride: int = 0  # of the first filters along time; 0 for rows


def rows_at_once(x: Tensor) -> int:
    return max(1 if x.ndim == 4 else 32, _EVALUATION_VALUES // x[0].numel())


@dataclass(frozen=True)
class Procedure:
    estimator: Any  # whose arguments and `_network` it uses
    task: Task
    seed: int

    def on_trials(self, design: Design, trials: Split) -> tuple[torch.nn.Module, Epochs]:
        """One cycle of the rate. Trials are too few to spare some, or to tell when to stop."""
        options = self.estimator
        batch = min(max(2, int(options.batch_size or _TRIAL_BATCH)), trials.size)
        epochs = max(_TRIAL_EPOCHS, round(_TRIAL_STEPS / (trials.size // batch)))
        table = TrainingTable(
            epochs=min(int(options.max_epochs), epochs),
            batch_size=batch,
            drop_last=True,  # batch normalisation needs more than one trial
            learning_rate=_PEAK_RATE * float(options.learning_rate),
            schedule="one_cycle",
            weight_decay=float(options.weight_decay),
        )
        return self._trained(design, {"train": trials}, table)

    def on_rows(self, splits: Splits) -> tuple[Design, torch.nn.Module, Epochs]:
        standard = Design(flags_gaps=bool(splits["train"].x.isnan().any()))
        binned, encoding = standard._replace(bins=BINS), self.estimator.encoding
        if not standard.flags_gaps and "validation" in splits:
            splits["validation"].x.nan_to_num_()
        design, epochs = binned if encoding == "bins" else standard, int(self.estimator.max_epochs)
        validation_rows = splits["validation"].size if "validation" in splits else 0
        if encoding == "auto" and validation_rows >= _FEWEST_ROWS_TO_CHOOSE:
            if splits["train"].size <= 2 * _PILOT_ROWS:
                return self._better(standard, binned, splits, epochs)
            some = {
                name: split.rows(
                    np.linspace(0, split.size - 1, min(split.size, _PILOT_ROWS), dtype=int)
                )
                for name, split in splits.items()
            }
            design, *_ = self._better(standard, binned, some, min(epochs, _PILOT_EPOCHS))
        return design, *self._until_no_gain(design, splits, epochs)

    def _better(
        self, standard: Design, binned: Design, splits: Splits, epochs: int
    ) -> tuple[Design, torch.nn.Module, Epochs]:
        """The simpler one stands unless the other is ahead by two standard errors."""
        runs, losses, say = [], [], Reporter(self.estimator.verbose).say
        for design in (standard, binned):
            way = "quantile bins" if design.bins else "standardised readings"
            say(f"Trying {way} on {splits['train'].size:,} rows.")
            network, history = self._until_no_gain(design, splits, epochs)
            runs.append((design, network, history))
            losses.append(self._block_losses(network, splits["validation"]))
        gains = losses[0] - losses[1]
        better = bool(gains.mean() > 2 * gains.std(ddof=1) / math.sqrt(len(gains)))
        say(
            f"Chose {'quantile bins' if better else 'standardised readings'}: the validation loss "
            f"is {losses[1].mean():.4f} with bins, and {losses[0].mean():.4f} without."
        )
        return runs[better]

    @torch.no_grad()
    def _block_losses(self, network: torch.nn.Module, split: Split) -> np.ndarray:
        """The losses of blocks of consecutive rows, since those may not be independent."""
        parts = split.x.split(rows_at_once(split.x))
        outputs = self.task.shaped(torch.cat(list(map(network.cpu().eval(), parts))))
        blocks = (each.tensor_split(_BLOCKS_TO_CHOOSE) for each in (outputs, split.y))
        return np.array([self.task.loss(*block).item() for block in zip(*blocks, strict=True)])

    def _until_no_gain(
        self, design: Design, splits: Splits, epochs: int
    ) -> tuple[torch.nn.Module, Epochs]:
        options, rows = self.estimator, splits["train"].size
        table = TrainingTable(
            epochs=epochs,
            batch_size=int(options.batch_size or np.clip(rows // 32, 32, 512)),
            learning_rate=float(options.learning_rate),
            weight_decay=float(options.weight_decay),
            average_decay=0.99,
        )
        return self._trained(design, splits, table)

    def _trained(
        self, design: Design, splits: Splits, table: TrainingTable
    ) -> tuple[torch.nn.Module, Epochs]:
        options, x = self.estimator, splits["train"].x
        with global_stream(self.seed, "initialization", 0, torch.device("cpu")):
            network = options._network(design, self.task.outputs).float()
        if isinstance(network, EncodedNetwork) and design.bins:
            network.encoder.place_bins(x)
        if isinstance(network, TrialNet):
            network.shortest_trial = int(within_trials(x).sum(2).min())
        # Patience is counted in steps, so that it means the same for any number of rows.
        patience = math.ceil(_PATIENT_STEPS / math.ceil(len(x) / table.batch_size))
        stopping = EarlyStopping(int(np.clip(patience, 3, 30)), min_gain=1e-3)
        history = options._train(
            network,
            self.task,
            splits,
            table=table,
            stopping=stopping,
            seed=self.seed,
            rows_at_once=rows_at_once(x),
        )
        return network, history
