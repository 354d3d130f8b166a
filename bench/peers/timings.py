"""Runs cdib and its peers on one data set, each in a process of its own, and keeps their reports."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from histories import read_histories, training_part
from work import multiply_adds

Report = dict[str, Any]

# Otherwise glibc maps and clears every large tensor anew, which is no part of a peer's work.
KEEP_FREED_MEMORY = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(2**34)}


class TimingError(Exception):
    pass


def report_of(*words: object, **environment: str) -> Report:
    """Runs a command that prints one JSON object, and adds its time and memory."""
    command = [str(word) for word in words]
    print("==>", *command, file=sys.stderr)
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=os.environ | environment) as child:
        assert child.stdout is not None
        output = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode != 0:
        raise TimingError(f"{' '.join(command[:2])} ended with status {child.returncode}")
    megabytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    return json.loads(output) | {"process": {"seconds": time.perf_counter() - start, "peak_megabytes": megabytes}}


class Timings:
    """Each timing is taken when a row first asks for it."""

    def __init__(self, data: Path, build: Path, scratch: Path, threads: int, seconds: float) -> None:
        self.data, self.build, self.threads, self.seconds = data, build, threads, seconds
        self.scratch = scratch
        self.targets_by_user = [len(history) - 1 for history in training_part(read_histories(data))]
        self.reports: dict[str, Report] = {}

    def once(self, name: str, take: Callable[[], Report]) -> Report:
        if name not in self.reports:
            report, expected = take(), sum(self.targets_by_user)
            if report.get("train", {}).get("targets", expected) != expected:
                raise TimingError(f"the splits differ: {name} has {report['train']['targets']} targets, not {expected}")
            self.reports[name] = report
        return self.reports[name]

    def peaks(self) -> dict[int, float]:
        """The processor's floating-point operations a second, on one thread and on all that the run may use."""
        options = ["--benchmark_filter=^peak", "--benchmark_format=json", "--benchmark_min_time=0.25"]
        report = report_of(self.build / "bench/kernels", *options, OMP_NUM_THREADS=str(self.threads))
        return {int(run["name"].split("/")[1]): run["FLOP/s"] for run in report["benchmarks"]}

    def train(self, model: str, threads: int, *more: object, preset: str = "fast") -> Report:
        options = ["--preset", preset, "--model", model, "--threads", threads, "--json"]
        return report_of(self.build / "bin/cdib", "train", self.data, *options, *more)

    def train_briefly(self, model: str, threads: int, seconds: float, *more: object, cases: int = 100) -> Report:
        limits = ["--time-limit", seconds, "--patience", 1000, "--set", f"eval_cases={cases}"]
        return self.train(model, threads, *limits, *more)

    def training(self, model: str, positions: str, threads: int) -> Report:
        """The machine's speed drifts, so its peak is taken on either side."""

        def take() -> Report:
            before = self.peaks()
            report = self.train_briefly(model, threads, self.seconds, "--positions", positions)
            after = self.peaks()
            peak, work = (before[threads] + after[threads]) / 2, multiply_adds(report, self.targets_by_user)
            return report | {
                "peak": {"before": before, "after": after, "flops": peak},
                "multiply_adds": work,
                "share_of_peak": 2 * work * report["train"]["targets_per_second"] / peak,
            }

        return self.once(f"{model} --positions {positions} --threads {threads}", take)

    def whole_run(self) -> Report:
        return self.once("whole run", lambda: self.train("cdib", self.threads))

    def evaluation(self) -> Report:
        seconds, cases = self.seconds / 3, round(5000 * self.seconds)
        return self.once("evaluation", lambda: self.train_briefly("sasrec", self.threads, seconds, cases=cases))

    def request(self, preset: str) -> Report:
        """It leaves the model and some of its answers for the peer."""

        def take() -> Report:
            model = self.scratch / f"{preset}.safetensors"
            limits = ["--time-limit", self.seconds, "--set", "eval_cases=100", "--set", "trend_weight=0"]
            self.train("sasrec", self.threads, *limits, "--out", model, preset=preset)
            report = report_of(self.build / "bench/request", model, self.seconds / 2)
            (self.scratch / f"{preset}.json").write_text(json.dumps({"samples": report.pop("samples")}))
            return report

        return self.once(f"request, {preset}", take)

    def peer(self, name: str, script: str, *arguments: object) -> Report:
        cache = {"TORCHINDUCTOR_CACHE_DIR": str(self.build.resolve() / "speed/compiled")}
        command = [sys.executable, Path(__file__).with_name(script), *arguments]
        return self.once(name, lambda: report_of(*command, **KEEP_FREED_MEMORY, **cache))

    def training_peer(self, name: str, script: str, *more: object) -> Report:
        return self.peer(name, script, self.data, "--threads", self.threads, "--seconds", self.seconds, *more)

    def recbole(self) -> Report:
        return self.training_peer("RecBole", "recbole_sasrec.py", "--cases", 256 * max(1, round(3 * self.seconds)))

    def stock_recbole(self) -> Report:
        """With its own evaluation batch and the allocator's defaults, for its evaluation alone."""
        script = Path(__file__).with_name("recbole_sasrec.py")
        options = ["--threads", self.threads, "--seconds", 0.1, "--evaluation-batch", 4096]
        return self.once("stock RecBole", lambda: report_of(sys.executable, script, self.data, *options))

    def rectools(self) -> Report:
        return self.training_peer("RecTools", "rectools_sasrec.py")

    def torch(self, model: str, compiled: bool) -> Report:
        options = ["--model", model, "--warm-up", 4, "--steps", 400, *(["--compile"] if compiled else [])]
        return self.training_peer(f"PyTorch {model}, {'compiled' if compiled else 'eager'}", "torch_peer.py", *options)

    def onnx(self, preset: str, *more: str) -> Report:
        self.request(preset)
        files = [self.scratch / f"{preset}.{kind}" for kind in ("safetensors", "json")]
        name = " ".join(["ONNX Runtime,", preset, *more])
        return self.peer(name, "onnx_request.py", *files, "--seconds", self.seconds / 2, *more)
