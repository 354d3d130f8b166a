"""Times single requests to a cdib model in ONNX Runtime on one thread, as bench/request does. Prints one JSON object.

Looking ids up and copying inputs and outputs are left out of the time, which favours ONNX Runtime.
"""

import argparse
import json
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from onnxruntime.quantization import quantize_dynamic

from onnx_export import ModelFile, export

FEWEST_TIMED = 200
TOLERANCE = 1e-4


def with_8_bit_weights(graph: bytes) -> bytes:
    """Of the products alone. Its answers are only close to the exact ones."""
    with tempfile.TemporaryDirectory() as folder:
        exact, rounded = Path(folder, "exact.onnx"), Path(folder, "rounded.onnx")
        exact.write_bytes(graph)
        quantize_dynamic(exact, rounded, op_types_to_quantize=["MatMul"], reduce_range=True)
        return rounded.read_bytes()


class Server:
    """It reads `history` and writes `items` and `scores` in place."""

    def __init__(self, graph: bytes, length: int, top: int) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.add_session_config_entry("session.set_denormal_as_zero", "1")
        self.session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        self.history = np.zeros(length, np.int64)
        self.items, self.scores = np.zeros(top, np.int64), np.zeros(top, np.float32)
        self.binding = self.session.io_binding()
        share = onnxruntime.OrtValue.ortvalue_from_numpy
        self.binding.bind_ortvalue_input("history", share(self.history))
        self.binding.bind_ortvalue_output("items", share(self.items))
        self.binding.bind_ortvalue_output("scores", share(self.scores))

    def answer(self, history: Any) -> float:
        """The microseconds that it took."""
        self.history[:] = history
        start = time.perf_counter()
        self.session.run_with_iobinding(self.binding)
        return 1e6 * (time.perf_counter() - start)


def count_same_answers(server: Server, ids: list[str], samples: list[dict[str, Any]], exact: bool) -> int:
    """Exact lists may differ only where rounding has swapped items of the same score."""
    number = {item: n for n, item in enumerate(ids)}
    same = 0
    for sample in samples:
        server.answer([number[item] for item in sample["history"]])
        items = [ids[n] for n in server.items]
        expected = dict(zip(sample["items"], sample["scores"], strict=True))
        by_item = [expected.get(item, sample["scores"][-1]) for item in items]
        if exact and not np.allclose([sample["scores"], by_item], server.scores, rtol=0, atol=TOLERANCE):
            raise SystemExit(f"ONNX Runtime gives {items} with scores {server.scores}, but cdib gave {expected}")
        same += items == sample["items"]
    return same


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="a model trained with the preset fast or auto")
    parser.add_argument("answers", type=Path, help="what bench/request printed for it")
    parser.add_argument("--seconds", type=float, default=3)
    parser.add_argument("--8-bit", dest="rounded", action="store_true")
    options = parser.parse_args()

    model = ModelFile(options.model)
    samples = json.loads(options.answers.read_text())["samples"]
    length, top = len(samples[0]["history"]), len(samples[0]["items"])
    graph = export(model, length, top)
    server = Server(with_8_bit_weights(graph) if options.rounded else graph, length, top)
    same = count_same_answers(server, model.ids, samples, exact=not options.rounded)

    random = np.random.default_rng(1)
    times: list[float] = []
    start = time.perf_counter()
    while len(times) < FEWEST_TIMED or time.perf_counter() - start < options.seconds:
        times.append(server.answer(random.integers(len(model.ids), size=length)))
    report = {
        "versions": {"ONNX Runtime": onnxruntime.__version__},
        "requests": len(times),
        "p50_microseconds": np.percentile(times, 50),
        "p99_microseconds": np.percentile(times, 99),
        "answers": {"checked": len(samples), "identical": same},
    }
    print(json.dumps(report))


if __name__ == "__main__":
    main()
