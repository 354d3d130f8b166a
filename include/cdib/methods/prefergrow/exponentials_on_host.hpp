#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>

#include "cdib/backend/host/device.hpp"
#include "cdib/core/compiled.hpp"
#include "cdib/methods/prefergrow/exponentials.hpp"

#if CDIB_DEFINES_KERNELS
#include "cdib/backend/host/matmul.hpp"
#endif

namespace cdib::detail::host::inline CDIB_HOST_BUILD {

#if !CDIB_DEFINES_KERNELS
void sum_exponentials(Device&, const ExponentialsOp&, float*, const ExponentialsGradients&);
#else

/// The work is shared out as for the softmax. But no term waits for a row's total, so a tile is made, exponentiated and
/// used up while it is in the nearest cache.
class ExponentialsTeam {
 public:
  ExponentialsTeam(Device& device, int team, const ExponentialsOp& op, const ExponentialsGradients& to)
      : op_(op),
        to_(to),
        width_(op.states.cols),
        columns_(device, team, packed_size(width_, block)),
        rows_(device, team, packed_size(block, width_)),
        packed_items_(device, team, packed_size(chunk, width_)),
        totals_(device, team, op.states.rows),
        state_sums_(device, team, op.states.size()) {}

  void run(int team, float* sums) const {
    as_team(team, [&](Member member) {
      for (int first = 0; first < op_.states.rows; first += block)
        work_on(member, first, std::min(block, op_.states.rows - first));
    });
    as_team(team, [&](Member member) {
      totals_.sum_into({sums}, op_.states.rows, member);
      state_sums_.sum_into(to_.states, op_.states.rows * width_, member);
    });
  }

 private:
  static constexpr int block = 96;  // states; a multiple of the lanes and of a matmul's tile
  static constexpr int chunk = 48;  // items

  void work_on(Member member, int first_row, int count) const {
    const int live = round_up(count, lanes);
    const Strided states = strided(op_.states).from(first_row, 0);
    const Panels columns = pack(states.transposed(), width_, count, columns_.of(member)).columns(0, live);
    const Panels rows = pack_if_needed(states, count, width_, rows_.of(member));
    float* state_sums = state_sums_.of(member) + op_.states.index(first_row, 0);
    std::fill_n(state_sums, count * width_, 0.F);

    alignas(64) float tile[chunk * block], totals[block] = {}, weights[block] = {};
    alignas(64) int skipped[block] = {};
    std::copy_n(op_.weights + first_row, count, weights);
    std::copy_n(op_.skipped + first_row, count, skipped);

    const Range mine = member.share(op_.table.rows, tile_rows);
    for (int first = mine.begin; first < mine.end; first += chunk) {
      const int items = std::min(chunk, mine.end - first);
      const Strided table = strided(op_.table).from(first, 0), derivatives{tile, block};
      multiply(table, items, columns, into(tile, block));
      for (int i = 0; i < items; ++i) {
        float* scores = tile + i * block;
        const float offset = op_.offset(first + i);
        CDIB_SIMD
        for (int lane = 0; lane < live; ++lane) {
          const float term = ExponentialsOp::term(scores[lane] + offset, skipped[lane] == first + i);
          totals[lane] += term;
          scores[lane] = weights[lane] * term;
        }
      }
      multiply(derivatives, items, rows, into(to_.table, width_, true).from(first, 0));
      for (int i = 0; i < items && to_.offsets != nullptr; ++i)
        to_.offsets[first + i] += std::reduce(tile + i * block, tile + i * block + count);
      multiply(derivatives.transposed(), count, pack_if_needed(table, items, width_, packed_items_.of(member)),
               into(state_sums, width_, true));
    }
    std::copy_n(totals, count, totals_.of(member) + first_row);
  }

  const ExponentialsOp& op_;
  ExponentialsGradients to_;
  int width_;
  TeamScratch columns_, rows_, packed_items_, totals_, state_sums_;
};

[[gnu::noinline]] CDIB_ENGINE void sum_exponentials(Device& device, const ExponentialsOp& op, float* sums,
                                                    const ExponentialsGradients& to) {
  const int team = device.team_for(std::int64_t{op.states.rows} * op.table.rows);
  ExponentialsTeam(device, team, op, to).run(team, sums);
}

#endif

}  // namespace cdib::detail::host::inline CDIB_HOST_BUILD
