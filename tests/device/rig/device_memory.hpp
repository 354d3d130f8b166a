#pragma once

#include <sanitizer/asan_interface.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <vector>

#include "device/rig/rig.hpp"

namespace rig {

/// Fills memory with a signalling NaN, which raises the invalid flag in any arithmetic. As an index it is vast.
inline void spoil(void* memory, std::size_t bytes) {
  constexpr std::uint32_t filler = 0x7FBFFFFF;
  std::fill_n(static_cast<std::uint32_t*>(memory), bytes / sizeof filler, filler);
}

/// Pages that can't be touched but while the device works. The sanitizer guards the gaps between allocations.
class DeviceMemory {
 public:
  void* add(std::size_t bytes) {
    std::vector<char*>& spare = spare_[bytes];
    if (spare.empty()) {
      spare.push_back(start_ + used_);
      used_ += (bytes + 2 * gap - 1) / gap * gap;
      require(used_ <= capacity, "the device's addresses have run out");
      ASAN_POISON_MEMORY_REGION(spare.back(), start_ + used_ - spare.back());
    }
    char* memory = spare.back();
    spare.pop_back();
    ASAN_UNPOISON_MEMORY_REGION(memory, bytes);
    open(memory, bytes);
    spoil(memory, bytes);
    close();
    return memory;
  }

  void remove(void* memory, std::size_t bytes) {
    ASAN_POISON_MEMORY_REGION(memory, bytes);
    spare_[bytes].push_back(static_cast<char*>(memory));
  }

  bool covers(std::uintptr_t address) const { return address - reinterpret_cast<std::uintptr_t>(start_) < capacity; }

  /// Changing all pages is slow, so a copy opens only its own.
  void open(const void* memory, std::size_t bytes) {
    const std::size_t offset = static_cast<const char*>(memory) - start_;
    if (!all_open_) mprotect(start_ + offset / page * page, offset % page + bytes, PROT_READ | PROT_WRITE);
  }
  void open_all() {
    open(start_, used_);
    all_open_ = true;
  }
  void close() {
    mprotect(start_, used_, PROT_NONE);
    all_open_ = false;
  }

 private:
  static constexpr std::size_t capacity = std::size_t{64} << 30, gap = 256, page = 4096;

  char* start_ =
      static_cast<char*>(mmap(nullptr, capacity, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
  std::size_t used_ = 0;
  std::map<std::size_t, std::vector<char*>> spare_;  // by their size
  bool all_open_ = false;
};

}  // namespace rig
