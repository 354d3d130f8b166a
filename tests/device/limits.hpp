#pragma once

#include "cdib/backend/cuda/device.hpp"

namespace cdib::detail::testing {

/// While it lives, even small work goes to cuBLAS and CUB, whose substitutes the rig runs many times as fast as a
/// kernel.
class WithoutSmallKernels {
 public:
  explicit WithoutSmallKernels(bool but_layers = false) {
    cuda::Device::limits = {but_layers ? usual_.small_layer : 0, 0, 0};
  }
  ~WithoutSmallKernels() { cuda::Device::limits = usual_; }
  WithoutSmallKernels(const WithoutSmallKernels&) = delete;
  WithoutSmallKernels& operator=(const WithoutSmallKernels&) = delete;

 private:
  cuda::Limits usual_ = cuda::Device::limits;
};

}  // namespace cdib::detail::testing
