"""Frames in and out, through Arrow. No row becomes a Python object."""

import uuid
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from ._errors import InputError, warn

Roles = tuple[int, int, int | None, int | None]  # the places of the user, the item, the time and the type


class Stream:
    """What Arrow's consumers take, around a capsule."""

    def __init__(self, capsule: object) -> None:
        self.capsule = capsule

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.capsule

    def read(self) -> Any:
        reader = pa.RecordBatchReader.from_stream(self)
        try:
            return pa.Table.from_batches(list(reader), reader.schema)  # Ctrl-C works between batches
        except pa.ArrowInvalid as error:
            raise InputError(str(error)) from None


def column_from_pandas(series: Any) -> Any:
    if str(series.dtype).startswith("period"):
        series = series.dt.to_timestamp()
    try:
        return pa.array(series, from_pandas=True)
    except (pa.ArrowException, OverflowError):
        return pa.array(series.astype("string"))  # such as ids of which a spreadsheet made some numbers


@dataclass(frozen=True)
class IdType:
    """How a column's ids go back to the caller."""

    arrow: Any
    is_categorical: bool = False
    pandas: Any = None

    @staticmethod
    def of(arrow: Any, pandas: Any = None) -> "IdType":
        is_categorical = pa.types.is_dictionary(arrow)
        return IdType(arrow.value_type if is_categorical else arrow, is_categorical, pandas)

    def typed(self, text: Any) -> Any:
        """None if the type can't hold an id, such as 007 among integers. Integers are widened where they must be."""
        is_integer = pa.types.is_integer(self.arrow)
        for arrow in (self.arrow, pa.int64()) if is_integer else (self.arrow,):
            with suppress(pa.ArrowException):
                typed = text.cast(arrow)
                if not is_integer or typed.cast(text.type).equals(text):
                    return typed
        return None

    @property
    def is_uuid(self) -> bool:
        return getattr(self.arrow, "extension_name", "") == "arrow.uuid"

    def column(self, text: Any) -> Any:
        typed = text if self.is_uuid else self.typed(text)
        if typed is None:
            warn(f"the model has ids that are no {self.arrow}, so the column is text")
            return text
        return typed.dictionary_encode() if self.is_categorical else typed

    def values(self, ids: list[str]) -> list[Any]:
        """An id that the type can't hold stays text."""
        with suppress(ValueError):
            if self.is_uuid:
                return [uuid.UUID(one) for one in ids]
            if (typed := self.typed(pa.array(ids, pa.large_string()))) is not None:
                return typed.to_pylist()
        return [self.values([one])[0] for one in ids] if len(ids) > 1 else list(ids)


TEXT = IdType(pa.large_string())


class Frame:
    """A caller's frame, which is read once, and the way back to its kind."""

    def __init__(self, frame: Any) -> None:
        self.kind = next(
            (
                base.__module__.partition(".")[0]
                for base in type(frame).__mro__
                if base.__name__ in ("DataFrame", "LazyFrame")
            ),
            "pyarrow",
        )
        self.dtypes: list[Any] = []
        if self.kind == "pandas":
            named = [name for name in frame.index.names if name is not None and name not in frame.columns]
            columns = list((frame.reset_index(named) if named else frame).items())
            self.dtypes = [series.dtype for _, series in columns]
            frame = pa.table([column_from_pandas(series) for _, series in columns], [str(name) for name, _ in columns])
        elif self.kind == "polars":
            import polars

            frame = frame.lazy().collect()
            frame = frame.cast({name: polars.String for name, dtype in frame.schema.items() if "Int128" in str(dtype)})
        elif isinstance(frame, dict):
            frame = pa.table(frame)
        if not hasattr(frame, "__arrow_c_stream__"):
            raise InputError(
                f"data must be a path, or a frame of pandas, Polars or PyArrow, not a {type(frame).__name__}"
            )
        self.reader = pa.RecordBatchReader.from_stream(frame)
        self.schema = self.reader.schema

    def id_type(self, place: int) -> IdType:
        return IdType.of(self.schema.types[place], self.dtypes[place] if self.dtypes else None)


def as_frame(kind: str, table: Any, id_types: dict[str, IdType]) -> Any:
    """The table as a frame of that kind, with these columns of text in their own types."""
    for name, id_type in id_types.items():
        table = table.set_column(table.column_names.index(name), name, id_type.column(table[name]))
    if kind == "polars":
        import polars

        return polars.from_arrow(table)
    if kind != "pandas":
        return table
    kept = {
        name: one.pandas
        for name, one in id_types.items()
        if one.pandas is not None and table[name].type == one.arrow and not one.is_categorical
    }
    return table.to_pandas().astype(kept)
