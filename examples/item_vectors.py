"""Makes a vector for each item from its text, for `cdib train --item-vectors`.

    pip install torch transformers numpy
    python item_vectors.py titles.tsv titles.npy

The table has a header, tabs between its columns, and the id first. The other columns are the text.
"""

import argparse
from pathlib import Path

import numpy as np
import torch
from transformers import AutoModel, AutoTokenizer


@torch.inference_mode()
def encode(texts: list[str], model_name: str) -> torch.Tensor:
    tokenizer, model = AutoTokenizer.from_pretrained(model_name), AutoModel.from_pretrained(model_name)
    vectors = torch.empty(len(texts), model.config.hidden_size)
    by_length = torch.tensor([len(text) for text in texts]).argsort()  # so that a batch has little padding
    for batch in by_length.split(64):
        passages = [f"passage: {texts[i]}" for i in batch]
        tokens = tokenizer(passages, padding=True, truncation=True, max_length=128, return_tensors="pt")
        real = tokens.attention_mask.unsqueeze(-1)
        vectors[batch] = (model(**tokens).last_hidden_state * real).sum(1) / real.sum(1)
    return vectors


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("table", type=Path)
    parser.add_argument("out", type=Path, help="NAME.npy; the ids go to NAME.ids.txt")
    parser.add_argument("--model", default="intfloat/e5-small-v2", help="a name on the Hugging Face hub, or a folder")
    arguments = parser.parse_args()

    lines = arguments.table.read_text(encoding="utf-8-sig").split("\n")[1:]
    rows = [line.split("\t") for line in lines if line.strip()]
    np.save(arguments.out, encode([". ".join(row[1:]) for row in rows], arguments.model).numpy())
    arguments.out.with_suffix(".ids.txt").write_text("".join(f"{row[0]}\n" for row in rows), encoding="utf-8")


if __name__ == "__main__":
    main()
