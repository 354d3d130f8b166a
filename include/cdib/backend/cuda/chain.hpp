#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <new>
#include <type_traits>
#include <utility>
#include <vector>

#include "cdib/backend/cuda/runtime.hpp"
#include "cdib/core/portable.hpp"

// Most of a step works row by row, in kernels that take less time than their launches. Such kernels are stages: block
// number b has strip b of the rows. Stages that follow one another are launched as one chain, which each block runs for
// its own strip, for as long as no block needs what another has done.
namespace cdib::detail::cuda {

inline constexpr int strip_rows = 16;

/// The memory that a stage reads and writes. Null pointers are passed over.
class Footprint {
 public:
  explicit Footprint(int rows) : rows_(rows) {}

  /// Row r of the stage uses only the `cols` values from data[r * cols] on. Those that aren't const may be written.
  template <class T>
  void by_rows(T* data, std::ptrdiff_t cols) {
    add(data, rows_ * cols, cols);
  }

  template <class T>
  void anywhere(T* data, std::ptrdiff_t count) {
    add(data, count, 0);
  }

  /// Whether one block of this stage might use what another block of that one does, and either write it.
  bool races_with(const Footprint& other) const {
    if (std::max(rows_, other.rows_) <= strip_rows) return false;
    for (const Access& a : accesses_) {
      for (const Access& b : other.accesses_) {
        const bool same_rows = a.row_bytes > 0 && a.row_bytes == b.row_bytes && a.begin == b.begin;
        if ((a.writes || b.writes) && a.begin < b.end && b.begin < a.end && !same_rows) return true;
      }
    }
    return false;
  }

 private:
  struct Access {
    std::uintptr_t begin, end;
    std::size_t row_bytes;
    bool writes;
  };

  template <class T>
  void add(T* data, std::size_t count, std::size_t cols) {
    const auto begin = reinterpret_cast<std::uintptr_t>(data);
    if (data != nullptr) accesses_.push_back({begin, begin + count * sizeof(T), cols * sizeof(T), !std::is_const_v<T>});
  }

  int rows_;
  std::vector<Access> accesses_;
};

/// A stage of any kind. Kinds are numbered in fusion.hpp.
struct AnyStage {
  int kind, rows;
  alignas(8) unsigned char bytes[184];
};

struct Stages {
  static constexpr int most = 21;  // a kernel's arguments have 4 KiB

  AnyStage stages[most];
  int count;
};

/// The stages that a device has not launched yet.
class PendingChain {
 public:
  using Launch = void (*)(cudaStream_t, const Stages&);

  template <class Stage>
  void add(int kind, const Stage& stage, Launch launch, cudaStream_t stream) {
    static_assert(sizeof(Stage) <= sizeof(AnyStage::bytes));
    Footprint footprint(stage.rows());
    stage.mark(footprint);
    const auto races = [&](const Footprint& earlier) { return footprint.races_with(earlier); };
    if (footprints_.size() == Stages::most || std::any_of(footprints_.begin(), footprints_.end(), races)) flush(stream);

    AnyStage& slot = stages_.stages[footprints_.size()];
    slot.kind = kind;
    slot.rows = stage.rows();
    new (slot.bytes) Stage(stage);
    footprints_.push_back(std::move(footprint));
    launch_ = launch;
  }

  void flush(cudaStream_t stream) {
    stages_.count = static_cast<int>(footprints_.size());
    drop();
    if (stages_.count > 0) launch_(stream, stages_);
  }

  void drop() { footprints_.clear(); }

 private:
  Stages stages_{};
  std::vector<Footprint> footprints_;
  Launch launch_ = nullptr;
};

}  // namespace cdib::detail::cuda
