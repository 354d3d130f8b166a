#pragma once

#include <cstddef>

#include "cdib/backend/cuda/attention.hpp"
#include "cdib/backend/cuda/late_sums.hpp"

// A logit's gradient is its weight times (the weight's gradient - the weighted mean of those gradients). One kernel
// finds each query's softmax and that mean, and the queries' gradient. A second then finds the keys' and values'.
namespace cdib::detail::cuda {

struct QuerySummary {
  RunningTop softmax;
  float scale = 0;  // the reciprocal of the sum of its exponentials
  float mean = 0;

  __device__ float weight(float logit) const { return scale * softmax.odds(logit); }
};

struct AttentionBackward {
  static constexpr int most_threads = attention_threads;

  AttentionOp op;
  const float* above;
  AttentionGradients to;
  MatrixView<QuerySummary> summaries;  // queries by heads
};

struct ToQueries : AttentionBackward {
  Matrix to_logits;  // optional: a row for each query, laid out like the distance bias

  __device__ void operator()() const {
    if (Head::number() >= op.queries.rows * op.heads) return;
    const Head head(op, op.last_only);
    const int end = head.seen_by(head.position);

    QuerySummary summary;
    float logit = 0, to_weight = 0, total = 0;
    const auto meet = [&](int first) {
      logit = head.logit_from(first);
      to_weight = head.values(first, end).dot(head.of_queries(above, head.row, 1)) *
                  head.keep(head.position, first + HeadRows::mine());
    };
    for (int first = 0; first < end; first += HeadRows::most) {
      meet(first);
      const float earlier = summary.softmax.raise(logit), odds = summary.softmax.odds(logit);
      total = fmaf(total, earlier, odds);
      summary.mean = fmaf(summary.mean, earlier, odds * to_weight);
    }
    summary.scale = 1 / over_warp<HeadRows::most>(Sum{}, total);
    summary.mean = summary.scale * over_warp<HeadRows::most>(Sum{}, summary.mean);
    if (block_y() == 0 && lane() == 0) summaries(head.row, head.index) = summary;

    // Backwards, since the last keys' numbers are still in registers.
    float* by_distance = distances_of(head, end);
    WeightedSum to_query;
    for (int first = (end - 1) / HeadRows::most * HeadRows::most; first >= 0; first -= HeadRows::most) {
      const HeadRows::Held keys = head.keys(first, end).held();
      if (first + HeadRows::most < end) meet(first);
      const float to_logit = summary.weight(logit) * (to_weight - summary.mean);
      to_query.add(head.scale * to_logit, keys);
      if (by_distance != nullptr && lane() < min(end - first, HeadRows::most))
        by_distance[head.distance(head.position, first + lane())] = to_logit;
    }
    to_query.put(to.queries, head.query_at(head.row), head.width);
  }

 private:
  /// This warp's part of `to_logits`, if any, with zeros for the distances at which it sees no key.
  __device__ float* distances_of(const Head& head, int keys) const {
    if (to_logits.data == nullptr || block_y() > 0) return nullptr;
    float* part = &to_logits(head.row, head.index * op.distances());
    for (int distance = lane(); distance < op.distances(); distance += warp_size) {
      if (distance > head.distance(head.position, 0) || distance <= head.distance(head.position, keys))
        part[distance] = 0;
    }
    return part;
  }
};

struct ToKeysAndValues : AttentionBackward {
  __device__ void operator()() const {
    if (Head::number() >= op.keys_values.rows * op.heads) return;
    const Head head(op, false);
    const int key = head.position, end = op.last_only ? head.last + 1 : op.windows.length(head.window);

    WeightedSum to_key, to_value;
    for (int first = op.last_only ? head.last : op.causal ? key : 0; first < end; first += HeadRows::most) {
      const int row = op.last_only ? head.window : head.start + first, mine = min(HeadRows::mine(), end - first - 1);
      const HeadRows queries = head.of_queries(op.queries.data, row, end - first);
      const HeadRows from_above = head.of_queries(above, row, end - first);
      const HeadRows::Held held_queries = queries.held(), held_above = from_above.held();
      const QuerySummary summary = summaries(row + mine, head.index);
      const float bias = head.bias(first + mine, key);

      const float dot = queries.dot(head.keys(key, key + 1));
      const float weight = mine == HeadRows::mine() ? summary.weight(fmaf(dot, head.scale, bias)) : 0;
      const float kept = weight * head.keep(first + mine, key);
      to_value.add(kept, held_above);
      const float to_kept = from_above.dot(head.values(key, key + 1));
      to_key.add(head.scale * (kept * to_kept - weight * summary.mean), held_queries);
    }
    to_key.put(to.keys_values, head.key_at(head.row), head.width);
    to_value.put(to.keys_values, head.value_at(head.row), head.width);
  }
};

inline void attention_backward(Device& device, const AttentionOp& op, ConstMatrix out_gradient,
                               const AttentionGradients& to) {
  auto* summaries = device.take<QuerySummary>(static_cast<std::size_t>(op.queries.rows) * op.heads);
  const AttentionBackward backward{op, out_gradient.data, to, {summaries, op.queries.rows, op.heads}};
  Matrix to_logits{nullptr, op.queries.rows, op.heads * op.distances()};
  if (to.distance_bias != nullptr) to_logits.data = device.take<float>(to_logits.size());
  launch(device, Head::blocks(op, op.queries.rows), ToQueries{backward, to_logits});
  launch(device, Head::blocks(op, op.keys_values.rows), ToKeysAndValues{backward});
  if (to_logits.data != nullptr) sum_columns(device, to_logits, {to.distance_bias, true});
}

}  // namespace cdib::detail::cuda
