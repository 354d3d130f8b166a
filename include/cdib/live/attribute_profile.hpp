#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "cdib/core/math.hpp"
#include "cdib/data/attributes.hpp"

namespace cdib::detail::live {

/// How like a history an item is, by the cosines of their attribute values under IDF weights. A thread has only one
/// at a time.
class AttributeProfile {
 public:
  /// `history` has its items' numbers, and -1 for an unknown one. A `recency` of 1 suits baskets.
  AttributeProfile(const Attributes& attributes, std::span<const std::int32_t> history, float recency)
      : attributes_(attributes), recent_(history.last(std::min(history.size(), reach))), sums_(thread_sums()) {
    sums_.resize(std::max<std::size_t>(sums_.size(), attributes.values.size()));
    float weight = 1;
    for (std::size_t i = recent_.size(); i-- > 0; weight *= recency) {
      total_ += weight;
      if (recent_[i] < 0) continue;
      const float scale = inverse_length(recent_[i]);
      for (const std::int32_t value : attributes.of_items[recent_[i]]) {
        if (i + 1 == recent_.size()) sums_[value][0] = scale * square_of(value);
        sums_[value][1] += weight * scale * square_of(value);
      }
    }
  }
  ~AttributeProfile() {
    for (const std::int32_t item : recent_) {
      if (item < 0) continue;
      for (const std::int32_t value : attributes_.of_items[item]) sums_[value] = {};
    }
  }
  AttributeProfile(const AttributeProfile&) = delete;
  AttributeProfile& operator=(const AttributeProfile&) = delete;

  /// The cosine with the last item, and the mean of those with the recent ones.
  std::array<float, 2> likeness(std::int32_t item) const {
    float last = 0, recent = 0;
    for (const std::int32_t value : attributes_.of_items[item]) {
      last += sums_[value][0];
      recent += sums_[value][1];
    }
    const float scale = inverse_length(item);
    return {scale * last, scale * recent / std::max(total_, 1.F)};
  }

 private:
  static constexpr std::size_t reach = 20;

  /// By value. It is kept, since clearing it would write them all.
  static std::vector<std::array<float, 2>>& thread_sums() {
    thread_local std::vector<std::array<float, 2>> sums;
    return sums;
  }

  float square_of(std::int32_t value) const { return attributes_.idf[value] * attributes_.idf[value]; }

  float inverse_length(std::int32_t item) const {
    float squares = 1e-6F;
    for (const std::int32_t value : attributes_.of_items[item]) squares += square_of(value);
    return 1 / math::sqrt(squares);
  }

  const Attributes& attributes_;
  std::span<const std::int32_t> recent_;
  std::vector<std::array<float, 2>>& sums_;
  float total_ = 0;
};

}  // namespace cdib::detail::live
