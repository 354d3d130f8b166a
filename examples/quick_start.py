"""From a log in Parquet to recommendations for all of its users: quick_start.py EVENTS.parquet"""

import sys

import pandas as pd

import cdib

events = pd.read_parquet(sys.argv[1])
model = cdib.fit(events, split="time", refit=True, epochs=5)
print(f"NDCG@10 {model.metrics['test']['all']['ndcg@10']:.3f} over all {model.metrics['protocol']['text']}")

model.save("shop.safetensors")
model.recommend_for(events, k=10).to_parquet("recommendations.parquet")
