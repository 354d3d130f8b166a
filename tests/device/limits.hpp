#pragma once

#include <utility>

#include "cdib/backend/cuda/device.hpp"

namespace cdib::detail::testing {

/// While it lives, even small work goes to cuBLAS and CUB, whose substitutes the rig runs many times as fast as a
/// kernel.
class WithoutSmallKernels {
 public:
  WithoutSmallKernels() = default;
  ~WithoutSmallKernels() { cuda::Device::limits = usual_; }
  WithoutSmallKernels(const WithoutSmallKernels&) = delete;
  WithoutSmallKernels& operator=(const WithoutSmallKernels&) = delete;

 private:
  cuda::Limits usual_ = std::exchange(cuda::Device::limits, {0, 0, 0});
};

}  // namespace cdib::detail::testing
