#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <span>
#include <type_traits>
#include <vector>

#include "cdib/backend/memory.hpp"

namespace cdib::detail {

/// Bytes on the host that copies share until one is edited. A table of a million items is held once, however many
/// files and scorers have it.
class Bytes {
 public:
  Bytes() = default;

  /// Uninitialised.
  explicit Bytes(std::size_t size)
      : data_(static_cast<std::byte*>(HostMemory::allocate(size)),
              [size](std::byte* memory) { HostMemory::release(memory, size); }),
        size_(size) {}

  static Bytes copy_of(std::span<const std::byte> source) {
    Bytes copy(source.size());
    std::copy(source.begin(), source.end(), copy.edit().begin());
    return copy;
  }

  /// A view that keeps nothing alive.
  static Bytes borrowed(std::span<const std::byte> source) {
    Bytes view;
    view.data_ = {std::shared_ptr<void>(), source.data()};
    view.size_ = source.size();
    return view;
  }

  const std::byte* data() const { return data_.get(); }
  std::size_t size() const { return size_; }
  const std::byte* begin() const { return data(); }
  const std::byte* end() const { return data() + size_; }

  template <class T>
  std::span<const T> as() const {
    return {reinterpret_cast<const T*>(data()), size_ / sizeof(T)};
  }

  /// Writable until this object is copied.
  template <class T = std::byte>
  std::span<T> edit() {
    if (data_.use_count() != 1) *this = copy_of(as<std::byte>());
    return {reinterpret_cast<T*>(const_cast<std::byte*>(data())), size_ / sizeof(T)};
  }

  bool operator==(const Bytes& other) const { return std::equal(begin(), end(), other.begin(), other.end()); }

 private:
  std::shared_ptr<const std::byte> data_;
  std::size_t size_ = 0;
};

template <class Device>
concept OnHost = std::is_same_v<typename Device::Memory, HostMemory>;

template <class Device, class T>
Bytes snapshot(Device& device, const T* values, std::size_t count) {
  Bytes copy(count * sizeof(T));
  device.download(values, count, copy.edit<T>().data());
  return copy;
}

/// As `snapshot`, but only good until the values change: the host makes no copy.
template <class Device, class T>
Bytes glimpse(Device& device, const T* values, std::size_t count) {
  if constexpr (OnHost<Device>) {
    return Bytes::borrowed(std::as_bytes(std::span(values, count)));
  } else {
    return snapshot(device, values, count);
  }
}

/// Values that a device's kernels can read for as long as the pointer lives. The host shares them.
template <class T, class Device>
std::shared_ptr<const T> place_on(Device& device, const Bytes& values) {
  if constexpr (OnHost<Device>) {
    return {std::make_shared<Bytes>(values), values.as<T>().data()};
  } else {
    const auto copy = std::make_shared<BufferOn<T, Device>>(copy_to(device, values.as<T>()));
    return {copy, copy->data()};
  }
}

/// Lists of integers on a device.
class Lookups {
 public:
  template <class Device>
  void add(Device& device, const Bytes& list) {
    lists_.push_back(
        {owners_.emplace_back(place_on<int>(device, list)).get(), static_cast<int>(list.as<int>().size())});
  }

  const Indices* data() const { return lists_.data(); }

 private:
  std::vector<std::shared_ptr<const int>> owners_;
  std::vector<Indices> lists_;
};

}  // namespace cdib::detail
