"""Times RecTools' own SASRec with a full softmax, through its `fit`. Prints one JSON object.

It trains on each user's last 50 events, padded on the left. Only real targets are counted.
"""

import argparse
import contextlib
import json
import sys
import time
import warnings
from pathlib import Path
from typing import Any

import pandas as pd
import pytorch_lightning as lightning
import rectools
import torch
from rectools import Columns
from rectools.dataset import Dataset
from rectools.models import SASRecModel
from rectools.models.nn.item_net import IdEmbeddingsItemNet
from rectools.models.nn.transformers.net_blocks import PointWiseFeedForward
from rectools.models.nn.transformers.sasrec import SASRecTransformerLayers

from histories import read_histories, training_part
from torch_data import ROWS, WINDOW
from torch_models import DROPOUT, HEADS, INNER, LAYERS, WIDTH

WARM_UP_STEPS = 3


class LayersOfOurSize(SASRecTransformerLayers):
    """RecTools has no setting for the width of SASRec's feed-forward network."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        for layer in self.transformer_blocks:
            layer.feed_forward = PointWiseFeedForward(WIDTH, INNER, DROPOUT, torch.nn.ReLU())


class Stopwatch(lightning.Callback):
    def __init__(self, limit: float) -> None:
        self.limit = limit
        self.start = self.seconds = 0.0
        self.steps = self.targets = 0

    def on_train_batch_end(self, trainer: Any, _model: Any, _outputs: Any, batch: Any, _index: int) -> None:
        if trainer.global_step <= WARM_UP_STEPS:
            self.start = time.perf_counter()
            return
        self.steps += 1
        self.targets += int(batch["y"].count_nonzero())
        self.seconds = time.perf_counter() - self.start
        trainer.should_stop = self.seconds >= self.limit


def sasrec_of_our_size(batch: int = ROWS, **training: Any) -> Any:
    quiet = dict.fromkeys(["logger", "enable_checkpointing", "enable_progress_bar", "enable_model_summary"], False)
    return SASRecModel(
        n_blocks=LAYERS,
        n_heads=HEADS,
        n_factors=WIDTH,
        dropout_rate=DROPOUT,
        session_max_len=WINDOW,
        loss="softmax",
        batch_size=batch,
        item_net_block_types=(IdEmbeddingsItemNet,),
        transformer_layers_type=LayersOfOurSize,
        get_trainer_func=lambda: lightning.Trainer(accelerator="cpu", **training, **quiet),
    )


def load(data: Path) -> Any:
    events = [
        (user, item, 1.0, order)
        for user, history in enumerate(training_part(read_histories(data)))
        for order, item in enumerate(history)
    ]
    return Dataset.construct(pd.DataFrame(events, columns=Columns.Interactions))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="u.data, or a user and then their items on each line")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--seconds", type=float, default=20, help="how long to time training for")
    parser.add_argument("--batch", type=int, default=ROWS, help="users a step")
    options = parser.parse_args()
    if not options.data.is_file():
        parser.error(f"{options.data} is not a file")

    warnings.simplefilter("ignore")  # Lightning's advice on loaders
    torch.set_flush_denormal(True)
    torch.set_num_threads(options.threads)
    model = sasrec_of_our_size(options.batch, max_epochs=-1, callbacks=[Stopwatch(options.seconds)])
    with contextlib.redirect_stdout(sys.stderr):
        model.fit(load(options.data))

    watch = next(callback for callback in model.fit_trainer.callbacks if isinstance(callback, Stopwatch))
    train = {
        "steps": watch.steps,
        "targets_per_step": watch.targets / watch.steps,
        "targets_per_second": watch.targets / watch.seconds,
    }
    print(json.dumps({"versions": {"RecTools": rectools.__version__, "PyTorch": torch.__version__}, "train": train}))


if __name__ == "__main__":
    main()
