"""Counts the arithmetic that training needs, whatever the implementation."""

from collections import Counter
from typing import Any


def window_lengths(targets_by_user: list[int], longest: int, positions: str) -> Counter[int]:
    """The relative numbers of windows of each length, over all the places where an epoch may cut a history."""
    windows: Counter[int] = Counter()
    for targets in targets_by_user:
        if positions == "last":
            windows.update(min(length, longest) for length in range(1, targets + 1))
        elif targets <= longest:
            windows[targets] += longest
        else:
            for first in range(1, longest + 1):
                whole, rest = divmod(targets - first, longest)
                windows.update([first, *[longest] * whole, rest])
    del windows[0]
    return windows


def multiply_adds(report: dict[str, Any], targets_by_user: list[int]) -> float:
    """For one target of the `sasrec` or `cdib` run that `cdib train --json` reports.

    Only products, causal attention and scoring count. Norms, activations, softmaxes, the contrastive losses, Adam and
    anything computed twice do not.
    """
    settings = report["settings"]
    width, layers, every = settings["width"], settings["layers"], settings["positions"] == "all"
    square = width * width

    def layer(rows: int, askers: int) -> float:
        pairs = askers * rows - askers * (askers - 1) / 2
        return rows * 2 * square + askers * (2 * square + 2 * width * settings["feed_forward"]) + pairs * 2 * width

    def forward(rows: int) -> float:
        targets = rows if every else 1
        view = (layers - 1) * layer(rows, rows) + layer(rows, targets) + targets * width * report["data"]["items"]
        if report["model"] == "sasrec":
            return view
        mask = (rows + targets + 1) * 3 * square  # a tower and a part of the gate for tokens, means and the user
        denoiser = rows * (settings["diffusion_steps"] + 1) * 2 * width * settings["denoiser_width"]
        return 2 * view + mask + denoiser

    windows = window_lengths(targets_by_user, settings["max_length"], settings["positions"])
    targets = sum(count * (rows if every else 1) for rows, count in windows.items())
    # The backward pass of a product is two more of the same size.
    return 3 * sum(count * forward(rows) for rows, count in windows.items()) / targets
