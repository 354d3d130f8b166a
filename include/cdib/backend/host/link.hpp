#pragma once

#include <cstddef>
#include <span>

#include "cdib/backend/backends.hpp"
#include "cdib/core/cluster.hpp"

namespace cdib::detail::host::inline CDIB_HOST_BUILD {

/// A cluster's exchanges, for values in a device's memory and in order with its kernels. A rank makes its link before
/// any device, since a link may choose the processor.
class Link {
 public:
  explicit Link(const Cluster& cluster) : cluster_(cluster) {}

  /// Chooses this rank's processor, for the devices that this thread makes from now on.
  static void claim(const Cluster& /*cluster*/) {}

  void sum(Device& /*device*/, float* values, std::size_t count) const { cluster_.sum({values, count}); }

  template <class T>
  void gather(Device& /*device*/, const T* mine, std::size_t count, T* everyones) const {
    cluster_.gather(std::as_bytes(std::span(mine, count)),
                    std::as_writable_bytes(std::span(everyones, count * cluster_.size())));
  }

 private:
  const Cluster& cluster_;
};

}  // namespace cdib::detail::host::inline CDIB_HOST_BUILD
