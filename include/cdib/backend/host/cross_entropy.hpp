#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>

#include "cdib/backend/host/device.hpp"
#include "cdib/backend/host/matmul.hpp"
#include "cdib/core/compiled.hpp"

namespace cdib::detail::host::inline CDIB_HOST_BUILD {

/// The team goes through the states in blocks, and each thread owns a share of the items. So the table's gradient has
/// one writer a row, and only three numbers a state cross between threads. A thread's tile has a row for each item
/// and a lane for each state, which lets all three matmuls read the table where it lies.
class CrossEntropyTeam {
 public:
  CrossEntropyTeam(Device& device, int team, const CrossEntropyOp& op, float* losses, const CrossEntropyGradients& to)
      : op_(op),
        losses_(losses),
        to_(to),
        width_(op.states.cols),
        tiles_(device.take<float>(static_cast<std::size_t>(op.table.rows) * block)),
        packed_states_(device, team, packed_size(block, width_)),
        packed_items_(device, team, packed_size(chunk, width_)),
        scaled_(device, team, block * width_),
        tops_(device, team, round_up(op.states.rows, block)),
        totals_(device, team, round_up(op.states.rows, block)),
        state_sums_(device, team, op.states.size()),
        seen_sums_(device, team, 1) {}

  /// A block's gradient needs everyone's totals, so the team meets between its two halves.
  void run(int team) const {
    for (int first = 0; first < op_.states.rows + block; first += block) {
      as_team(team, [&](Member member) {
        if (first == 0) *seen_sums_.of(member) = 0;
        if (first > 0) differentiate(part_of(member, first - block));
        if (first >= op_.states.rows) return;
        fill_logits(part_of(member, first));
        exponentiate(part_of(member, first));
      });
    }
    as_team(team, [&](Member member) { state_sums_.sum_into(to_.states, op_.states.rows * width_, member); });
    if (to_.seen_bias != nullptr) seen_sums_.sum_into({to_.seen_bias, true}, 1);
  }

 private:
  static constexpr int block = 96;  // states; a multiple of the lanes and of a matmul's tile
  static constexpr int chunk = 48;  // items whose part of the tile stays in the nearest cache for two matmuls

  struct Part {
    Member member;
    Range items;
    Range rows;
    float* tile;

    int live_lanes() const { return round_up(rows.size(), lanes); }
    float* of_item(int item) const { return tile + std::ptrdiff_t{item - items.begin} * block; }
    float& at(int row, int item) const { return of_item(item)[row - rows.begin]; }
  };

  Part part_of(Member member, int first) const {
    const Range items = member.share(op_.table.rows, tile_rows);
    return {
        member, items, {first, std::min(first + block, op_.states.rows)}, tiles_ + std::ptrdiff_t{items.begin} * block};
  }

  template <class Visit>
  void for_each_seen(const Part& part, int row, const Visit& visit) const {
    if (op_.seen_bias == nullptr) return;
    const Indices seen = op_.seen.of(row);
    for (int i = 0; i < seen.count; ++i) {
      if (part.items.contains(seen[i])) visit(seen[i]);
    }
  }

  void fill_logits(const Part& part) const {
    const Strided states = strided(op_.states).from(part.rows.begin, 0).transposed();
    multiply(strided(op_.table).from(part.items.begin, 0), part.items.size(),
             pack(states, width_, part.rows.size(), packed_states_.of(part.member)).columns(0, part.live_lanes()),
             into(part.tile, block));
    for (int item = part.items.begin; op_.item_bias != nullptr && item < part.items.end; ++item) {
      for (float* logits = part.of_item(item); logits < part.of_item(item) + part.live_lanes(); logits += lanes) {
        (Lanes::at(logits) + Lanes::of(op_.item_bias[item])).store(logits);
      }
    }
    for (int row = part.rows.begin; row < part.rows.end; ++row) {
      for_each_seen(part, row, [&](int item) { part.at(row, item) += *op_.seen_bias; });
      const Indices unbiased = op_.unbiased.of(row);
      for (int i = 0; i < unbiased.count; ++i) {
        const int item = unbiased[i];
        if (part.items.contains(item)) part.at(row, item) -= op_.item_bias[item];
      }
      if (part.items.contains(op_.targets[row])) losses_[row] = -part.at(row, op_.targets[row]);
    }
  }

  /// Replaces the logits by their exponentials relative to this thread's own maximum.
  void exponentiate(const Part& part) const {
    const int live = part.live_lanes();
    float* top = tops_.of(part.member) + part.rows.begin;
    float* total = totals_.of(part.member) + part.rows.begin;
    std::fill_n(top, live, std::numeric_limits<float>::lowest());
    std::fill_n(total, live, 0.F);
    for (int item = part.items.begin; item < part.items.end; ++item) {
      const float* logits = part.of_item(item);
      for (int lane = 0; lane < live; lane += lanes)
        Lanes::at(top + lane).max(Lanes::at(logits + lane)).store(top + lane);
    }
    for (int item = part.items.begin; item < part.items.end; ++item) {
      float* logits = part.of_item(item);
      CDIB_SIMD
      for (int lane = 0; lane < live; ++lane) {
        const float weight = math::exp_negative(logits[lane] - top[lane]);
        logits[lane] = weight;
        total[lane] += weight;
      }
    }
  }

  /// Completes the row's loss, and returns what turns this thread's exponentials into probabilities.
  float normalise(const Part& part, int row) const {
    float top = tops_.of(0)[row];
    for (int other = 1; other < part.member.team; ++other) top = std::max(top, tops_.of(other)[row]);
    float total = 0;
    for (int other = 0; other < part.member.team; ++other) {
      total += totals_.of(other)[row] * math::exp_negative(tops_.of(other)[row] - top);
    }
    if (part.items.contains(op_.targets[row])) losses_[row] = losses_[row] + top + std::log(total);
    return math::exp_negative(tops_.of(part.member)[row] - top) / total;
  }

  /// A logit's gradient is weight * (probability - [it is the target]). The factors that are common to a state go
  /// onto the small matrices instead of the tile, and the targets are taken off afterwards.
  void differentiate(const Part& part) const {
    const int width = width_;
    const int count = part.rows.size();
    float factors[block];
    float* scaled = scaled_.of(part.member);
    float* sums = state_sums_.of(part.member) + op_.states.index(part.rows.begin, 0);
    for (int i = 0; i < count; ++i) {
      const int row = part.rows.begin + i;
      const float factor = factors[i] = op_.scale * op_.weights[row] * normalise(part, row);
      const float* state = op_.states.row(row);
      CDIB_SIMD
      for (int c = 0; c < width; ++c) scaled[i * width + c] = factor * state[c];
    }

    const Panels states = pack_if_needed({scaled, width}, count, width, packed_states_.of(part.member));
    std::fill_n(sums, count * width, 0.F);
    for (int first = part.items.begin; first < part.items.end; first += chunk) {
      const int items = std::min(chunk, part.items.end - first);
      const Strided weights{part.of_item(first), block};
      multiply(weights, items, states, into(to_.table, width, true).from(first, 0));
      multiply(weights.transposed(), count,
               pack_if_needed(strided(op_.table).from(first, 0), items, width, packed_items_.of(part.member)),
               into(sums, width, true));
    }

    for (int i = 0; i < count; ++i) finish_row(part, part.rows.begin + i, factors[i], sums + i * width);
  }

  void finish_row(const Part& part, int row, float factor, float* sum) const {
    const int width = width_;
    const int target = op_.targets[row];
    const float weight = op_.scale * op_.weights[row];
    float seen_sum = 0;
    for_each_seen(part, row,
                  [&](int item) { seen_sum += factor * part.at(row, item) - (item == target ? weight : 0); });
    *seen_sums_.of(part.member) += seen_sum;

    CDIB_SIMD
    for (int c = 0; c < width; ++c) sum[c] *= factor;
    if (!part.items.contains(target)) return;
    const float* state = op_.states.row(row);
    const float* item = op_.table.row(target);
    float* item_gradient = to_.table + op_.table.index(target, 0);
    CDIB_SIMD
    for (int c = 0; c < width; ++c) {
      sum[c] -= weight * item[c];
      item_gradient[c] -= weight * state[c];
    }
  }

  const CrossEntropyOp& op_;
  float* losses_;
  CrossEntropyGradients to_;
  int width_;
  float* tiles_;
  TeamScratch packed_states_, packed_items_, scaled_, tops_, totals_, state_sums_, seen_sums_;
};

[[gnu::noinline]] CDIB_ENGINE void cross_entropy(Device& device, const CrossEntropyOp& op, float* losses,
                                                 const CrossEntropyGradients& to) {
  const int team = device.team_for(std::int64_t{op.states.rows} * op.table.rows);
  CrossEntropyTeam(device, team, op, losses, to).run(team);
}

}  // namespace cdib::detail::host::inline CDIB_HOST_BUILD
