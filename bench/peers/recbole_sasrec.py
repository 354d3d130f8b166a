"""Times RecBole's own SASRec on a log, through its trainer and evaluator. Prints one JSON object."""

import argparse
import contextlib
import itertools
import json
import os
import sys
import tempfile
import time
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import recbole
import torch
from recbole.config import Config
from recbole.data import create_dataset, data_preparation
from recbole.data.dataloader import FullSortEvalDataLoader
from recbole.model.sequential_recommender import SASRec
from recbole.trainer import Trainer
from recbole.utils import init_seed

from histories import read_histories

WARM_UP_STEPS = 2
SETTINGS = {
    "hidden_size": 64,
    "inner_size": 256,
    "n_layers": 2,
    "n_heads": 2,
    "hidden_dropout_prob": 0.5,
    "attn_dropout_prob": 0.5,
    "loss_type": "CE",
    "train_neg_sample_args": None,
    "train_batch_size": 512,
    "MAX_ITEM_LIST_LENGTH": 50,
    "load_col": {"inter": ["user_id", "item_id", "timestamp"]},
    "eval_args": {"split": {"RS": [0.8, 0.1, 0.1]}, "group_by": "user", "order": "TO", "mode": "full"},
    "metrics": ["Hit", "NDCG"],
    "topk": [10],
    "use_gpu": False,
    "gpu_id": "",
}


def restore_numpy_aliases() -> None:
    """RecBole reads these names, which NumPy 2 dropped."""
    for name, kind in {"float_": np.float64, "complex_": np.complex128, "unicode_": np.str_}.items():
        setattr(np, name, kind)


def load(data: Path, evaluation_batch: int) -> tuple[Any, Any, Any]:
    """RecBole's settings and its training and test loaders, from a copy of the log in the current folder."""
    Path("log").mkdir()
    events = (
        f"{user}\t{item}\t{order}\n"
        for user, history in enumerate(read_histories(data))
        for order, item in enumerate(history)
    )
    Path("log/log.inter").write_text("user_id:token\titem_id:token\ttimestamp:float\n" + "".join(events))
    settings = {**SETTINGS, "data_path": ".", "eval_batch_size": evaluation_batch}
    config = Config(model="SASRec", dataset="log", config_dict=settings)
    init_seed(config["seed"], reproducibility=False)
    train, _, test = data_preparation(config, create_dataset(config))
    return config, train, test


def time_training(trainer: Any, loader: Any, seconds: float) -> dict[str, float]:
    sizes: list[int] = []

    def batches_until(deadline: float) -> Iterator[Any]:
        for batch in itertools.chain.from_iterable(itertools.repeat(loader)):
            sizes.append(len(batch))
            yield batch
            if time.perf_counter() >= deadline:
                return

    trainer._train_epoch(itertools.islice(loader, WARM_UP_STEPS), 0)
    start = time.perf_counter()
    trainer._train_epoch(batches_until(start + seconds), 0)
    elapsed = time.perf_counter() - start
    return {"targets": len(loader.dataset), "steps": len(sizes), "targets_per_second": sum(sizes) / elapsed}


def time_evaluation(trainer: Any, loader: Any, cases: int) -> dict[str, float]:
    """Times the first cases only. Each is padded to the same length, so they all cost the same."""
    sample = loader.dataset.copy(loader.dataset.inter_feat[:cases])
    sample_loader = FullSortEvalDataLoader(trainer.config, sample, None)
    start = time.perf_counter()
    trainer.evaluate(sample_loader, load_best_model=False)
    return {"cases": len(sample), "seconds": time.perf_counter() - start}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="u.data, or a user and then their items on each line")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--seconds", type=float, default=20, help="how long to time training for")
    parser.add_argument("--cases", type=int, default=4096, help="how many test cases to time")
    parser.add_argument("--evaluation-batch", type=int, default=256, help="RecBole's own 4096 is slower on a processor")
    options = parser.parse_args()
    data = options.data.resolve()
    if not data.is_file():
        parser.error(f"{options.data} is not a file")

    del sys.argv[1:]  # RecBole would read them as its own settings
    warnings.simplefilter("ignore")  # about its use of newer pandas and PyTorch
    restore_numpy_aliases()
    torch.set_flush_denormal(True)
    torch.set_num_threads(options.threads)

    with tempfile.TemporaryDirectory() as scratch, contextlib.redirect_stdout(sys.stderr):
        os.chdir(scratch)  # it writes logs where it runs
        config, train, test = load(data, options.evaluation_batch)
        trainer = Trainer(config, SASRec(config, train.dataset))
        report = {
            "versions": {"RecBole": recbole.__version__, "PyTorch": torch.__version__},
            "train": time_training(trainer, train, options.seconds),
            "test": time_evaluation(trainer, test, options.cases),
        }
    print(json.dumps(report))


if __name__ == "__main__":
    main()
