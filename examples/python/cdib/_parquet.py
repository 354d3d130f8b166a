from pathlib import Path
from typing import Any

from ._errors import InputError


def is_parquet(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(4) == b"PAR1"


def open_parquet(path: Path) -> Any:
    """A reader of a Parquet file, or of a folder with partitions such as day=2024-03-01. None for other paths."""
    try:
        files = [
            file
            for file in (sorted(path.rglob("*")) if path.is_dir() else [path])
            if file.is_file() and not any(part.startswith((".", "_")) for part in file.relative_to(path).parts)
        ]
        if not any(map(is_parquet, files)):
            return None
    except OSError:
        return None  # the reader of text names the cause

    import pyarrow as pa  # only now, since that takes a while
    import pyarrow.dataset as ds

    names = [str(file) for file in files if not file.name.lower().startswith(("readme", "licen"))]
    options = {"format": "parquet"} | (
        {"partitioning": "hive", "partition_base_dir": str(path)} if path.is_dir() else {}
    )
    try:
        first = ds.dataset(names, **options)
        # The first file alone would decide, and a column that is empty there has no type.
        schemas = [first.schema, *(part.physical_schema for part in first.get_fragments())]
        schema = pa.unify_schemas(schemas, promote_options="permissive")
        return ds.dataset(names, schema, **options).scanner().to_reader()
    except (OSError, pa.ArrowException) as error:
        raise InputError(f"cannot read {path} as Parquet: {error}") from None
