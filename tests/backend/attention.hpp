#pragma once

#include "backend/fixture.hpp"

namespace cdib::detail::testing {

template <class Device>
struct PackedWindows {
  Mirror<int, Device> offsets, last, window_of, position_of;
  int longest;

  Windows view() const {
    return {last.list().count, longest, offsets.data(), last.list(), window_of.list(), position_of.list()};
  }
};

/// Every other window is cropped.
template <class Device>
PackedWindows<Device> pack_windows(Fixture<Device>& make, const std::vector<int>& lengths) {
  std::vector<int> offsets{0};
  std::vector<int> last;
  std::vector<int> window_of;
  std::vector<int> position_of;
  for (const int length : lengths) {
    const auto window = static_cast<int>(last.size());
    last.push_back(offsets.back() + (window % 2 == 0 ? length - 1 : make.below(length)));
    offsets.push_back(offsets.back() + length);
    window_of.resize(offsets.back(), window);
    for (int position = 0; position < length; ++position) position_of.push_back(position);
  }
  return {make.mirror(offsets), make.mirror(last), make.mirror(window_of), make.mirror(position_of),
          *std::max_element(lengths.begin(), lengths.end())};
}

struct AttentionCase {
  std::vector<int> lengths;
  int heads, head_width;
  bool last_only = false;
  bool bias = false;
  bool dropout = false;
  bool adds = false;
  bool causal = true;
};

template <class Device>
void check_attention(Device& device, const AttentionCase& with) {
  INFO(with.lengths.size(), " windows, ", with.heads, " heads of ", with.head_width, ", last only ", with.last_only,
       ", bias ", with.bias, ", dropout ", with.dropout, ", adds ", with.adds, ", causal ", with.causal);
  Fixture make(device);
  const auto windows = pack_windows(make, with.lengths);
  const int width = with.heads * with.head_width;
  const int rows = windows.view().rows();
  const int query_rows = with.last_only ? windows.view().count : rows;
  const auto queries = make.floats(query_rows, width, -3, 3);
  const auto keys_values = make.floats(rows, 2 * width);
  const int ahead = with.causal ? 0 : windows.longest - 1;
  const auto bias = make.floats(with.heads, ahead + windows.longest);
  const auto above = make.floats(query_rows, width);
  const Mask keep = make.dropout(with.dropout);
  auto out = make.outcome(query_rows, width);
  auto to_queries = make.outcome(query_rows, width, with.adds);
  auto to_keys_values = make.outcome(rows, 2 * width, with.adds);
  auto to_bias = make.outcome(with.heads, ahead + windows.longest, true);

  const AttentionOp op{queries.view(), keys_values.view(),      windows.view(), with.last_only,
                       with.heads,     bias.data_if(with.bias), keep.on_device, with.causal};
  attention(device, op, out.view());
  attention_backward(device, op, above.view(),
                     {to_queries.gradient(), to_keys_values.gradient(), to_bias.data_if(with.bias)});

  const double scale = 1 / std::sqrt(with.head_width);
  for (int q = 0; q < query_rows; ++q) {
    const int row = with.last_only ? windows.last[q] : q;
    const int position = windows.position_of[row];
    const int start = row - position;
    const int keys = 1 + (with.causal ? position : windows.last[windows.window_of[row]] - start);
    for (int head = 0; head < with.heads; ++head) {
      const int from = head * with.head_width;
      const int end = from + with.head_width;
      std::vector<double> logits(keys);
      for (int k = 0; k < keys; ++k) {
        logits[k] = with.bias ? bias(head, ahead + position - k) : 0;
        for (int c = from; c < end; ++c) logits[k] += scale * queries(q, c) * keys_values(start + k, c);
      }
      const std::vector<double> weights = softmax(logits);

      std::vector<double> to_weights(keys);
      for (int k = 0; k < keys; ++k) {
        const double kept = keep((start + k) * with.heads + head, position);
        for (int c = from; c < end; ++c) {
          out.should(q, c) += weights[k] * kept * keys_values(start + k, width + c);
          to_keys_values.should(start + k, width + c) += weights[k] * kept * above(q, c);
          to_weights[k] += kept * keys_values(start + k, width + c) * above(q, c);
        }
      }
      const double mean = std::inner_product(weights.begin(), weights.end(), to_weights.begin(), 0.0);
      for (int k = 0; k < keys; ++k) {
        const double to_logit = weights[k] * (to_weights[k] - mean);
        if (with.bias) to_bias.should(head, ahead + position - k) += to_logit;
        for (int c = from; c < end; ++c) {
          to_queries.should(q, c) += to_logit * scale * keys_values(start + k, c);
          to_keys_values.should(start + k, c) += to_logit * scale * queries(q, c);
        }
      }
    }
  }
  out.check("out");
  to_queries.check("query gradient");
  to_keys_values.check("key and value gradient");
  to_bias.check("distance bias gradient");
}

}  // namespace cdib::detail::testing
