"""Times training steps of the every-position SASRec or CDIB in PyTorch. Prints one JSON object.

Compiling and preparing batches are left out of the time, which favours PyTorch.
"""

import argparse
import json
import math
import random
import time
from pathlib import Path

import torch
from torch import Tensor

from histories import read_histories
from torch_data import Batch, TrainingLog
from torch_models import Cdib, SasRec

MODELS = {"sasrec": SasRec, "cdib": Cdib}
LEARNING_RATE = 2e-3
AVERAGING = 0.995


class Trainer:
    def __init__(self, model: SasRec, device: torch.device, compiled: bool) -> None:
        self.weights = list(model.to(device).parameters())
        self.averaged = [weight.detach().clone() for weight in self.weights]
        self.optimiser = torch.optim.Adam(self.weights, LEARNING_RATE, fused=True)
        mode = "reduce-overhead" if device.type == "cuda" else None  # CUDA graphs
        self.loss_of = torch.compile(model, fullgraph=True, dynamic=False, mode=mode) if compiled else model

    def step(self, batch: Batch) -> Tensor:
        self.optimiser.zero_grad()
        torch.compiler.cudagraph_mark_step_begin()
        loss = self.loss_of(batch)
        loss.backward()
        self.optimiser.step()
        with torch.no_grad():
            torch._foreach_lerp_(self.averaged, self.weights, 1 - AVERAGING)
        return loss.detach()

    def run(self, batches: list[Batch], limit: float = math.inf) -> tuple[int, float, float]:
        """How many of these steps were begun within the limit, the seconds that they took, and the last one's loss."""
        start, steps = time.perf_counter(), 0
        while steps == 0 or (steps < len(batches) and time.perf_counter() - start < limit):
            loss = self.step(batches[steps])
            steps += 1
        last_loss = loss.item()  # the only wait for the device
        return steps, time.perf_counter() - start, last_loss


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="u.data, or a user and then their items on each line")
    parser.add_argument("--model", choices=MODELS, default="cdib")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--compile", action="store_true", help="use torch.compile")
    parser.add_argument("--tf32", action="store_true", help="allow TF32 matrix products on a GPU")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--steps", type=int, default=200, help="how many steps to time")
    parser.add_argument("--seconds", type=float, default=math.inf, help="time fewer steps, if they take this long")
    parser.add_argument("--warm-up", type=int, default=10, help="how many steps to take first")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    if not options.data.is_file():
        parser.error(f"{options.data} is not a file")
    if min(options.steps, options.warm_up, options.threads) < 1:
        parser.error("--steps, --warm-up and --threads must be at least 1")
    if options.device == "cuda" and not torch.cuda.is_available():
        parser.error("PyTorch finds no GPU")
    return options


def main() -> None:
    options = parse_options()
    torch.manual_seed(options.seed)
    torch.set_flush_denormal(True)
    torch.set_num_threads(options.threads)
    torch.set_float32_matmul_precision("high" if options.tf32 else "highest")
    device = torch.device(options.device)

    log = TrainingLog(read_histories(options.data), device)
    if log.targets == 0:
        raise SystemExit(f"{options.data} has no user with two events")
    batches = log.batches(options.warm_up + options.steps, random.Random(options.seed))
    warm_up, timed = batches[: options.warm_up], batches[options.warm_up :]

    trainer = Trainer(MODELS[options.model](log), device, options.compile)
    _, warm_up_seconds, _ = trainer.run(warm_up)
    steps, seconds, loss = trainer.run(timed, options.seconds)
    targets = sum(int(batch.real.sum()) for batch in timed[:steps])

    report = {
        "model": options.model,
        "versions": {"PyTorch": torch.__version__},
        "device": torch.cuda.get_device_name() if device.type == "cuda" else "cpu",
        "compiled": options.compile,
        "train": {
            "targets": log.targets,
            "steps": steps,
            "targets_per_step": targets / steps,
            "targets_per_second": targets / seconds,
            "warm_up_seconds": warm_up_seconds,
            "loss": loss,
        },
    }
    print(json.dumps(report))


if __name__ == "__main__":
    main()
