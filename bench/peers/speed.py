"""Times cdib beside its peers on the same data, sizes and threads. Prints Markdown tables, and writes JSON."""

import argparse
import json
import platform
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rows import PEERS, ROWS, Row, two_epochs
from timings import TimingError, Timings


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench/speed", description=__doc__)
    add = parser.add_argument
    add("data", type=Path, nargs="+", help="a MovieLens u.data, or a user and then their items on each line")
    usual = [row for row in ROWS if row != "whole"]
    rows = f"of {', '.join(ROWS)}; whole trains to the end, and is timed only if named"
    add("--only", nargs="+", choices=ROWS, default=usual, metavar="ROW", help=rows)
    add("--without", nargs="+", choices=PEERS, default=[], metavar="PEER", help=f"of {', '.join(PEERS)}")
    add("--threads", type=int, default=2)
    add("--seconds", type=float, default=6, help="how long each training is timed for")
    add("--json", type=Path, help="where every report goes; by default a new file in build/speed")
    add("--build", type=Path, default=Path("build"), help="the folder that has bin/cdib and bench/")
    add("--check", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    for data in options.data:
        if not data.is_file():
            parser.error(f"{data} is not a file")
    if options.threads < 1 or not options.seconds > 0:
        parser.error("--threads and --seconds must be positive")
    options.json = options.json or options.build / "speed" / time.strftime("%Y-%m-%d-%H%M%S.json")
    return options


def processor() -> str:
    info = Path("/proc/cpuinfo")
    name = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return name[1] if name else platform.machine()


def print_cells(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.2f}"


def compare(row: Row, without: list[str]) -> Iterator[dict[str, Any]]:
    """Times a row's peers. One that fails doesn't cost the others their figures."""
    for rival in row.rivals:
        if rival.key in without:
            continue
        try:
            theirs = rival.figure()
        except TimingError as error:
            print(error, file=sys.stderr)
            yield {"peer": rival.name, "error": str(error)}
        else:
            ratio = theirs / row.ours if row.less_is_better else row.ours / theirs
            yield {"peer": rival.name, "figure": theirs, "ratio": ratio}


def time_rows(timings: Timings, options: argparse.Namespace) -> Iterator[dict[str, Any]]:
    for name in options.only:
        for row in ROWS[name](timings):
            line = {"row": name, "title": row.title, "cdib": row.ours, "peers": list(compare(row, options.without))}
            if row.training:
                line |= {"share_of_peak": row.training["share_of_peak"], "peak": row.training["peak"]["flops"]}
            yield line


def print_table(name: str, lines: list[dict[str, Any]], reports: dict[str, Any]) -> None:
    print(f"\n### {name}\n")
    print_cells("", "cdib", "share of peak", "peer", "its figure", "cdib's advantage")
    print_cells("---", "---:", "---:", "---", "---:", "---:")
    for line in lines:
        share = f"{line['share_of_peak']:.0%} of {line['peak'] / 1e9:.0f} GFLOP/s" if "peak" in line else ""
        ours = [line["title"], number(line["cdib"]), share]
        for peer in line["peers"]:
            theirs = ["failed", ""] if "error" in peer else [number(peer["figure"]), f"{peer['ratio']:.2f}"]
            print_cells(*ours, peer["peer"], *theirs)
            ours = ["", "", ""]
        if not line["peers"]:
            print_cells(*ours, "", "", "")
    if recbole := reports.get("RecBole"):
        seconds, steps = two_epochs(recbole), recbole["train"]["steps"]
        print(f"\nTwo epochs of RecBole's SASRec take {seconds:,.0f} s, extrapolated from {steps} timed steps.")
    if onnx := reports.get("ONNX Runtime"):
        print("\nONNX Runtime's top 10 is cdib's for {identical} of {checked} histories.".format(**onnx["answers"]))


def main() -> None:
    options = parse_options()
    if options.check:
        return
    ours = subprocess.check_output([options.build / "bin/cdib", "--version"], text=True).split()[0]
    versions = {"cdib": ours}
    results: dict[str, Any] = {}
    whole = {"processor": processor(), "threads": options.threads, "versions": versions, "data": results}
    options.json.parent.mkdir(parents=True, exist_ok=True)

    for data in options.data:
        with tempfile.TemporaryDirectory() as scratch:
            timings = Timings(data, options.build, Path(scratch), options.threads, options.seconds)
            result = results[str(data)] = {"rows": [], "reports": timings.reports}
            for line in time_rows(timings, options):
                result["rows"].append(line)
                for report in timings.reports.values():
                    versions |= report.get("versions", {})
                options.json.write_text(json.dumps(whole, indent=1) + "\n")  # an interrupted run keeps what it has

    print(f"{whole['processor']}, {options.threads} threads;", ", ".join(map(" ".join, versions.items())))
    for name, result in results.items():
        print_table("/".join(Path(name).parts[-2:]), result["rows"], result["reports"])
    print(f"Every report is in {options.json}", file=sys.stderr)
    if any("error" in peer for result in results.values() for line in result["rows"] for peer in line["peers"]):
        sys.exit("A peer failed")


if __name__ == "__main__":
    try:
        main()
    except (TimingError, OSError) as error:
        sys.exit(str(error))
