"""Compares cdib's text encoder with transformers on PyTorch: the tokens, the vectors and the time.

Each has one thread, and they take turns. The time is the processor's, with tokenizing and without loading.
PyTorch's batches are cut from all the titles sorted by their tokens, so a sample has as little padding as the whole.
"""

import argparse
import json
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.utils.mkldnn import to_mkldnn
from transformers import AutoModel, AutoTokenizer

OTHER_SCRIPTS = [
    "Crème brûlée à l'œillet, ÉCLAT № 5 für Größe, İstanbul'da \u0131ş\u0131k, Tiếng Việt, Łódź, ΟΔΟΣ, Ёлка",
    "資生堂 アネッサ パーフェクトUVミルク 60ml、日焼け止め。美白保湿面膜 한국 화장품 세트",
    "مرطب للبشرة كَرِيم, קֶרֶם, क्रीम, ครีมกันแดด, 💄✨ €9.99 ½ oz™ a\u00adb\u200bc\u00a0d [SEP] e",
]


class Peer:
    """Mean pooling and unit length, as both E5 and MiniLM have."""

    def __init__(self, folder: Path) -> None:
        self.tokenizer, self.model = AutoTokenizer.from_pretrained(folder), AutoModel.from_pretrained(folder)
        self.longest = json.loads((folder / "sentence_bert_config.json").read_text())["max_seq_length"]

    def use_onednn(self) -> None:
        """For the linear layers. By default they go through MKL, which is slower on AMD's processors."""
        for parent in list(self.model.modules()):
            for name, child in list(parent.named_children()):
                if isinstance(child, torch.nn.Linear):
                    setattr(parent, name, to_mkldnn(child))

    def tokens(self, texts: list[str]) -> list[list[int]]:
        return self.tokenizer(texts, truncation=True, max_length=self.longest).input_ids

    @torch.inference_mode()
    def encode(self, batches: list[list[str]]) -> tuple[Any, float]:
        start, vectors = time.process_time(), []
        for batch in batches:
            tokens = self.tokenizer(batch, padding=True, truncation=True, max_length=self.longest, return_tensors="pt")
            sums = (self.model(**tokens).last_hidden_state * tokens.attention_mask.unsqueeze(-1)).sum(1)
            vectors.append(torch.nn.functional.normalize(sums))
        return torch.cat(vectors).numpy(), time.process_time() - start


def run_ours(program: Path, folder: Path, texts: list[str], encodes: bool = True) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as scratch:
        lines, vectors = Path(scratch, "lines"), Path(scratch, "vectors.npy")
        lines.write_text("".join(f"{text}\n" for text in texts), encoding="utf-8")
        result = json.loads(subprocess.check_output([program, folder, lines, *[vectors] * encodes]))
        return result | {"vectors": np.load(vectors) if encodes else None}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("program", type=Path, help="the built bench/encode")
    parser.add_argument("folder", type=Path, help="the model's")
    parser.add_argument("table", type=Path, help="with a header, tabs, and the titles in its second column")
    parser.add_argument("--prefix", default="")
    parser.add_argument("--batch", type=int, default=32, help="PyTorch's")
    parser.add_argument("--every", type=int, default=40, help="a round takes one batch in this many")
    parser.add_argument("--rounds", type=int, default=5, help="each has other batches")
    parser.add_argument("--onednn", action="store_true", help="convert PyTorch's linear layers to oneDNN")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    peer, program, folder, size = Peer(arguments.folder), arguments.program, arguments.folder, arguments.batch
    if arguments.onednn:
        peer.use_onednn()

    rows = arguments.table.read_text(encoding="utf-8").strip("\n").split("\n")[1:]
    titles = [arguments.prefix + row.split("\t")[1] for row in rows]
    theirs, ours = peer.tokens(titles + OTHER_SCRIPTS), run_ours(program, folder, titles + OTHER_SCRIPTS, False)
    unequal = sum(a != b for a, b in zip(theirs, ours["tokens"], strict=True))
    gaps = [abs(peer.encode([OTHER_SCRIPTS])[0] - run_ours(program, folder, OTHER_SCRIPTS)["vectors"]).max()]

    by_length = [titles[i] for i in sorted(range(len(titles)), key=lambda i: len(theirs[i]))]
    batches = [by_length[i : i + size] for i in range(0, len(titles), size)]
    peer.encode(batches[len(batches) // 2 :][:2])  # warms it up
    rounds = []
    for number in range(arguments.rounds):
        sample = batches[number * arguments.every // arguments.rounds :: arguments.every]
        texts = [text for batch in sample for text in batch]
        vectors, seconds = peer.encode(sample)
        ours = run_ours(program, folder, texts)
        gaps.append(abs(vectors - ours["vectors"]).max())
        rounds.append({"titles": len(texts), "torch_seconds": seconds, "cdib_seconds": ours["seconds"]})

    encoded, ratios = sum(one["titles"] for one in rounds), [r["torch_seconds"] / r["cdib_seconds"] for r in rounds]
    result = {
        "tokenized": len(theirs),
        "with_other_tokens": unequal,
        "encoded": encoded,
        "largest_difference": float(max(gaps)),
        "torch_titles_a_second": encoded / sum(one["torch_seconds"] for one in rounds),
        "cdib_titles_a_second": encoded / sum(one["cdib_seconds"] for one in rounds),
        "median_ratio": statistics.median(ratios),
        "ratios": ratios,
    }
    print(json.dumps(result))
    raise SystemExit(unequal > 0 or not all(gap <= 1e-4 for gap in gaps))


if __name__ == "__main__":
    main()
