"""Reads a log and splits it as cdib does by default, so that every peer gets the same events."""

from collections import defaultdict
from pathlib import Path


def read_histories(path: Path) -> list[list[str]]:
    """Each user's items, oldest first, from u.data or from a file with a user and then their items on each line."""
    lines = [line for line in path.read_text().splitlines() if line.strip()]
    if any(line.count("\t") != 3 for line in lines):
        return [line.split()[1:] for line in lines]
    histories = defaultdict(list)
    for user, item, _, _ in sorted((line.split("\t") for line in lines), key=lambda row: int(row[3])):
        histories[user].append(item)
    return list(histories.values())


def training_length(events: int) -> int:
    """How many of a user's events the per-user 8:1:1 split trains on."""
    cases = events - 1
    held_out = 2 * (cases // 10) or min(2, cases - 1)
    return events - max(held_out, 0)


def training_part(histories: list[list[str]]) -> list[list[str]]:
    return [history[: training_length(len(history))] for history in histories]
