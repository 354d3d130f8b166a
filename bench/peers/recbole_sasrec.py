"""Times RecBole's own SASRec on a MovieLens u.data file, through its trainer and evaluator. Prints one JSON object."""

import argparse
import contextlib
import itertools
import json
import os
import resource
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
from recbole.model.sequential_recommender import SASRec
from recbole.trainer import Trainer
from recbole.utils import init_seed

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


def load(data: Path) -> tuple[Any, Any, Any]:
    """RecBole's settings and its training and test loaders, from a copy of the log in the current folder."""
    Path("log").mkdir()
    header = "user_id:token\titem_id:token\trating:float\ttimestamp:float\n"
    Path("log/log.inter").write_text(header + data.read_text())
    config = Config(model="SASRec", dataset="log", config_dict={**SETTINGS, "data_path": "."})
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


def time_evaluation(trainer: Any, loader: Any) -> dict[str, float]:
    start = time.perf_counter()
    trainer.evaluate(loader, load_best_model=False)
    elapsed = time.perf_counter() - start
    return {"cases": len(loader.dataset), "seconds": elapsed, "cases_per_second": len(loader.dataset) / elapsed}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="tab-separated user, item, rating and time, with no header")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--seconds", type=float, default=20, help="how long to time training for")
    options = parser.parse_args()
    data = options.data.resolve()
    if not data.is_file():
        parser.error(f"{options.data} is not a file")

    del sys.argv[1:]  # RecBole would read them as its own settings
    warnings.simplefilter("ignore")  # about its use of newer pandas and PyTorch
    restore_numpy_aliases()
    torch.set_num_threads(options.threads)

    with tempfile.TemporaryDirectory() as scratch, contextlib.redirect_stdout(sys.stderr):
        os.chdir(scratch)  # it writes logs where it runs
        config, train, test = load(data)
        trainer = Trainer(config, SASRec(config, train.dataset))
        timings = {"train": time_training(trainer, train, options.seconds), "test": time_evaluation(trainer, test)}

    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    versions = {"recbole": recbole.__version__, "torch": torch.__version__}
    print(json.dumps({**versions, "threads": options.threads, **timings, "peak_bytes": peak}))


if __name__ == "__main__":
    main()
