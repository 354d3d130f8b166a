#pragma once

#include <algorithm>
#include <cstddef>
#include <numeric>

#include "cdib/backend/gru_cell.hpp"
#include "cdib/backend/host/device.hpp"
#include "cdib/backend/host/matmul.hpp"
#include "cdib/core/compiled.hpp"

namespace cdib::detail::host::inline CDIB_HOST_BUILD {

/// A thread takes its windows through one position at a time. With the longest first, those that have a position are
/// the first few, and their states are one matrix.
class GruTeam {
 public:
  GruTeam(Device& device, const GruOp& op)
      : team(device.team_for(op.inputs.size())),
        op_(op),
        order_(device.take<int>(op.windows.count)),
        narrow_{device.take<float>(op.before.index(op.windows.count, 0)), op.windows.count, op.width()},
        wide_{device.take<float>(op.recalled.index(op.windows.count, 0)), op.windows.count, 3 * op.width()},
        packed_(device, team,
                std::max(packed_size(op.width(), 3 * op.width()), packed_size(3 * op.width(), op.width()))) {}

  const int team;

  void forward(Member member, Matrix states) const {
    const GruOp op = op_;
    const Range mine = start(member);
    const Panels recurrent = pack(strided(op.recurrent), narrow_.cols, wide_.cols, packed_.of(member));
    for (int position = 0, count = 0; (count = having(mine, position)) > 0; ++position) {
      multiply(strided(narrow_).from(mine.begin, 0), count, recurrent, into(wide_.row(mine.begin), wide_.cols));
      for (int i = mine.begin; i < mine.begin + count; ++i) {
        const int row = op.windows.offsets[order_[i]] + position;
        float* state = narrow_.row(i);
        std::copy_n(state, narrow_.cols, op.before.row(row));
        std::copy_n(wide_.row(i), wide_.cols, op.recalled.row(row));
        CDIB_SIMD
        for (int c = 0; c < op.width(); ++c) states(row, c) = state[c] = op.state(row, c);
      }
    }
  }

  void backward(Member member, ConstMatrix out_gradient, Matrix to_inputs, Matrix to_recalled) const {
    const GruOp op = op_;
    const Range mine = start(member);
    const Panels recurrent = pack(strided(op.recurrent).transposed(), wide_.cols, narrow_.cols, packed_.of(member));
    for (int position = op.windows.longest - 1; position >= 0; --position) {
      const int count = having(mine, position);
      for (int i = mine.begin; i < mine.begin + count; ++i) {
        const int row = op.windows.offsets[order_[i]] + position;
        float* carried = narrow_.row(i);
        CDIB_SIMD
        for (int c = 0; c < op.width(); ++c)
          carried[c] = op.backward(row, c, out_gradient(row, c) + carried[c], to_inputs, to_recalled);
        std::copy_n(to_recalled.row(row), wide_.cols, wide_.row(i));
      }
      multiply(strided(wide_).from(mine.begin, 0), count, recurrent, into(narrow_.row(mine.begin), narrow_.cols, true));
    }
  }

 private:
  /// Sorts the member's windows, and clears their states.
  Range start(Member member) const {
    const Windows& windows = op_.windows;
    const Range mine = share_of(windows, member);
    std::iota(order_ + mine.begin, order_ + mine.end, mine.begin);
    std::sort(order_ + mine.begin, order_ + mine.end,
              [&](int a, int b) { return windows.length(a) > windows.length(b); });
    std::fill(narrow_.row(mine.begin), narrow_.row(mine.end), 0.F);
    return mine;
  }

  int having(Range mine, int position) const {
    const int* first = order_ + mine.begin;
    const auto has_it = [&](int window) { return op_.windows.length(window) > position; };
    return static_cast<int>(std::partition_point(first, first + mine.size(), has_it) - first);
  }

  const GruOp& op_;
  int* order_;
  Matrix narrow_, wide_;
  TeamScratch packed_;
};

CDIB_ENGINE void gru(Device& device, const GruOp& op, Matrix states) {
  const GruTeam job(device, op);
  as_team(job.team, [&](Member member) { job.forward(member, states); });
}

CDIB_ENGINE void gru_backward(Device& device, const GruOp& op, ConstMatrix out_gradient, Matrix to_inputs,
                              Matrix to_recalled) {
  const GruTeam job(device, op);
  as_team(job.team, [&](Member member) { job.backward(member, out_gradient, to_inputs, to_recalled); });
}

}  // namespace cdib::detail::host::inline CDIB_HOST_BUILD
