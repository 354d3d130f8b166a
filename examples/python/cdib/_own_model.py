import uuid
from typing import Any

import pyarrow as pa

from ._call import Call
from ._errors import InputError
from ._frames import TEXT, Roles, Stream, as_frame

UNITS = {"seconds": "s", "milliseconds": "ms", "microseconds": "us", "nanoseconds": "ns"}


class OwnModel:
    """Between a comparison, which numbers its items, and a user's model, which knows their ids."""

    def __init__(self, model: Any, name: str, call: Call, deepest: int) -> None:
        self.model, self.name, self.call, self.deepest = model, name, call, deepest
        self.revision = uuid.uuid4().hex  # its code may have changed, so no earlier run is reused

    def fit(self, capsule: object, unit: str, items: list[str], roles: Roles | None) -> None:
        table, frame = Stream(capsule).read(), self.call.data
        if frame is None or roles is None:
            kind, id_types, names = (
                "pyarrow",
                {"user": TEXT, "item": TEXT},
                {name: name for name in ("user", "item", "time")},
            )
        else:
            places = {role: place for role, place in zip(table.column_names, roles, strict=True) if place is not None}
            kind, names = frame.kind, {role: frame.schema.names[place] for role, place in places.items()}
            id_types = {role: frame.id_type(place) for role, place in places.items() if role != "time"}
            given = frame.schema.types[places["time"]] if "time" in places else pa.int64()
            if unit in UNITS and not pa.types.is_integer(given):
                table = table.set_column(
                    2, "time", table["time"].cast(pa.timestamp(UNITS[unit], getattr(given, "tz", None)))
                )
        self.items = id_types["item"].values(items)
        self.numbers = {key: number for keys in (items, self.items) for number, key in enumerate(keys)}
        table = table.select(list(names)).rename_columns(list(names.values()))
        self.model.fit(as_frame(kind, table, {names[role]: one for role, one in id_types.items()}))

    def rank(self, history: list[int]) -> list[int]:
        """It asks for more than the deepest cut-off, since the seen rule may take the history's items out."""
        k = min(self.deepest + len(set(history)), len(self.items))
        hits = self.model.recommend([self.items[number] for number in history], k)
        ids = [hit[0] if isinstance(hit, tuple | list) else hit for hit in self.listed(hits)]
        known = [self.numbers[one] for one in ids if one in self.numbers]
        if ids and not known:
            raise InputError(f"{self.name} recommends only ids that the log lacks, such as {ids[0]!r}")
        return known

    def listed(self, hits: Any) -> Any:
        """Misreading its answer would make the model lose."""
        if isinstance(hits, tuple) and len(hits) == 2 and all(getattr(part, "ndim", 0) == 1 for part in hits):
            return hits[0]  # ids and scores
        if hasattr(hits, "columns") or hasattr(hits, "keys"):
            raise InputError(f"{self.name} must recommend a list of ids or of (id, score), not a {type(hits).__name__}")
        return hits.to_pylist() if hasattr(hits, "to_pylist") else hits
