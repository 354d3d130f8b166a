"""A model of the `fast` or the `auto` preset as an ONNX graph, from a history to the best items that it lacks."""

import itertools
import json
from pathlib import Path
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper
from safetensors import safe_open

OPSET = 20
IR_VERSION = 9


class ModelFile:
    def __init__(self, path: Path) -> None:
        with safe_open(path, "numpy") as file:
            self.settings = json.loads(file.metadata()["description"])["settings"]
            self.weights = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (it is no dict)
        text = self.weights["catalogue.ids.text"].tobytes()
        bounds = [0, *self.weights["catalogue.ids.ends"]]
        self.ids = [text[begin:end].decode() for begin, end in itertools.pairwise(bounds)]


class Graph:
    """All shapes are fixed and whatever can be is worked out ahead, which suits the runtime best."""

    def __init__(self, model: ModelFile, length: int) -> None:
        self.weights, self.length = model.weights, length
        self.width, self.heads, self.layers = (model.settings[name] for name in ("width", "heads", "layers"))
        self.smoothing = np.float32(model.settings.get("smoothing", 0))
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def name_of(self, value: Any) -> str:
        if isinstance(value, str):
            return value
        self.constants.append(numpy_helper.from_array(np.ascontiguousarray(value), f"constant{len(self.constants)}"))
        return self.constants[-1].name

    def node(self, kind: str, *inputs: Any, **attributes: Any) -> str:
        output = f"{kind}{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, [self.name_of(x) for x in inputs], [output], **attributes))
        return output

    def affine(self, name: str) -> tuple[Any, Any]:
        return self.weights[f"{name}.weight"], self.weights[f"{name}.bias"][0]

    def linear(self, x: str, name: str) -> str:
        return self.node("Gemm", x, *self.affine(name))

    def norm(self, x: str, name: str) -> str:
        weight, bias = self.affine(name)
        return self.node("LayerNormalization", x, weight[0], bias, epsilon=1e-12)

    def by_head(self, x: str, weight: Any, bias: Any, order: list[int]) -> str:
        rows = self.node("Reshape", self.node("Gemm", x, weight, bias), [-1, self.heads, self.width // self.heads])
        return self.node("Transpose", rows, perm=order)

    def attention(self, askers: str, x: str, name: str, first_asker: int) -> str:
        scale = np.float32((self.width // self.heads) ** -0.5)
        keys_values = (np.split(part, 2, -1) for part in self.affine(f"{name}.key_value"))
        (key_weight, value_weight), (key_bias, value_bias) = keys_values
        query_weight, query_bias = (scale * part for part in self.affine(f"{name}.query"))
        queries = self.by_head(askers, query_weight, query_bias, [1, 0, 2])
        keys = self.by_head(x, key_weight, key_bias, [1, 2, 0])
        values = self.by_head(x, value_weight, value_bias, [1, 0, 2])

        distance = np.arange(first_asker, self.length)[:, None] - np.arange(self.length)
        bias = np.where(distance >= 0, self.weights[f"{name}.distance_bias"][:, distance], np.float32(-np.inf))
        shares = self.node("Softmax", self.node("Add", self.node("MatMul", queries, keys), bias))
        mixed = self.node("Transpose", self.node("MatMul", shares, values), perm=[1, 0, 2])
        return self.linear(self.node("Reshape", mixed, [-1, self.width]), f"{name}.out")

    def smoothed(self, mixed: str, x: str, name: str, first_asker: int) -> str:
        means = np.tri(self.length) / np.arange(1, self.length + 1)[:, None]
        sums = (1.5 * np.eye(self.length) + 0.5 * means)[first_asker:].astype(np.float32)
        smooth = self.norm(self.node("MatMul", sums, x), f"{name}.smoothing.norm")
        kept = self.node("Mul", mixed, np.float32(1) - self.smoothing)
        return self.node("Add", kept, self.node("Mul", smooth, self.smoothing))

    def layer(self, x: str, name: str, last_only: bool) -> str:
        first = self.length - 1 if last_only else 0
        askers = self.node("Slice", x, [first], [self.length]) if last_only else x
        attended = self.attention(askers, x, f"{name}.attention", first)
        mixed = self.norm(self.node("Add", askers, attended), f"{name}.attention.norm")
        x = self.smoothed(mixed, x, name, first) if self.smoothing > 0 else mixed
        hidden = self.node("Gelu", self.linear(x, f"{name}.feed_forward.up"))
        fed = self.linear(hidden, f"{name}.feed_forward.down")
        return self.norm(self.node("Add", x, fed), f"{name}.feed_forward.norm")

    def scores(self, history: str) -> str:
        x = self.norm(self.node("Gather", self.weights["items"], history), "encoder.input_norm")
        for number in range(self.layers):
            x = self.layer(x, f"encoder.{number}", last_only=number == self.layers - 1)
        scores = self.node("Reshape", self.node("MatMul", x, self.weights["items"].T), [-1])
        return self.node("ScatterElements", scores, history, np.full(self.length, -np.inf, np.float32))


def export(model: ModelFile, length: int, top: int) -> bytes:
    graph = Graph(model, length)
    graph.nodes.append(helper.make_node("TopK", [graph.scores("history"), graph.name_of([top])], ["scores", "items"]))
    describe = helper.make_tensor_value_info
    inputs = [describe("history", TensorProto.INT64, [length])]
    outputs = [describe("scores", TensorProto.FLOAT, [top]), describe("items", TensorProto.INT64, [top])]
    whole = helper.make_graph(graph.nodes, "sasrec", inputs, outputs, graph.constants)
    return helper.make_model(
        whole, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=IR_VERSION
    ).SerializeToString()
