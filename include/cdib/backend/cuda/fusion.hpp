#pragma once

#include <algorithm>
#include <type_traits>

#include "cdib/backend/cuda/element_stages.hpp"
#include "cdib/backend/cuda/linear_stages.hpp"
#include "cdib/backend/cuda/norm_stages.hpp"

// The kernel that runs a chain of stages. A stage has `rows()`, `mark(Footprint&)`, and a kernel's call operator.
namespace cdib::detail::cuda {

template <class... Kinds>
struct ChainOf : Stages {
  static constexpr int most_threads = strip_threads;
  using Shared = ProductTile;  // the largest; stages take turns in it

  template <class Stage>
  static constexpr int kind_of() {
    static_assert((std::is_same_v<Stage, Kinds> || ...));
    int kind = 0;
    static_cast<void>(((++kind, std::is_same_v<Stage, Kinds>) || ...));
    return kind;
  }

  __device__ void operator()(Shared& shared) const {
    for (int i = 0; i < count; ++i) {
      if (block_x() * strip_rows >= stages[i].rows) continue;
      int kind = 0;
      ((++kind == stages[i].kind ? run_in(&shared, *reinterpret_cast<const Kinds*>(stages[i].bytes)) : void()), ...);
      __syncthreads();
    }
  }

  static void launch(cudaStream_t stream, const Stages& pending) {
    int rows = 0;
    for (int i = 0; i < pending.count; ++i) rows = std::max(rows, pending.stages[i].rows);
    launch_on(stream, dim3(pieces(rows, strip_rows)), ChainOf{pending});
  }
};

using Chain = ChainOf<PutElements, PutRowSums, CopyIndices, SumColumns, PutParts, LinearForward, LinearBackward,
                      NormForward, NormBackward>;

/// Whether work on rows of this many values should be a stage. Wider ones need more blocks than strips give.
inline bool fuses(const Device& device, int cols) { return device.is_fusing() && cols <= 512; }

/// Only while the device is fusing.
template <class Stage>
void chain(Device& device, const Stage& stage) {
  device.add_stage(Chain::kind_of<Stage>(), stage, &Chain::launch);
}

template <class Stage>
void run_stage(Device& device, const Stage& stage) {
  device.is_fusing() ? chain(device, stage) : launch(device, dim3(pieces(stage.rows(), strip_rows)), stage);
}

}  // namespace cdib::detail::cuda
