"""From a Python call to the arguments of a subcommand, and from its notes to progress and warnings."""

import os
import re
import sys
from collections.abc import Iterable, Mapping
from datetime import date, timedelta
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import _core
from ._errors import InputError, warn
from ._parquet import open_parquet

if TYPE_CHECKING:
    from ._frames import Frame

COLUMNS = ("user", "item", "time", "type", "rating", "basket")
options_of = cache(_core.options_of)


def word(value: Any) -> str:
    if isinstance(value, timedelta):
        return str(value.total_seconds())
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, bool) or value is None:
        return str(value).lower()
    return os.fsdecode(value) if isinstance(value, os.PathLike) else str(value)


def is_list(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)


def words(name: str, value: Any) -> list[str]:
    """One for each time that the option is given."""
    if isinstance(value, Mapping):
        pairs = [(key, words(name, one)) for key, one in value.items()]
        if name == "grid":
            return [f"{key}={','.join(values)}" for key, values in pairs]
        return [f"{key}={one}" for key, values in pairs for one in values]
    return [word(one) for one in value] if is_list(value) else [word(value)]


def sides_of(condition: str) -> tuple[str, str, str]:
    found = re.fullmatch(r"\s*(.*?)\s*([!<>]?=|[<>])\s*(.*?)\s*", condition)
    return (found[1], found[2], found[3]) if found else (condition, "", "")


class Call:
    """What the library asks of Python during one subcommand."""

    def __init__(self, progress: bool | None) -> None:
        self.redraws_lines = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
        self.shows_progress = self.redraws_lines if progress is None else progress
        self.spare_checkpoint = ""
        self.models: dict[str, _core.LoadedModel] = {}
        self.own_models: list[object] = []
        self.frames: dict[str, Frame] = {}
        self.data: Frame | None = None

    def __call__(self, path: bytes) -> object:
        frame = self.frames.get(os.fsdecode(path))
        return None if frame is None else frame.reader.__arrow_c_stream__()

    def note(self, text: str) -> None:
        if text.startswith("warning: "):
            warn(text.removeprefix("warning: ").strip())
        elif self.shows_progress:
            print(text, end="", file=sys.stderr, flush=True)

    def name_of(self, data: Any, otherwise: str) -> str:
        """The argument that stands for a path or a frame."""
        from ._frames import Frame  # only now, so that the command starts without PyArrow

        name = otherwise
        if isinstance(data, str | os.PathLike):
            name = os.fsdecode(data)
            name = f"./{name}" if name.startswith("-") and name != "-" else name
            data = open_parquet(Path(name))
            if data is None:
                return name
        self.frames[name] = Frame(data)
        return name

    def read(self, data: Any) -> str:
        name = self.name_of(data, "the frame")
        self.data = self.frames.get(name)
        return name

    def arguments(self, subcommand: str, first: list[str], options: dict[str, Any]) -> list[bytes]:
        """A keyword that is no option of the subcommand is a setting. None leaves an option out."""
        known, arguments = options_of(subcommand), list(first)
        for key, value in options.items():
            name = key.replace("_", "-")
            if value is False and known.get(f"no-{name}"):
                arguments.append(f"--no-{name}")
            elif known.get(name) and name != "help":
                arguments += [f"--{name}"] if value else []
            elif name in known and name != "help":
                arguments += [] if value is None else [f"--{name}={one}" for one in self.values(key, value)]
            elif value is True and known.get(f"no-{name}"):
                continue
            elif "set" in known:
                arguments.append(f"--set={key}={word(value)}")
            else:
                raise InputError(f"there is no option {key!r} here")
        return [os.fsencode(one) for one in arguments]

    def values(self, key: str, value: Any) -> list[str]:
        if key == "items":
            return [self.name_of(value, "the item frame")]
        # To the command a number is a column's place, but a frame may have numbers as names.
        if key in COLUMNS and self.data and str(value).isdigit() and str(value) in self.data.schema.names:
            return [str(self.data.schema.names.index(str(value)) + 1)]
        if "" in (values := words(key, value)):
            raise InputError(f"{key} is empty")
        return [self.condition(one) for one in values] if key == "where" else values

    def condition(self, text: str) -> str:
        """Python spells some values in another way than a frame's cells are read."""
        name, sign, value = sides_of(text)
        if self.data is None or name not in self.data.schema.names:
            return text
        kind = str(self.data.schema.types[self.data.schema.names.index(name)])
        if kind == "bool":
            return name + sign + value.lower()
        return name + sign + value.removesuffix(".0") if kind in ("float", "double") else text
