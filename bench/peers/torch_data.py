"""Batches for every-position training, of one fixed shape and held on the device.

Short windows are packed side by side in rows of 50 slots, so that little of a batch is filler even where most
histories are brief.
"""

import itertools
import random
from typing import NamedTuple

import torch
from torch import Tensor

from histories import training_part

WINDOW = 50
ROWS = 26  # 1300 slots a batch


class Batch(NamedTuple):
    event: Tensor  # [ROWS, WINDOW] the event that a slot reads; the next event is its target
    position: Tensor  # [ROWS, WINDOW] how far a slot is from the start of its window
    real: Tensor  # [ROWS, WINDOW] false for filler
    last_slot: Tensor  # [windows] where each window ends in the flattened batch, then -1 as filler


def cut(inputs: range, rng: random.Random) -> list[range]:
    """Windows over one user's events, at a random offset unless one window holds them all."""
    offset = rng.randint(1, WINDOW) if len(inputs) > WINDOW else WINDOW
    bounds = [inputs.start, *range(inputs.start + offset, inputs.stop, WINDOW), inputs.stop]
    return [range(begin, end) for begin, end in itertools.pairwise(bounds) if begin < end]


def pack(windows: list[range]) -> list[list[range]]:
    """Puts each window, longest first, in the fullest row that has room for it."""
    rows_with_room: list[list[list[range]]] = [[] for _ in range(WINDOW + 1)]
    for window in sorted(windows, key=len, reverse=True):
        room = next((room for room in range(len(window), WINDOW) if rows_with_room[room]), WINDOW)
        row = rows_with_room[room].pop() if room < WINDOW else []
        rows_with_room[room - len(window)].append([*row, window])
    return [row for rows in rows_with_room for row in rows]


class TrainingLog:
    """The training events of all users, end to end."""

    def __init__(self, histories: list[list[str]], device: torch.device) -> None:
        number = {item: n for n, item in enumerate(dict.fromkeys(itertools.chain.from_iterable(histories)))}
        kept = training_part(histories)
        starts = list(itertools.accumulate(map(len, kept), initial=0))

        self.users, self.items, self.longest = len(kept), len(number), max(map(len, kept))
        self.inputs = [range(begin, end - 1) for begin, end in itertools.pairwise(starts)]
        self.targets = sum(map(len, self.inputs))
        self.item = torch.tensor([number[item] for history in kept for item in history], device=device)
        self.user = torch.tensor([user for user, history in enumerate(kept) for _ in history], device=device)
        firsts = [history.index(item) == n for history in kept for n, item in enumerate(history)]
        self.first_time = torch.tensor(firsts, device=device)
        self.start = torch.tensor(starts, device=device)
        targets = self.item[1:][self.user[1:] == self.user[:-1]]
        self.target_share = torch.bincount(targets, minlength=self.items) / self.targets

    def seen(self, event: Tensor) -> Tensor:
        """[events, items] true for the user's items up to and including each event."""
        history = self.start[self.user[event], None] + torch.arange(self.longest, device=event.device)
        seen = torch.zeros(event.shape[0], self.items, dtype=torch.bool, device=event.device)
        return seen.scatter(1, self.item[torch.minimum(history, event[:, None])], True)

    def seen_list(self, event: Tensor) -> tuple[Tensor, Tensor]:
        """The same as [events, longest] items, and which of them count: each seen item once."""
        history = self.start[self.user[event], None] + torch.arange(self.longest, device=event.device)
        earlier = torch.minimum(history, event[:, None])
        return self.item[earlier], self.first_time[earlier] & (history == earlier)

    def batches(self, count: int, rng: random.Random) -> list[Batch]:
        """The first batches of training, over as many epochs as they take."""
        rows: list[list[range]] = []
        while len(rows) < count * ROWS:
            windows = [window for inputs in self.inputs for window in cut(inputs, rng)]
            rng.shuffle(windows)
            epoch = pack(windows)
            rng.shuffle(epoch)
            rows += epoch
        groups = [rows[step * ROWS : (step + 1) * ROWS] for step in range(count)]
        most_windows = max(sum(map(len, group)) for group in groups)
        return [self._batch(group, most_windows) for group in groups]

    def _batch(self, rows: list[list[range]], most_windows: int) -> Batch:
        slots: list[tuple[int, int, int]] = []
        last_slots: list[int] = []
        for row in rows:
            for window in row:
                slots += [(event, position, 1) for position, event in enumerate(window)]
                last_slots.append(len(slots) - 1)
            slots += [(0, 0, 0)] * (-len(slots) % WINDOW)
        last_slots += [-1] * (most_windows - len(last_slots))

        device = self.item.device
        event, position, real = (torch.tensor(x, device=device).view(ROWS, WINDOW) for x in zip(*slots, strict=True))
        return Batch(event, position, real.bool(), torch.tensor(last_slots, device=device))
