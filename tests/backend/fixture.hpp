#pragma once

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <numeric>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "cdib/backend/memory.hpp"
#include "cdib/backend/operations.hpp"

// What the tests of a backend's operations are made of. Each compares with a plain version in double precision.
namespace cdib::detail::testing {

inline constexpr float not_a_number = std::numeric_limits<float>::quiet_NaN();

/// The relative error that is allowed while it lives.
class Tolerance {
 public:
  static inline double relative = 1e-4;

  explicit Tolerance(double allowed) : usual_(std::exchange(relative, allowed)) {}
  ~Tolerance() { relative = usual_; }

 private:
  double usual_;
};

/// Each value must be within the tolerance of the expected one, or of a typical one where terms have cancelled.
template <class Expected>
void check_close(const std::string& what, const std::vector<float>& values, const std::vector<Expected>& expected,
                 double noise = 2e-6) {
  REQUIRE(values.size() == expected.size());
  double squares = 0;
  for (const double x : expected) squares += x * x;
  const double typical = std::sqrt(squares / static_cast<double>(expected.size()));
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (std::abs(values[i] - expected[i]) <= Tolerance::relative * (std::abs(expected[i]) + typical) + noise) continue;
    FAIL_CHECK(what << "[" << i << "] is " << values[i] << " instead of " << expected[i]);
    return;
  }
}

/// Values on the device, and what they were at first.
template <class T, class Device>
class Mirror {
 public:
  Mirror(Device& device, std::vector<T> values, int cols = 1)
      : device_(&device), first_(std::move(values)), buffer_(copy_to(device, first_)), cols_(cols) {}

  T* data() const { return buffer_.data(); }
  T* data_if(bool wanted) const { return wanted ? data() : nullptr; }
  MatrixView<T> view() const { return {data(), list().count / cols_, cols_}; }
  List<T> list() const { return {data(), static_cast<int>(first_.size())}; }
  std::vector<T> read() const { return copy_from(*device_, data(), first_.size()); }

  const std::vector<T>& first() const { return first_; }
  T operator[](int i) const { return first_[i]; }
  double operator()(int r, int c) const { return first_[r * cols_ + c]; }

 private:
  Device* device_;
  std::vector<T> first_;
  BufferOn<T, Device> buffer_;
  int cols_;
};

/// Memory that an operation overwrites or adds to, and what it should hold afterwards.
template <class Device>
struct Outcome : Mirror<float, Device> {
  bool adds;
  std::vector<double> expected;

  Gradient gradient(bool wanted = true) const { return {this->data_if(wanted), adds}; }
  double& should(int r, int c) { return expected[this->view().index(r, c)]; }
  void check(const std::string& what) const { check_close(what, this->read(), expected); }
};

struct Mask {
  Dropout on_device;
  Dropout on_host;

  double operator()(int r, int c) const { return on_host.active() ? on_host.row(r)(c) : 1; }
};

template <class Device>
struct Histories {
  Mirror<int, Device> items, begin, count;

  SeenItems lists(bool wanted = true) const {
    return wanted ? SeenItems{items.data(), begin.data(), count.data()} : SeenItems{};
  }

  std::vector<bool> flags(int row, int catalogue) const {
    std::vector<bool> seen(catalogue);
    for (int i = 0; i < count[row]; ++i) seen[items[begin[row] + i]] = true;
    return seen;
  }
};

template <class Device>
class Fixture {
 public:
  explicit Fixture(Device& device) : device_(device), key_(device, {step_key}) { device.recycle(); }

  template <class T>
  Mirror<T, Device> mirror(std::vector<T> values, int cols = 1) {
    return {device_, std::move(values), cols};
  }

  int below(int bound) { return static_cast<int>(random_() % bound); }

  std::vector<float> uniform(int count, float least = -1, float most = 1) {
    std::vector<float> values(count);
    for (float& x : values) x = least + (most - least) * static_cast<float>(below(1 << 20)) * 0x1p-20F;
    return values;
  }

  std::vector<int> permutation(int count) {
    std::vector<int> order(count);
    std::iota(order.begin(), order.end(), 0);
    std::shuffle(order.begin(), order.end(), random_);
    return order;
  }

  Mirror<float, Device> floats(int rows, int cols, float least = -1, float most = 1) {
    return mirror(uniform(rows * cols, least, most), cols);
  }

  Mirror<int, Device> integers(int count, int bound) {
    std::vector<int> values(count);
    for (int& x : values) x = below(bound);
    return mirror(values);
  }

  /// What is to be overwritten starts as NaN, so that reading it shows.
  Outcome<Device> outcome(int rows, int cols, bool adds = false) {
    const std::vector<float> first = adds ? uniform(rows * cols) : std::vector<float>(rows * cols, not_a_number);
    std::vector<double> expected(first.size());
    if (adds) expected.assign(first.begin(), first.end());
    return {mirror(first, cols), adds, expected};
  }

  Mask dropout(bool active) {
    const float rate = active ? 0.3F : 0;
    ++site_;
    return {Dropout::at_rate(rate, {key_.data(), site_}), Dropout::at_rate(rate, {&step_key, site_})};
  }

  /// Overlapping stretches of one list, from empty to 300 long.
  Histories<Device> histories(int rows, int catalogue) {
    const int pool = std::min(catalogue, 300);
    std::vector<int> begin(rows);
    std::vector<int> count(rows);
    for (int r = 0; r < rows; ++r) {
      count[r] = below(pool + 1);
      begin[r] = below(pool - count[r] + 1);
    }
    return {mirror(permutation(catalogue)), mirror(begin), mirror(count)};
  }

 private:
  static constexpr std::uint64_t step_key = 0x0123456789ABCDEF;

  Device& device_;
  Mirror<std::uint64_t, Device> key_;
  std::mt19937 random_{7};
  std::uint32_t site_ = 0;
};

/// The softmax of the logits.
inline std::vector<double> softmax(std::vector<double> logits) {
  const double top = *std::max_element(logits.begin(), logits.end());
  double total = 0;
  for (double& x : logits) total += x = std::exp(x - top);
  for (double& x : logits) x /= total;
  return logits;
}

}  // namespace cdib::detail::testing
