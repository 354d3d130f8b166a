import html
import json
import tempfile
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Any

from . import _core
from ._call import Call, words
from ._errors import InputError
from ._model import Data, PathName


@dataclass(frozen=True, repr=False)
class Report:
    """The outcome of `compare` or `backtest`. It prints as its summary, and a notebook shows its page."""

    results: dict[str, Any]
    """What the command prints with --json. `report[key]` reads it too."""
    summary: str
    page: str
    """The whole report, as HTML."""

    def __getitem__(self, key: str) -> Any:
        return self.results[key]

    def __repr__(self) -> str:
        return self.summary

    def _repr_html_(self) -> str:
        return f'<iframe sandbox srcdoc="{html.escape(self.page)}" style="width:100%;height:40em;border:0"></iframe>'


def report_of(
    subcommand: str, page: str, call: Call, data: Data, out: PathName | None, options: dict[str, Any]
) -> Report:
    with tempfile.TemporaryDirectory() if out is None else nullcontext(out) as folder:
        arguments = call.arguments(subcommand, [subcommand, call.read(data)], options | {"out": folder, "json": True})
        text, summary, _, _ = _core.run(arguments, call)
        return Report(json.loads(text), summary, Path(folder, page).read_text(encoding="utf-8", errors="replace"))


def compare(
    data: Data, models: Sequence[Any], *, out: PathName | None = None, progress: bool | None = None, **options: Any
) -> Report:
    """Trains models with several seeds, and tests their differences on the same cases, as `cdib compare` does.

    A model is a variant's name, or an object of your own, which goes by its `name` or else its class's. That needs
    `fit(frame)`, which gets the training events, and `recommend(history, k)`, which gives ids or (id, score),
    best first. With `out`, the report is written there, and an interrupted comparison goes on.
    """
    from ._own_model import OwnModel

    call, names = Call(progress), []
    deepest = max(20, *(int(k) for one in words("at", options.get("at") or 20) for k in one.split(",")))
    for model in [models] if isinstance(models, str) else models:
        if isinstance(model, str):
            names.append(model)
            continue
        names.append(str(getattr(model, "name", None) or type(model).__name__).replace(",", " "))
        if not (hasattr(model, "fit") and hasattr(model, "recommend")):
            raise InputError(f"{names[-1]} needs the methods fit(frame) and recommend(history, k)")
        if (options.get("jobs") or 1) != 1:
            raise InputError(f"{names[-1]} is one object, so its runs can't train at once; leave jobs out")
        call.own_models.append(OwnModel(model, names[-1], call, deepest))
    return report_of("compare", "report.html", call, data, out, options | {"models": names})


def backtest(
    data: Data,
    every: str | float | timedelta,
    *,
    out: PathName | None = None,
    progress: bool | None = None,
    **options: Any,
) -> Report:
    """Walks forward through a log in periods such as "7d", and says what updating and retraining buy."""
    return report_of("backtest", "backtest.html", Call(progress), data, out, options | {"every": every})
