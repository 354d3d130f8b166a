#pragma once

#include <cstddef>
#include <string_view>

#include "cdib/backend/operations.hpp"
#include "cdib/core/error.hpp"
#include "cdib/core/matrix.hpp"
#include "cdib/nn/builder.hpp"

namespace cdib::nn {

using Indices = detail::Indices;
using Windows = detail::Windows;

/// An immutable matrix that lasts as long as its pass. Copies are handles to the same values.
template <class Pass>
struct Tensor {
  Pass* pass = nullptr;
  const float* data = nullptr;
  int rows = 0;
  int cols = 0;
  int node = -1;  // its place on the tape; -1 without a gradient

  detail::ConstMatrix view() const { return {data, rows, cols}; }
};

/// The tensors of a training step.
template <class Step>
using TensorOf = typename Step::Tensor;

}  // namespace cdib::nn

namespace cdib::detail {

/// The model adds the policy in which it arose.
class ShapeError : public Error {
 public:
  using Error::Error;
};

[[noreturn]] inline void refuse_shape(std::string_view operation, ConstMatrix given, int rows, int cols) {
  throw ShapeError(
      concat(operation, ": got ", given.rows, " x ", given.cols, " where ", rows, " x ", cols, " is needed"));
}

template <class Pass>
void require_shape(std::string_view operation, const nn::Tensor<Pass>& given, int rows, int cols) {
  if (given.rows != rows || given.cols != cols) refuse_shape(operation, given.view(), rows, cols);
}

template <class Device>
Matrix take_matrix(Device& device, int rows, int cols) {
  return {device.template take<float>(static_cast<std::size_t>(rows) * cols), rows, cols};
}

/// The pass of evaluation and serving: no dropout, and no gradients. An operation hands over its backward step as a
/// generic lambda, which is never instantiated here.
template <class Device>
class Inference {
 public:
  using Tensor = nn::Tensor<Inference>;

  /// Weights and lookups are listed by their numbers.
  Inference(Device& device, const float* const* weights, const Indices* lookups, const float* item_index = nullptr)
      : device_(device), weights_(weights), lookups_(lookups), item_index_(item_index) {}

  Device& device() const { return device_; }
  const float* item_index() const { return item_index_; }  // for a ScoringOp
  Tensor operator[](nn::Weight weight) { return constant({weights_[weight.number], weight.rows, weight.cols}); }
  Indices operator[](nn::Lookup lookup) const { return lookups_[lookup.number]; }
  Tensor constant(ConstMatrix values) { return {this, values.data, values.rows, values.cols}; }
  static Dropout dropout(float /*rate*/) { return {}; }
  static float* for_backward(std::size_t /*count*/) { return nullptr; }

  template <class Backward>
  Tensor result(ConstMatrix values, const Backward& /*backward*/) {
    return constant(values);
  }

 private:
  Device& device_;
  const float* const* weights_;
  const Indices* lookups_;
  const float* item_index_;
};

}  // namespace cdib::detail
