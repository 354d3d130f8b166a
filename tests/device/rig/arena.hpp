#pragma once

#include <concepts>
#include <cstddef>
#include <map>
#include <vector>

#include "cdib/backend/memory.hpp"
#include "device/rig/rig.hpp"

namespace cdib::detail {
namespace cuda {
class GpuMemory;
}

/// The sanitizer sees an overrun only if each request is a block of its own, and a graph needs its addresses to last.
/// So blocks are kept by their size, and spoilt when they are taken again.
template <class Memory>
class BlockArena {
 public:
  template <class T>
  T* take(std::size_t count) {
    const std::size_t bytes = count * sizeof(T);
    Blocks& blocks = by_size_[bytes];
    if (blocks.used == blocks.all.size()) blocks.all.emplace_back(bytes);
    void* memory = blocks.all[blocks.used++].data();
    rig::spoil_before_next_work(memory, bytes);
    return static_cast<T*>(memory);
  }

  void recycle() {
    for (auto& [bytes, blocks] : by_size_) blocks.used = 0;
  }

 private:
  struct Blocks {
    std::vector<Buffer<std::byte, Memory>> all;
    std::size_t used = 0;
  };

  std::map<std::size_t, Blocks> by_size_;
};

#ifdef __SANITIZE_ADDRESS__
template <std::same_as<cuda::GpuMemory> Memory>
class Arena<Memory> : public BlockArena<Memory> {};
#endif

}  // namespace cdib::detail
