#pragma once

#include <algorithm>
#include <bitset>
#include <cstddef>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cdib/core/error.hpp"
#include "cdib/core/settings.hpp"
#include "cdib/nn/weights.hpp"

namespace cdib::detail {

/// How training changes a weight. A table that learns by rows can only be read through `gather`.
enum class Learning { none, dense, by_rows, by_rows_unaveraged };

/// Which fields of the settings a model's policies have asked for.
class SettingsRead {
 public:
  void add(const Settings& settings, const void* field) { offsets_.set(offset_of(settings, field)); }
  void add_all() { offsets_.set(); }

  bool has(const Settings& settings, const void* field) const { return offsets_[offset_of(settings, field)]; }
  bool has_all() const { return offsets_.all(); }

 private:
  static std::size_t offset_of(const Settings& settings, const void* field) {
    return static_cast<const char*>(field) - reinterpret_cast<const char*>(&settings);
  }

  std::bitset<sizeof(Settings)> offsets_;
};

/// All that a model's policies have declared: the names and shapes of their weights, and their settings.
class WeightLayout {
 public:
  struct Entry {
    std::string name;
    nn::Weight weight;
    Learning learning;
    nn::Init init;
    bool decays = false;  // by the setting item_decay
  };

  nn::Weight add(std::string name, int rows, int cols, Learning learning, nn::Init init, bool decays = false) {
    if (find(name) != nullptr) throw Error(concat("two weights are named '", name, "'"));
    const nn::Weight weight{static_cast<int>(entries_.size()), rows, cols};
    entries_.push_back({std::move(name), weight, learning, std::move(init), decays});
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
  std::vector<std::string> update_warnings;
  SettingsRead settings_read;
  std::vector<LookupEntry> lookups;
  std::vector<nn::ColumnFormula> columns;
  int event_types = 0;                     // of the log; set before the policies are built
  const Attributes* attributes = nullptr;  // of the items, in training; likewise, and good only until they are built
  bool reads_all_items = false;            // in each step, so that no item table can learn by rows
  bool has_varying_shapes = false;         // a step's sizes depend on its items, so it can't be replayed
  bool serves_users = false;               // serving needs the users' ids

 private:
  std::vector<Entry> entries_;
};

/// Names that start with this belong to the part of a model that only training needs.
inline constexpr std::string_view training_part = "training.";
inline constexpr std::string_view user_table_name = "training.users";

}  // namespace cdib::detail
