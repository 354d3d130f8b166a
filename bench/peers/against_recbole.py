"""Runs RecBole's SASRec and the cdib command one after the other, and prints their speeds as a Markdown table."""

import argparse
import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Run:
    targets_per_second: float
    cases: int
    cases_per_second: float
    peak_megabytes: float
    report: dict[str, Any]


def measure(*words: object) -> Run:
    """Runs a command that prints a report in the form of `cdib train --json`."""
    command = [str(word) for word in words]
    print("==>", *command, file=sys.stderr)
    with subprocess.Popen(command, stdout=subprocess.PIPE) as child:
        assert child.stdout is not None
        output = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode != 0:
        sys.exit(f"{command[0]} failed with status {child.returncode}")

    report = json.loads(output)
    return Run(
        targets_per_second=report["train"]["targets_per_second"],
        cases=report["test"]["cases"],
        cases_per_second=report["test"]["cases"] / report["test"]["seconds"],
        peak_megabytes=usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6,
        report=report,
    )


def print_row(*cells: str) -> None:
    print("|", " | ".join(cells), "|")


def print_rate(name: str, ours: float, theirs: float, goal: int) -> None:
    verdict = "met" if ours >= goal * theirs else "MISSED"
    print_row(name, f"{ours:,.0f}", f"{theirs:,.0f}", f"{ours / theirs:.1f}", f"at least {goal} times: {verdict}")


def print_memory(name: str, ours: float, theirs: float, goal: int) -> None:
    verdict = "met" if ours < goal else "MISSED"
    print_row(name, f"{ours:,.0f}", f"{theirs:,.0f}", f"{ours / theirs:.2f}", f"under {goal} MB: {verdict}")


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/against_recbole", description=__doc__)
    parser.add_argument("data", type=Path, help="MovieLens 100K's u.data, or a log of the same form")
    parser.add_argument("--cdib", required=True, help="the command to time")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--seconds", type=float, default=20, help="how long RecBole trains")
    parser.add_argument("--epochs", type=int, default=5, help="how long cdib trains; one epoch with --positions last")
    options = parser.parse_args()
    common = [options.data, "--threads", options.threads]

    def ours(model: str, epochs: int, *more: str) -> Run:
        return measure(
            options.cdib, "train", *common, "--preset", "fast", "--model", model, "--epochs", epochs, *more, "--json"
        )

    peer = measure(sys.executable, Path(__file__).with_name("recbole_sasrec.py"), *common, "--seconds", options.seconds)
    last = ours("sasrec", 1, "--positions", "last")
    sasrec = ours("sasrec", options.epochs)
    cdib = ours("cdib", options.epochs)
    if peer.cases != sasrec.cases:
        sys.exit(f"The splits differ: RecBole has {peer.cases} test cases and cdib has {sasrec.cases}")

    versions = f"RecBole {peer.report['recbole']} on PyTorch {peer.report['torch']}"
    print(f"{options.data.name}, {options.threads} threads, {versions}\n")
    print_row("", "ours", "RecBole's SASRec", "ratio", "goal")
    print_row("---", "---:", "---:", "---:", "---")
    print_rate("`sasrec --positions last`, targets a second", last.targets_per_second, peer.targets_per_second, 5)
    print_rate("`sasrec`, targets a second", sasrec.targets_per_second, peer.targets_per_second, 60)
    print_rate("`cdib`, targets a second", cdib.targets_per_second, peer.targets_per_second, 25)
    print_rate("evaluation, test cases a second", sasrec.cases_per_second, peer.cases_per_second, 8)
    print_memory("peak memory of training `cdib`, MB", cdib.peak_megabytes, peer.peak_megabytes, 200)


if __name__ == "__main__":
    main()
