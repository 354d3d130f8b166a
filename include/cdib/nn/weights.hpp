#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "cdib/core/error.hpp"
#include "cdib/core/matrix.hpp"
#include "cdib/core/random.hpp"
#include "cdib/core/settings.hpp"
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

/// What a weight's first values may depend on.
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

}  // namespace cdib::nn

namespace cdib::detail {

/// How training changes a weight. A table that learns by rows can only be read through `gather`.
enum class Learning { none, dense, by_rows, by_rows_unaveraged };

/// Each item's share of the training targets, to a power.
inline nn::Init target_shares(double power) {
  return [power](Matrix shares, const nn::Start& start) {
    const std::vector<std::int64_t> counts = start.events.target_counts();
    const auto total = static_cast<double>(start.events.targets());
    for (int item = 0; item < shares.rows; ++item)
      shares(item, 0) = static_cast<float>(std::pow(static_cast<double>(counts[item]) / total, power));
  };
}

/// The names and shapes of a model's weights.
class WeightLayout {
 public:
  struct Entry {
    std::string name;
    nn::Weight weight;
    Learning learning;
    nn::Init init;
  };

  nn::Weight add(std::string name, int rows, int cols, Learning learning, nn::Init init) {
    if (find(name) != nullptr) throw Error(concat("two weights are named '", name, "'"));
    const nn::Weight weight{static_cast<int>(entries_.size()), rows, cols};
    entries_.push_back({std::move(name), weight, learning, std::move(init)});
    return weight;
  }

  const nn::Weight* find(std::string_view name) const {
    const auto found = std::find_if(entries_.begin(), entries_.end(), [&](const Entry& e) { return e.name == name; });
    return found != entries_.end() ? &found->weight : nullptr;
  }

  const std::vector<Entry>& entries() const { return entries_; }

  /// Policies may share a setting, if they agree on its default.
  void declare(OwnSetting setting) {
    bool taken = false;
    for_each_setting_name([&](std::string_view name, std::string_view /*meaning*/) { taken |= name == setting.name; });
    for (const OwnSetting& earlier : own_settings) {
      if (earlier.name == setting.name && earlier.fallback == setting.fallback) return;
      taken |= earlier.name == setting.name;
    }
    if (taken) throw Error(concat("two settings are named '", setting.name, "'"));
    own_settings.push_back(std::move(setting));
  }

  struct LookupEntry {
    std::string name;
    nn::LookupMaker make;
    nn::LookupCheck is_sound;
  };

  std::vector<OwnSetting> own_settings;
  std::set<std::string> ranking_settings;  // those of them that change no step of training
  std::vector<LookupEntry> lookups;
  bool serves_users = false;  // serving needs the users' ids

 private:
  std::vector<Entry> entries_;
};

/// Names that start with this belong to the part of a model that only training needs.
inline constexpr std::string_view training_part = "training.";
inline constexpr std::string_view user_table_name = "training.users";

}  // namespace cdib::detail

namespace cdib::nn {

/// What a policy is constructed from: the settings, the sizes, and a place to declare weights.
class Builder {
 public:
  Builder(detail::WeightLayout& layout, const Settings& settings, int items, int users, int item_vector_width = 0)
      : layout_(&layout), settings_(&settings), items_(items), users_(users), item_vector_width_(item_vector_width) {}

  /// The builder for a named part.
  Builder operator/(std::string_view part) const {
    Builder inner = *this;
    inner.prefix_.append(part).push_back('.');
    return inner;
  }

  /// The builder for what an encoder or a head needs only in training.
  Builder for_training() const {
    Builder inner = *this;
    inner.prefix_.insert(0, detail::training_part);
    return inner;
  }

  const Settings& settings() const { return *settings_; }
  int width() const { return settings_->width; }
  float dropout() const { return static_cast<float>(settings_->dropout); }
  int items() const { return items_; }
  int users() const { return users_; }

  /// Of the vectors given for the items, which only training sees.
  int item_vector_width() const { return item_vector_width_; }
  bool has_item_vectors() const { return item_vector_width_ > 0; }

  /// Declares a setting of the policy's own, and gives its value. An `int` default makes it a whole number.
  template <class Number>
  Number setting(const std::string& name, Number fallback, std::pair<double, double> range,
                 const std::string& meaning) const {
    static_assert(std::is_same_v<Number, int> || std::is_same_v<Number, double>, "cdib: a setting is int or double");
    layout_->declare({name, meaning, static_cast<double>(fallback)});
    const auto given = settings_->own.find(name);
    const double value = given != settings_->own.end() ? given->second : fallback;
    detail::check_range(value, {name, meaning, range.first, range.second});
    if (std::is_integral_v<Number> && value != std::floor(value))
      throw InputError(detail::concat("the setting ", name, " must be a whole number, not ", value));
    return static_cast<Number>(value);
  }

  /// A setting that changes no step of training, so that a comparison tries its values on one trained model.
  template <class Number>
  Number ranking_setting(const std::string& name, Number fallback, std::pair<double, double> range,
                         const std::string& meaning) const {
    layout_->ranking_settings.insert(name);
    return setting(name, fallback, range, meaning);
  }

  /// The uniform draws of the sampled softmax, or 0 where every item is scored.
  int negatives() const { return detail::negatives_of(*settings_, items_); }

  Weight weight(std::string_view name, int rows, int cols, Init init = normal_with(0.02F)) const {
    return layout_->add(prefix_ + std::string(name), rows, cols, detail::Learning::dense, std::move(init));
  }

  /// A weight that is only read through `gather`, so that a step costs the rows that it touches.
  Weight table(std::string_view name, int rows, int cols, Init init = normal_with(0.02F)) const {
    return layout_->add(prefix_ + std::string(name), rows, cols, detail::Learning::by_rows, std::move(init));
  }

  /// Values without a gradient, which are saved like a weight. `prepare` may read the training events.
  Weight state(std::string_view name, int rows, int cols, Init prepare) const {
    return layout_->add(prefix_ + std::string(name), rows, cols, detail::Learning::none, std::move(prepare));
  }

  /// A state beside each weight that has been declared so far and learns: the weight, then its copy.
  std::vector<std::pair<Weight, Weight>> copies() const {
    std::vector<std::pair<Weight, Weight>> pairs;
    for (const detail::WeightLayout::Entry& entry : std::vector(layout_->entries())) {
      if (entry.learning != detail::Learning::none)
        pairs.emplace_back(entry.weight, state(entry.name, entry.weight.rows, entry.weight.cols, entry.init));
    }
    return pairs;
  }

  /// Outside the training part a lookup is saved with the model, and `is_sound` must vouch for one from a file.
  Lookup lookup(std::string_view name, LookupMaker make, LookupCheck is_sound = {}) const {
    std::string whole_name = prefix_ + std::string(name);
    if (!is_sound && !whole_name.starts_with(detail::training_part))
      throw Error(detail::concat("the lookup '", whole_name, "' is saved, and so needs a check"));
    layout_->lookups.push_back({std::move(whole_name), std::move(make), std::move(is_sound)});
    return {static_cast<int>(layout_->lookups.size()) - 1};
  }

  /// A vector for each user that serving reads too. The model then keeps the users' ids, even when it is exported.
  Weight served_users(std::string_view name, Init init) const {
    layout_->serves_users = true;
    return weight(name, users_, width(), std::move(init));
  }

  /// A vector for each user, shared by all policies. A model has it only if one of them asks. It is a table,
  /// and since serving never reads it, it has no average.
  Weight user_table() const {
    if (has_user_table()) return *layout_->find(detail::user_table_name);
    return layout_->add(std::string(detail::user_table_name), users_, width(), detail::Learning::by_rows_unaveraged,
                        normal_with(0.02F));
  }
  bool has_user_table() const { return layout_->find(detail::user_table_name) != nullptr; }

 private:
  detail::WeightLayout* layout_;
  const Settings* settings_;
  int items_;
  int users_;
  int item_vector_width_;
  std::string prefix_;
};

}  // namespace cdib::nn
