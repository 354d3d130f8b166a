"""The rows of bench/speed's table: what each one times, and beside which peers."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from timings import Report, Timings

PEERS = ["eager", "compiled", "rectools", "recbole", "onnx"]


@dataclass(frozen=True)
class Rival:
    key: str  # one of PEERS, or empty if it is always there
    name: str
    figure: Callable[[], float]  # takes the timing


@dataclass(frozen=True)
class Row:
    title: str
    ours: float
    rivals: list[Rival]
    less_is_better: bool = False
    training: Report | None = None  # where there is a share of the peak


def rate(report: Report) -> float:
    return report["train"]["targets_per_second"]


def every_position(model: str, timings: Timings) -> Iterator[Row]:
    ours = timings.training(model, "all", timings.threads)
    rivals = [
        Rival("eager", "PyTorch, eager", lambda: rate(timings.torch(model, compiled=False))),
        Rival("compiled", "PyTorch, compiled", lambda: rate(timings.torch(model, compiled=True))),
    ]
    if model == "sasrec":
        rivals.append(Rival("rectools", "RecTools", lambda: rate(timings.rectools())))
    yield Row(f"`{model}`, targets a second", rate(ours), rivals, training=ours)


def last_position(timings: Timings) -> Iterator[Row]:
    ours = timings.training("sasrec", "last", timings.threads)
    recbole = Rival("recbole", "RecBole", lambda: rate(timings.recbole()))
    yield Row("`sasrec --positions last`, targets a second", rate(ours), [recbole], training=ours)


def evaluation(timings: Timings) -> Iterator[Row]:
    def cases_a_second(report: Report) -> float:
        return report["test"]["cases"] / report["test"]["seconds"]

    rivals = [
        Rival("recbole", "RecBole", lambda: cases_a_second(timings.recbole())),
        Rival("recbole", "RecBole, as it comes", lambda: cases_a_second(timings.stock_recbole())),
    ]
    yield Row("evaluation, cases a second", cases_a_second(timings.evaluation()), rivals)


def request(timings: Timings) -> Iterator[Row]:
    def row(preset: str, percentile: str) -> Row:
        key = f"{percentile}_microseconds"
        rivals = [
            Rival("onnx", "ONNX Runtime", lambda: timings.onnx(preset)[key]),
            Rival("onnx", "ONNX Runtime, 8 bits", lambda: timings.onnx(preset, "--8-bit")[key]),
        ]
        title = f"a request to `{preset}` on one thread, {percentile}, µs"
        return Row(title, timings.request(preset)[key], rivals, less_is_better=True)

    yield from (row(preset, percentile) for preset in ("auto", "fast") for percentile in ("p50", "p99"))


def thread_gain(timings: Timings) -> Iterator[Row]:
    def rows(model: str) -> list[Row]:
        many, one = (timings.training(model, "all", threads) for threads in (timings.threads, 1))
        peak = Rival("", "the peak's gain", lambda: many["peak"]["flops"] / one["peak"]["flops"])
        return [
            Row(f"`{model}` on one thread, targets a second", rate(one), [], training=one),
            Row(f"`{model}`, {timings.threads} threads against one", rate(many) / rate(one), [peak]),
        ]

    if timings.threads > 1:
        yield from rows("sasrec") + rows("cdib")


def memory(timings: Timings) -> Iterator[Row]:
    ours = timings.training("cdib", "all", timings.threads)["process"]["peak_megabytes"]
    recbole = Rival("recbole", "RecBole's SASRec", lambda: timings.recbole()["process"]["peak_megabytes"])
    yield Row("`cdib`, peak memory, MB", ours, [recbole], less_is_better=True)


def two_epochs(recbole: Report) -> float:
    return 2 * recbole["train"]["targets"] / rate(recbole)


def whole_run(timings: Timings) -> Iterator[Row]:
    ours = timings.whole_run()
    title = f"`cdib` start to end ({ours['train']['epochs']} epochs, test NDCG@10 {ours['test']['ndcg@10']:.2%}), s"
    recbole = Rival("recbole", "RecBole's SASRec, 2 epochs, extrapolated", lambda: two_epochs(timings.recbole()))
    yield Row(title, ours["process"]["seconds"], [recbole], less_is_better=True)


ROWS: dict[str, Callable[[Timings], Iterator[Row]]] = {
    "sasrec": partial(every_position, "sasrec"),
    "cdib": partial(every_position, "cdib"),
    "threads": thread_gain,
    "last": last_position,
    "evaluation": evaluation,
    "memory": memory,
    "request": request,
    "whole": whole_run,
}
