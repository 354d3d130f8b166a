#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "cdib/core/matrix.hpp"
#include "cdib/core/random.hpp"
#include "cdib/data/training_events.hpp"

// A policy holds only the numbers of its weights, and a pass knows where they are. So one policy object serves the
// trained weights and their average, on any backend.
namespace cdib::nn {

struct Weight {
  int number = 0;
  int rows = 0;
  int cols = 0;

  std::ptrdiff_t size() const { return std::ptrdiff_t{rows} * cols; }
};

/// A list of integers, of any length, that is worked out from the training events and never changes.
struct Lookup {
  int number = 0;
};

using LookupMaker = std::function<std::vector<int>(const TrainingEvents&)>;
using LookupCheck = std::function<bool(std::span<const int>)>;

/// A number for each event, such as the time since the one before, which an encoder reads beside the item.
struct Column {
  int number = 0;
};

/// A user's events up to and including one of them, oldest first. Nothing later can reach a column.
struct EventsSoFar {
  std::span<const std::int32_t> items{};
  std::span<const std::int64_t> times{};  ///< Empty where the log or the request has no times.
  double ticks_per_day = 1;               ///< Of those times.
  /// By their numbers in the training log, where 0 is the commonest. Empty where the log or the request has no types.
  std::span<const std::uint8_t> types{};
};
using ColumnFormula = std::function<float(const EventsSoFar&)>;

/// What a weight's initial values may depend on.
struct Start {
  const TrainingEvents& events;
  std::uint64_t key;
};

using Matrix = detail::Matrix;

/// Fills a weight, on the host, when training starts.
using Init = std::function<void(Matrix, const Start&)>;

inline Init filled_with(float value) {
  return [value](Matrix weight, const Start& /*start*/) { std::fill_n(weight.data, weight.size(), value); };
}

inline Init normal_with(float deviation) {
  return [deviation](Matrix weight, const Start& start) {
    for (int r = 0; r < weight.rows; ++r) {
      const detail::RandomRow draws(start.key, r);
      CDIB_SIMD
      for (int c = 0; c < weight.cols; ++c) weight(r, c) = deviation * draws.normal(c);
    }
  };
}

inline Init uniform_within(double bound) {
  return [bound = static_cast<float>(bound)](Matrix weight, const Start& start) {
    for (int r = 0; r < weight.rows; ++r) {
      const detail::RandomRow draws(start.key, r);
      for (int c = 0; c < weight.cols; ++c) weight(r, c) = bound * (2 * draws.uniform(c) - 1);
    }
  };
}

/// Each entry is `formula(row, column)`.
template <class Formula>
Init given_by(Formula formula) {
  return [formula](Matrix weight, const Start& /*start*/) {
    for (int r = 0; r < weight.rows; ++r) {
      for (int c = 0; c < weight.cols; ++c) weight(r, c) = static_cast<float>(formula(r, c));
    }
  };
}

/// Each item's fraction of the training targets, to a power.
inline Init target_shares(double power) {
  return [power](Matrix shares, const Start& start) {
    const std::vector<std::int64_t> counts = start.events.target_counts();
    const auto total = static_cast<double>(start.events.targets());
    for (int item = 0; item < shares.rows; ++item)
      shares(item, 0) = static_cast<float>(std::pow(static_cast<double>(counts[item]) / total, power));
  };
}

}  // namespace cdib::nn
