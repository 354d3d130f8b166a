#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <new>
#include <optional>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include "cdib/backend/memory.hpp"
#include "cdib/nn/autograd/tensor.hpp"
#include "cdib/nn/ops/rows.hpp"

namespace cdib::detail {

struct WeightPlace {
  float* values = nullptr;
  float* gradient = nullptr;  // added to; null for a weight without a dense one
  bool by_rows = false;
};

/// The pass of training. It records each operation's backward step, and runs them in reverse. Its lists keep their
/// capacity from step to step, and a gradient's memory is reused, still in cache, once it has been handed on.
template <class Device>
class Tape {
 public:
  using Tensor = nn::Tensor<Tape>;

  /// The gradient of one `gather` from a table that learns by rows.
  struct Touch {
    int table;
    Indices indices;
    ConstMatrix rows;
  };

  Tape(Device& device, const WeightPlace* weights, const std::uint64_t* step_key, const Indices* lookups = nullptr)
      : device_(device), weights_(weights), lookups_(lookups), step_key_(step_key) {}

  void restart() {
    device_.recycle();
    closures_.recycle();
    nodes_.clear();
    spare_.clear();
    touches_.clear();
    sites_ = 0;
    stops_ = 0;
    overrides_ = {};
  }

  Device& device() const { return device_; }

  Tensor operator[](nn::Weight weight) {
    const WeightPlace& place =
        weights_[weight.number < std::ssize(overrides_) ? overrides_[weight.number] : weight.number];
    const Tensor values = constant({place.values, weight.rows, weight.cols});
    if (place.by_rows) return tracked(values, {.table = weight.number});
    return place.gradient != nullptr ? tracked(values, {.gradient = place.gradient}) : values;
  }

  Indices operator[](nn::Lookup lookup) const { return lookups_[lookup.number]; }

  Tensor constant(ConstMatrix values) { return {this, values.data, values.rows, values.cols}; }

  /// For finite differences: each later pass's `stop_gradient`s give the values that they have in the next.
  void hold_stopped_values() { held_.emplace(); }

  Tensor stop_gradient(const Tensor& x) {
    if (!held_) return constant(x.view());
    if (stops_ == held_->size()) held_->push_back(copy_from(device_, x.data, x.view().size()));
    const Matrix values = take_matrix(device_, x.rows, x.cols);
    device_.upload((*held_)[stops_++].data(), values.size(), values.data);
    return constant(values);
  }

  /// Sites are numbered in the order of the calls. C++ leaves the order of a function's arguments open, so an
  /// expression should draw at most once.
  Draws draws() { return {step_key_, sites_++}; }
  Dropout dropout(float rate) { return Dropout::at_rate(has_overrides() ? 0 : rate, draws()); }

  /// Works out `formula()` without dropout, and with weight number `overrides[n]` wherever it asks for number n.
  /// What follows gets the same draws again.
  template <class Formula>
  auto with_overrides(std::span<const int> overrides, const Formula& formula) {
    const std::uint32_t sites = sites_;
    const std::span<const int> outer = std::exchange(overrides_, overrides);
    auto result = formula();
    overrides_ = outer;
    sites_ = sites;
    return result;
  }
  bool has_overrides() const { return !overrides_.empty(); }

  /// Memory in which a forward kernel leaves something for its backward one.
  float* for_backward(std::size_t count) { return device_.template take<float>(count); }

  /// `backward(tape, gradient)` may overwrite the gradient that it is given.
  template <class Backward>
  Tensor result(ConstMatrix values, const Backward& backward) {
    static_assert(std::is_trivially_destructible_v<Backward>, "a backward step holds only views");
    const auto run = [](const void* closure, Tape& tape, Matrix gradient) {
      (*static_cast<const Backward*>(closure))(tape, gradient);
    };
    return tracked(constant(values),
                   {.run = run, .closure = new (closures_.template take<Backward>(1)) Backward(backward)});
  }

  /// Where to put a tensor's gradient. The caller must write all of it.
  [[gnu::noinline]] Gradient gradient(const Tensor& tensor) {
    if (tensor.node < 0) return {};
    Node& node = nodes_[tensor.node];
    if (node.table >= 0) throw InputError("this model reads a whole table, which learns by rows: set negatives to 0");
    if (node.gradient != nullptr) return {node.gradient, true};
    node.gradient = take_gradient(tensor.view().size());
    return {node.gradient, false};
  }

  /// A tensor's gradient for kernels that only add to it. A constant gets one that nobody reads.
  float* gradient_sum(const Tensor& tensor) {
    Gradient sum = gradient(tensor);
    if (sum.data == nullptr) sum.data = for_backward(tensor.view().size());
    if (!sum.adds) device_.zero(sum.data, tensor.view().size());
    return sum.data;
  }

  /// Adds a backward step's own gradient, `rows`, to the rows of a tensor's.
  [[gnu::noinline]] void scatter_gradient(const Tensor& tensor, Indices indices, ConstMatrix rows) {
    if (tensor.node < 0) return;
    if (const int table = nodes_[tensor.node].table; table >= 0) return touches_.push_back({table, indices, rows});
    scatter_add(device_, indices, rows, Matrix{gradient_sum(tensor), tensor.rows, tensor.cols});
  }

  const std::vector<Touch>& touches() const { return touches_; }

  /// Hands the gradients that the losses have put back to the weights.
  void backward(int first_node = 0) {
    for (auto node = nodes_.rbegin(); node != nodes_.rend() - first_node; ++node) {
      if (node->run == nullptr || node->gradient == nullptr) continue;
      const Matrix gradient{node->gradient, node->rows, node->cols};
      node->run(node->closure, *this, gradient);
      if (touches_.empty() || touches_.back().rows.data != gradient.data) spare_.push_back(gradient);
    }
  }

  /// The gradient of the sum of `formula(x)` with respect to x, as a constant. The weights that the formula reads get
  /// gradients too, so this is for passes that take no step, or for a teacher.
  template <class Formula>
  Tensor gradient_of(const Tensor& x, const Formula& formula) {
    const Tensor varied = tracked(constant(x.view()), {});
    put_gradient(*this, formula(varied), Constant{1});
    backward(varied.node);
    const ConstMatrix found{gradient_sum(varied), x.rows, x.cols};
    nodes_.resize(varied.node);
    return constant(found);
  }

  /// Its name in the first release.
  template <class Formula>
  Tensor slope(const Tensor& x, const Formula& formula) {
    return gradient_of(x, formula);
  }

 private:
  struct Node {
    float* gradient = nullptr;
    void (*run)(const void*, Tape&, Matrix) = nullptr;
    const void* closure = nullptr;
    int rows = 0;
    int cols = 0;
    int table = -1;  // the number of a weight that learns by rows
  };

  [[gnu::noinline]] Tensor tracked(Tensor tensor, Node node) {
    node.rows = tensor.rows;
    node.cols = tensor.cols;
    tensor.node = static_cast<int>(nodes_.size());
    nodes_.push_back(node);
    return tensor;
  }

  [[gnu::noinline]] float* take_gradient(std::ptrdiff_t size) {
    const auto found = std::find_if(spare_.rbegin(), spare_.rend(), [&](Matrix m) { return m.size() == size; });
    if (found == spare_.rend()) return for_backward(size);
    float* data = found->data;
    spare_.erase(std::next(found).base());
    return data;
  }

  Device& device_;
  const WeightPlace* weights_;
  const Indices* lookups_;
  const std::uint64_t* step_key_;
  std::uint32_t sites_ = 0;
  std::span<const int> overrides_;
  std::optional<std::vector<std::vector<float>>> held_;
  std::size_t stops_ = 0;
  std::vector<Node> nodes_;
  std::vector<Matrix> spare_;
  std::vector<Touch> touches_;
  Arena<HostMemory> closures_;
};

}  // namespace cdib::detail
