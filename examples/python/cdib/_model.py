import json
import numbers
import operator
import os
import tempfile
import uuid
from collections.abc import Iterable, Mapping, Sequence
from datetime import date, datetime, timezone
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import _core
from ._call import Call, is_list
from ._errors import InputError, warn

if TYPE_CHECKING:
    from ._frames import IdType

Data = Any  # a path, or a frame
PathName = str | os.PathLike[str]
RULES = ("seen", "unknown", "allow", "deny", "only", "at_most")


def plain(value: Any) -> Any:
    """For JSON. Ids and times come in many types."""
    if isinstance(value, str | int | None):
        return value
    if isinstance(value, Mapping):
        return {str(key): plain(one) for key, one in value.items() if one is not None}
    if hasattr(value, "columns"):
        raise InputError("a list of ids is one column, not a frame")
    if hasattr(value, "to_pylist"):
        value = value.to_pylist()
    if is_list(value):
        return [plain(one) for one in value]
    if isinstance(value, numbers.Integral):
        return operator.index(value)
    if isinstance(value, numbers.Real):
        return int(float(value)) if float(value).is_integer() else str(value)
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return str(value)


def lasting(items: Data) -> Data:
    """A stream can be read only once, and a frame may change."""
    from ._frames import Frame

    return items if isinstance(items, str | os.PathLike) else Frame(items).reader.read_all()


class Model:
    """A trained model, from `fit` or `load`. Threads may share it, and it can be pickled and used after a fork."""

    def __init__(self, core: _core.LoadedModel) -> None:
        self._core = core
        self._items: dict[str, Any] = {}
        self._item_type: IdType | None = None
        self.metrics: dict[str, Any] = {}
        """What `cdib train --json` prints, such as ["test"]["ndcg@10"] and ["protocol"]. Empty after `load`."""

    def __repr__(self) -> str:
        return f"<cdib.Model {self.info['name']}>"

    @property
    def info(self) -> dict[str, Any]:
        """What its file says about it: the variant's name, the settings, the last training time and more."""
        return json.loads(self._core.description())

    def save(self, path: PathName, *, for_serving: bool = False) -> None:
        """Writes the file whole, or leaves the previous one. `for_serving` leaves out the users and all of training."""
        self._core.save(path, for_serving)

    def recommend(self, history: Iterable[Any], k: int = 10, **rules: Any) -> list[tuple[Any, float]]:
        """The best k items to follow a history, whose oldest item comes first, as (id, score).

        The keywords are the keys of the server's /recommend: `times`, `types`, `user`, `seen`, `unknown`, `allow`,
        `deny`, `candidates`, and with an item table `only={"brand": "acme"}` and `at_most={"brand": 2}`.
        """
        history = self._listed(history)
        return self._hits(self._ask("recommend", history=history, k=k, **rules), history)

    def score(self, history: Iterable[Any], candidates: Iterable[Any], **rules: Any) -> list[float]:
        """The scores that `recommend` would give these items; NaN for an unknown one."""
        hits = self._ask("score", history=history, candidates=candidates, **rules)
        return [float("nan") if hit["score"] is None else hit["score"] for hit in hits]

    def similar(self, item: Any, k: int = 10, **rules: Any) -> list[tuple[Any, float]]:
        """The other items whose vectors have the largest cosine with this one's."""
        return self._hits(self._ask("similar", item=item, k=k, **rules), [item])

    def recommend_for(
        self, data: Data, k: int = 10, *, threads: int = 0, progress: bool | None = False, **options: Any
    ) -> Any:
        """The columns user, rank, item and score for every user of a log, in the same kind of frame and with the ids'
        own types. A path gives a PyArrow table. It takes the rules that all users share (`seen`, `unknown`, `allow`,
        `deny`, `only` and `at_most`), and options for reading."""
        from ._frames import Stream, as_frame

        rules = {key: options.pop(key) for key in RULES if key in options}
        call = Call(progress)
        arguments = call.arguments("inspect", [call.read(data)], options)
        capsule, roles = self._core.recommend_for(arguments, call, json.dumps(plain({"k": k, **rules})), threads)
        table = Stream(capsule).read()
        if call.data is None or roles is None:
            return table
        return as_frame(
            call.data.kind, table, {"user": call.data.id_type(roles[0]), "item": call.data.id_type(roles[1])}
        )

    def add_event(
        self,
        item: Any,
        time: Any = None,
        history: Iterable[Any] = (),
        *,
        type: str | None = None,
        times: Iterable[Any] | None = None,
        types: Iterable[str] | None = None,
    ) -> None:
        """Feeds the live ranker, which from then on ranks, new items included. `item` may be a list, for a basket.
        `time` is a datetime or a number in the log's unit, and now by default. `history` is the user's before it."""
        items = list(item) if is_list(item) else [item]
        request = {
            "items": items,
            "time": datetime.now(timezone.utc) if time is None else time,
            "history": history,
            "times": times,
            "types": types,
            "event_types": None if type is None else [type] * len(items),
        }
        self._core.add_events(json.dumps(plain(request)))

    def catch_up(self, data: Data, *, progress: bool | None = False, **options: Any) -> None:
        """Feeds the live ranker a log's events that are later than all that it has had. The rest are histories."""
        call = Call(progress)
        self._core.catch_up(call.arguments("inspect", [call.read(data)], options), call)

    def use_items(self, items: Data, *, items_id: str = "", text_model: PathName | None = None) -> None:
        """Takes an item table for the rules `only` and `at_most`. A model also gains its new items if it has
        attributes, or is given the `text_model` that it was trained with."""
        call, items = Call(None if text_model else False), lasting(items)
        self._core = self._core.with_table(call.name_of(items, "the item frame"), items_id, text_model or "", call)
        self._items = {"items": items, "items_id": items_id or None, "text_model": text_model}

    def update(self, data: Data, *, progress: bool | None = None, **options: Any) -> "Model":
        """A new model that has also learned a log's later events. Give it the whole log."""
        return train(data, progress, options, self)

    def evaluate(
        self, data: Data, *, against: "Model | PathName | None" = None, progress: bool | None = None, **options: Any
    ) -> dict[str, Any]:
        """What `cdib evaluate --json` prints. For another log than training's, give `since` or `split`."""
        call = Call(progress)
        call.models["the model"] = self._core
        if isinstance(against, Model):
            call.models["the other model"] = against._core
            against = "the other model"
        first = ["evaluate", "the model", call.read(data)]
        options = options | {"against": against, "json": True}
        return json.loads(_core.run(call.arguments("evaluate", first, options), call)[0])

    def __getstate__(self) -> dict[str, Any]:
        """With its live state and its item table, or that table's path."""
        with tempfile.TemporaryDirectory() as folder:
            self.save(Path(folder, "model"))
            self._core.save_trends(Path(folder, "trends"))
            return self.__dict__ | {"_core": {file.name: file.read_bytes() for file in Path(folder).iterdir()}}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        with tempfile.TemporaryDirectory() as folder:
            for name in state["_core"].keys() & {"model", "trends"}:
                Path(folder, name).write_bytes(state["_core"][name])
            self._core = _core.LoadedModel.load(Path(folder, "model"))
            if "trends" in state["_core"]:
                self._core = self._core.with_trends(Path(folder, "trends"))
        if self._items:
            try:
                self.use_items(**self._items | {"items_id": self._items["items_id"] or ""})
            except InputError as error:
                warn(f"the model has lost its item table: {error}")

    @staticmethod
    def _listed(history: Any) -> list[Any]:
        if not is_list(history) or hasattr(history, "columns"):
            raise InputError(f"a history is a list of ids, not a {type(history).__name__}")
        return history.to_pylist() if hasattr(history, "to_pylist") else list(history)

    def _ask(self, route: str, **request: Any) -> list[dict[str, Any]]:
        answer = json.loads(self._core.answer(route, json.dumps(plain(request))))
        if answer.get("fell_back") and answer["unknown"]:
            warn("the model knows no id of the history, so these are the most popular items")
        return answer["items"]

    def _hits(self, hits: list[dict[str, Any]], given: Sequence[Any]) -> list[tuple[Any, float]]:
        """A file keeps no type, so after `load` the ids are integers if those that were given are."""
        ids = [hit["id"] for hit in hits]
        if self._item_type is not None:
            ids = self._item_type.values(ids)
        elif given and isinstance(given[-1], numbers.Integral):
            ids = [int(one) if one.removeprefix("-").isdecimal() and str(int(one)) == one else one for one in ids]
        return [(one, hit["score"]) for one, hit in zip(ids, hits, strict=True)]


def train(data: Data, progress: bool | None, options: dict[str, Any], previous: Model | None) -> Model:
    call = Call(progress)
    first = ["train", call.read(data)]
    if options.get("items") is not None:
        options = options | {"items": lasting(options["items"])}
    if previous is not None:
        call.models["the model"] = previous._core
        options = previous._items | options | {"from": "the model"}
    if options.get("resume") and not (options.get("checkpoint") or options.get("out")):
        raise InputError("resume needs a checkpoint")
    spare = Path(tempfile.gettempdir(), f"cdib-{uuid.uuid4().hex}.checkpoint")
    call.spare_checkpoint = str(spare)
    try:
        text, _, core, roles = _core.run(call.arguments("train", first, options | {"json": True}), call)
    except KeyboardInterrupt as stop:
        kept = Path(options.get("checkpoint") or (f"{options['out']}.checkpoint" if options.get("out") else spare))
        if kept.exists():
            stop.args = (f"the same call goes on with checkpoint={str(kept)!r}, resume=True",)
        raise
    else:
        for stale in (spare, Path(f"{spare}.refit")):
            stale.unlink(missing_ok=True)
    assert core is not None
    model = Model(core)
    model.metrics = json.loads(text)
    if call.data is not None and roles is not None:
        model._item_type = call.data.id_type(roles[1])
    if options.get("items") is not None:
        text_model = previous._items.get("text_model") if previous else None
        model.use_items(options["items"], items_id=options.get("items_id") or "", text_model=text_model)
    return model


def fit(data: Data, *, model: str = "cdib", progress: bool | None = None, **options: Any) -> Model:
    """Trains a variant on a log, and scores it on held-out events.

    The keywords are the options of `cdib train` and the settings: `user`, `item`, `time`, `split`, `refit`, `items`,
    `attributes`, `checkpoint`, `epochs`, `dropout` and so on. Progress shows in a terminal and in a notebook.
    Ctrl-C leaves a checkpoint, which the KeyboardInterrupt names.
    """
    return train(data, progress, options | {"model": model}, None)


def load(path: PathName) -> Model:
    """Opens a model of any variant, whether the command, the library or this package saved it."""
    return Model(_core.LoadedModel.load(path))


def evaluate(model: Model | PathName, data: Data, **options: Any) -> dict[str, Any]:
    """`Model.evaluate`, also for a model's path."""
    return (model if isinstance(model, Model) else load(model)).evaluate(data, **options)
