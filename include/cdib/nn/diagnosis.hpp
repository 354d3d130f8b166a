#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "cdib/nn/weights.hpp"

namespace cdib::nn {

/// What a policy's `diagnose` hook may ask of a trained model.
struct DiagnosisContext {
  using History = std::span<const std::int32_t>;

  struct TestCase {
    History history;    ///< All of the user's earlier items.
    std::uint64_t key;  ///< For random draws; it follows from the seed and the case.
  };

  /// `k` entries for each history, best first. Where fewer items are eligible, the rest are -1.
  struct Lists {
    std::vector<int> items;
    std::vector<float> scores;
  };

  std::function<detail::ConstMatrix(Weight)> values;          ///< On the host.
  std::function<std::vector<TestCase>(int most)> test_cases;  ///< At even steps through the list.
  /// The best items after each history. Those in `seen` are left out if the model excludes seen items.
  std::function<Lists(std::span<const History>, int k, History seen)> top;
};

/// A table row in a comparison's report. It is left out if it has no figure.
struct Diagnosis {
  enum class Format { count, decimal, percent };

  struct Figure {
    std::string key;  ///< In results.json.
    std::string label;
    double value = 0;
    Format format = Format::decimal;
  };

  std::string key{};  ///< Of the figures in the model's part of results.json.
  std::string title{}, explanation{}, caption{};
  std::vector<Figure> figures{};
};

}  // namespace cdib::nn
