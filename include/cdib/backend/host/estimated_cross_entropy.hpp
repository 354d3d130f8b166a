#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "cdib/backend/host/coarse_dots.hpp"
#include "cdib/core/compiled.hpp"

namespace cdib::detail::host::inline CDIB_HOST_BUILD {

/// With p the softmax, a state's gradient is (1 - p[target]) (the mean of the other items under p - the target). A few
/// stratified draws from p stand for that mean, and to draw them coarse scores suffice. Threads share out the states,
/// and then the items, so the result doesn't depend on their number.
class CrossEntropyEstimate {
 public:
  CrossEntropyEstimate(Device& device, int team, const CrossEntropyOp& op, GradientSamples samples, float* losses,
                       const CrossEntropyGradients& to)
      : op_(op),
        samples_(samples),
        losses_(losses),
        to_(to),
        dots_(device, team, op.table),
        biases_(device.take<float>(dots_.items())),
        factors_(device.take<float>(op.states.rows)),
        seen_gradients_(device.take<float>(op.states.rows)),
        drawn_(device.take<int>(static_cast<std::size_t>(op.states.rows) * samples.count)),
        logits_(device, team, dots_.items()),
        sums_(device, team, dots_.items()) {}

  void run(int team) const {
    for (int item = 0; item < dots_.items(); ++item)
      biases_[item] = item >= op_.table.rows ? CrossEntropyOp::impossible : op_.item_bias ? op_.item_bias[item] : 0;
    as_team(team, [&](Member member) { dots_.round_items(member); });
    as_team(team, [&](Member member) {
      const Range mine = member.share(op_.states.rows, coarse::tile_rows);
      for (int first = mine.begin; first < mine.end; first += CoarseDots::block)
        draw_block(member, {first, std::min(first + CoarseDots::block, mine.end)});
      for (int row = mine.begin; row < mine.end; ++row) put_state_gradient(row, std::min(row + 1, mine.end - 1));
    });
    as_team(team, [&](Member member) { add_item_gradients(member.share(op_.table.rows)); });
    if (to_.seen_bias != nullptr)
      *to_.seen_bias += sum_over(op_.states.rows, [&](int row) { return seen_gradients_[row]; });
  }

 private:
  static constexpr int strands = 32;  // item i is in strand i % strands, so that running sums are vector operations

  /// e^x for x <= 0, to within 3% but for a constant factor: a float's bits are nearly its logarithm.
  CDIB_INLINE static float rough_exp(float x) {
    const float bits = x * (0x1p23F * 1.44269504F) + 0x1p23F * 127;
    return math::bits_as<float>(static_cast<std::int32_t>(bits > 0 ? bits : 0));
  }

  int* drawn_for(int row) const { return drawn_ + std::ptrdiff_t{row} * samples_.count; }

  void draw_block(Member member, Range rows) const {
    float units[CoarseDots::block];
    const std::int16_t* dots =
        dots_.multiply(member, {op_.states.row(rows.begin), rows.size(), op_.states.cols}, units);
    float *logits = logits_.of(member), *sums = sums_.of(member);
    for (int row = rows.begin; row < rows.end; ++row, dots += dots_.items()) {
      const float top = fill_logits(row, dots, units[row - rows.begin], logits);
      const int target = op_.targets[row];
      const float target_logit = std::exchange(logits[target], CrossEntropyOp::impossible);
      float edges[strands + 1];
      accumulate(logits, top, sums, edges);
      draw(row, sums, edges);

      const float others = edges[strands], total = others + rough_exp(target_logit - top);
      const float weight = op_.scale * op_.weights[row] / total;
      losses_[row] = std::log(total) + top - target_logit;
      factors_[row] = weight * others;
      float seen_sum = 0;
      for_each_seen(row, [&](int item) { seen_sum += item == target ? -others : rough_exp(logits[item] - top); });
      seen_gradients_[row] = weight * seen_sum;
    }
  }

  template <class Visit>
  void for_each_seen(int row, const Visit& visit) const {
    const Indices seen = op_.seen_bias != nullptr ? op_.seen.of(row) : Indices{};
    for (int i = 0; i < seen.count; ++i) visit(seen[i]);
  }

  /// Returns the largest.
  float fill_logits(int row, const std::int16_t* dots, float unit, float* logits) const {
    const float *item_units = dots_.item_units(), *biases = biases_;
    const int items = dots_.items();
    CDIB_SIMD
    for (int i = 0; i < items; ++i) logits[i] = static_cast<float>(dots[i]) * (unit * item_units[i]) + biases[i];
    for_each_seen(row, [&](int item) { logits[item] += *op_.seen_bias; });
    const Indices unbiased = op_.unbiased.of(row);
    for (int i = 0; i < unbiased.count; ++i) logits[unbiased[i]] -= biases[unbiased[i]];

    Lanes even = Lanes::at(logits), odd = even;
    for (int i = 0; i < items; i += 2 * lanes) {
      even = even.max(Lanes::at(logits + i));
      odd = odd.max(Lanes::at(logits + i + lanes));
    }
    float tops[lanes];
    even.max(odd).store(tops);
    return *std::max_element(tops, tops + lanes);
  }

  /// The running sums of the exponentials along each strand, and in `edges` those of the strands' totals.
  void accumulate(const float* logits, float top, float* sums, float* edges) const {
    float running[strands] = {};
    for (int first = 0, items = dots_.items(); first < items; first += strands) {
      CDIB_UNROLL
      for (int part = 0; part < strands; part += packet_size) {
        CDIB_SIMD
        for (int s = part; s < part + packet_size; ++s)
          sums[first + s] = running[s] += rough_exp(logits[first + s] - top);
      }
    }
    edges[0] = 0;
    for (int s = 0; s < strands; ++s) edges[s + 1] = edges[s] + running[s];
  }

  /// Evenly spaced points with a random start, each found by bisection. The searches go in step, to overlap their
  /// loads.
  void draw(int row, const float* sums, const float* edges) const {
    const int count = samples_.count;
    const float start = samples_.draws.row(row).uniform(0), spacing = edges[strands] / static_cast<float>(count);
    int* items = drawn_for(row);
    float points[GradientSamples::most];
    for (int k = 0; k < count; ++k) {
      const float point = (static_cast<float>(k) + start) * spacing;
      int strand = 0;
      for (int half = strands / 2; half > 0; half /= 2) strand += edges[strand + half] <= point ? half : 0;
      items[k] = strand;
      points[k] = point - edges[strand];
    }
    for (int left = dots_.items() / strands; left > 1; left -= left / 2) {
      const int stride = left / 2 * strands;
      for (int k = 0; k < count; ++k)
        items[k] += stride * static_cast<int>(sums[items[k] + stride - strands] <= points[k]);
    }
    for (int k = 0; k < count; ++k) items[k] = std::min(items[k], op_.table.rows - 1);  // after a rounding error
  }

  void put_state_gradient(int row, int next) const {
    const int width = op_.table.cols, count = samples_.count;
    const int *items = drawn_for(row), *later = drawn_for(next);
    const float factor = factors_[row], share = factor / static_cast<float>(count);
    const float* target = op_.table.row(op_.targets[row]);
    const Gradient to{to_.states.data + op_.states.index(row, 0), to_.states.adds};
    CDIB_SIMD
    for (int c = 0; c < width; ++c) to.put(c, -factor * target[c]);
    for (int k = 0; k < count; ++k) {
      prefetch(op_.table.row(later[k]), 0, width);
      add_multiple(share, op_.table.row(items[k]), to.data);
    }
  }

  void add_item_gradients(Range mine) const {
    const Matrix table{to_.table, op_.table.rows, op_.table.cols};
    for (int row = 0; row < op_.states.rows; ++row) {
      const int *items = drawn_for(row), *later = drawn_for(std::min(row + 1, op_.states.rows - 1));
      const float *state = op_.states.row(row), share = factors_[row] / static_cast<float>(samples_.count);
      if (mine.contains(op_.targets[row])) add_multiple(-factors_[row], state, table.row(op_.targets[row]));
      for (int k = 0; k < samples_.count; ++k) {
        if (mine.contains(later[k])) prefetch(table.row(later[k]), 0, table.cols);
        if (mine.contains(items[k])) add_multiple(share, state, table.row(items[k]));
      }
    }
  }

  CDIB_INLINE void add_multiple(float factor, const float* x, float* sum) const {
    const int width = op_.table.cols;
    CDIB_SIMD
    for (int c = 0; c < width; ++c) sum[c] += factor * x[c];
  }

  const CrossEntropyOp& op_;
  GradientSamples samples_;
  float* losses_;
  CrossEntropyGradients to_;
  CoarseDots dots_;
  float *biases_, *factors_, *seen_gradients_;
  int* drawn_;
  TeamScratch logits_, sums_;
};

[[gnu::noinline]] CDIB_ENGINE void estimate_cross_entropy(Device& device, const CrossEntropyOp& op,
                                                          GradientSamples samples, float* losses,
                                                          const CrossEntropyGradients& to) {
  const int team = device.team_for(std::int64_t{op.states.rows} * op.table.rows / 4);
  CrossEntropyEstimate(device, team, op, samples, losses, to).run(team);
}

}  // namespace cdib::detail::host::inline CDIB_HOST_BUILD
