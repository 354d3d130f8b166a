"""Is cdib better than the ALS that we run today? against_als.py EVENTS.parquet, with the columns user, item and time

It needs `pip install implicit pandas`.
"""

import sys
from typing import Any

import numpy as np
import pandas as pd
from implicit.als import AlternatingLeastSquares
from scipy.sparse import csr_matrix

import cdib


class Als:
    name = "als"

    def fit(self, frame: pd.DataFrame) -> None:
        users, _ = pd.factorize(frame["user"])
        items, self.ids = pd.factorize(frame["item"])
        self.numbers = {item: number for number, item in enumerate(self.ids)}
        self.model = AlternatingLeastSquares(factors=32, regularization=10, random_state=1)
        self.model.fit(csr_matrix((np.ones(len(frame)), (users, items))), show_progress=False)

    def recommend(self, history: list[Any], k: int) -> list[Any]:
        """The user is folded in from the history, which may be longer than in training."""
        known = [self.numbers[item] for item in history if item in self.numbers]
        row = csr_matrix((np.ones(len(known)), ([0] * len(known), known)), shape=(1, len(self.ids)))
        best, _ = self.model.recommend(
            0, row, min(k, len(self.ids)), filter_already_liked_items=False, recalculate_user=True
        )
        return list(self.ids[best])


events = pd.read_parquet(sys.argv[1])
print(
    cdib.compare(
        events, ["cdib", "ease", Als()], baseline="als", split="leave-one-out", seeds=1, epochs=10, out="report"
    )
)
