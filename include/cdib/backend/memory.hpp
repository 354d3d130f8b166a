#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <new>
#include <vector>

#ifdef __linux__
#include <sys/mman.h>
#endif

#include "cdib/core/matrix.hpp"

namespace cdib::detail {

struct HostMemory {
  static constexpr std::size_t alignment = 64;

  static void* allocate(std::size_t bytes) {
    void* memory = ::operator new (bytes, std::align_val_t{alignment});
#ifdef __linux__
    // With small pages, a step spends much of its time translating addresses.
    constexpr std::size_t huge_page = std::size_t{2} << 20;
    if (void* start = memory; std::align(huge_page, huge_page, start, bytes) != nullptr)
      madvise(start, bytes - bytes % huge_page, MADV_HUGEPAGE);
#endif
    return memory;
  }
  static void release(void* memory, std::size_t /*bytes*/) noexcept {
    ::operator delete (memory, std::align_val_t{alignment});
  }
};

/// An owned, uninitialised array in a backend's `Memory`.
template <class T, class Memory>
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(std::size_t size) : data_(static_cast<T*>(Memory::allocate(size * sizeof(T))), Release{size}) {}

  T* data() const { return data_.get(); }
  std::size_t size() const { return data_.get_deleter().size; }

 private:
  struct Release {
    std::size_t size;

    void operator()(T* memory) const noexcept { Memory::release(memory, size * sizeof(T)); }
  };

  std::unique_ptr<T, Release> data_{nullptr, Release{0}};
};

/// Memory for one pass. Blocks are kept until the arena goes, so a steady step allocates nothing and the addresses
/// in a recorded step stay valid.
template <class Memory>
class Arena {
 public:
  template <class T>
  T* take(std::size_t count) {
    return static_cast<T*>(take_bytes(count * sizeof(T)));
  }

  void recycle() {
    if (checked) blocks_.clear();
    current_ = used_ = 0;
  }

 private:
  // Under AddressSanitizer each request is a block of its own, so that overruns are seen.
#ifdef __SANITIZE_ADDRESS__
  static constexpr bool checked = true;
#else
  static constexpr bool checked = false;
#endif
  static constexpr std::size_t smallest_block = std::size_t{8} << 20;
  static constexpr std::size_t most_spare = std::size_t{256} << 20;

  [[gnu::noinline]] void* take_bytes(std::size_t bytes) {
    if (checked) return blocks_.emplace_back(bytes).data();
    bytes = round_up(bytes, Memory::alignment);
    for (; current_ < blocks_.size() && used_ + bytes > blocks_[current_].size(); ++current_) used_ = 0;
    if (current_ == blocks_.size())
      blocks_.emplace_back(std::max(bytes + std::min(3 * bytes, most_spare), smallest_block));
    used_ += bytes;
    return blocks_[current_].data() + (used_ - bytes);
  }

  std::vector<Buffer<std::byte, Memory>> blocks_;
  std::size_t current_ = 0;
  std::size_t used_ = 0;
};

template <class T, class Device>
using BufferOn = Buffer<T, typename Device::Memory>;

/// A lasting copy of a contiguous range in the device's memory.
template <class Device, class Range>
auto copy_to(Device& device, const Range& values) {
  BufferOn<typename Range::value_type, Device> buffer(values.size());
  device.upload(values.data(), values.size(), buffer.data());
  return buffer;
}

template <class T, class Device>
std::vector<T> copy_from(Device& device, const T* values, std::size_t count) {
  std::vector<T> copy(count);
  device.download(values, count, copy.data());
  return copy;
}

template <class T, class Device>
BufferOn<T, Device> zeros_on(Device& device, std::size_t count) {
  BufferOn<T, Device> buffer(count);
  device.zero(buffer.data(), count);
  return buffer;
}

}  // namespace cdib::detail
