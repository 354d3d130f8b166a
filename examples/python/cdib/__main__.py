"""The `cdib` command, which here also reads Parquet."""

import os
import signal
import sys
from pathlib import Path

from . import _core
from ._errors import InputError
from ._parquet import open_parquet


def open_table(path: bytes) -> object:
    """For the library, a string is the cause of a refusal."""
    try:
        reader = open_parquet(Path(os.fsdecode(path)))
    except InputError as error:
        return str(error)
    return None if reader is None else reader.__arrow_c_stream__()


def main() -> None:
    for name in (signal.SIGINT, signal.SIGPIPE):
        signal.signal(name, signal.SIG_DFL)
    sys.exit(_core.main([b"cdib", *map(os.fsencode, sys.argv[1:])], open_table))


if __name__ == "__main__":
    main()
