#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "cdib/io/model_file.hpp"
#include "cdib/serve/servable.hpp"
#include "cdib/serve/served_model.hpp"

namespace cdib::detail {

/// A few scores that a model file keeps. Code that doesn't give them again is not the code that was trained.
class Probe {
 public:
  /// None, as in a file of the first release.
  Probe() = default;

  /// The shortest history and a long one, against items from all over the catalogue.
  Probe(const ServedModel& model, const Servable& type) : classes_(type.classes) {
    const int items = model.catalogue->ids.size(), max_length = model.info.settings.max_length;
    constexpr int longest = 200, most_items = 16;
    for (int i = 0; i < std::min(max_length, longest); ++i) history_.push_back(RandomRow(1, 0).below(i, items));
    for (int i = 0, count = std::min(items, most_items); i < count; ++i)
      items_.push_back(static_cast<int>(std::int64_t{i} * items / count));
    scores_ = scores_by(model);
  }

  Probe(const nlohmann::json& description, int items) {
    if (!description.contains("probe")) return;
    const nlohmann::json& json = description["probe"];
    classes_ = json.at("classes").get<std::string>();
    history_ = items_in(json.at("history"), items);
    items_ = items_in(json.at("items"), items);
    scores_ = json.at("scores").get<std::vector<float>>();
    if (scores_.size() != 2 * items_.size()) throw InputError("its probe lacks two scores for each item");
  }

  void add_to(nlohmann::json& description) const {
    if (!all_finite(scores_)) return;  // JSON has no such numbers
    description["probe"] = {{"classes", classes_}, {"history", history_}, {"items", items_}, {"scores", scores_}};
  }

  const std::string& classes() const { return classes_; }

  bool agrees_with(const ServedModel& model, const Servable& type) const {
    // A head with scores of its own may sample, and another processor's rounding can change a draw.
    if (scores_.empty() || (model.scorers.has_own_scores && type.classes == classes_)) return true;
    const std::vector<float> found = scores_by(model);
    const auto [lowest, highest] = std::ranges::minmax(scores_);
    const float tolerance = 1e-3F * (highest - lowest) + 2e-5F * std::max(-lowest, highest) + 1e-6F;
    const auto close = [&](float a, float b) { return std::abs(a - b) <= tolerance; };
    return std::equal(found.begin(), found.end(), scores_.begin(), close);
  }

 private:
  static std::vector<int> items_in(const nlohmann::json& list, int items) {
    const auto is_item = [&](const nlohmann::json& x) { return x.is_number_integer() && x >= 0 && x < items; };
    if (!list.is_array() || list.empty() || !std::all_of(list.begin(), list.end(), is_item))
      throw InputError("its probe names no item, or one that it lacks");
    return list.get<std::vector<int>>();
  }

  /// The events are 1, 2, 3... hours apart and are the first user's, for an encoder that reads times or users.
  std::vector<float> scores_by(const ServedModel& model) const {
    std::vector<std::int64_t> seconds;
    for (std::int64_t i = 0; i < std::ssize(history_); ++i) seconds.push_back(1'700'000'000 + 1800 * i * (i + 1));
    const Vocabulary& users = model.catalogue->users;
    const std::string_view user = users.size() > 0 ? users[0] : "";
    std::vector<float> all;
    for (const History history : {History(history_).first(1), History(history_)}) {
      const Times times(seconds.data(), history.size());
      const std::vector<float> some = model.scorers.model->scores(
          {.histories = {&history, 1}, .users = {&user, 1}, .times = {&times, 1}, .time_unit = TimeUnit::seconds},
          items_);
      all.insert(all.end(), some.begin(), some.end());
    }
    return all;
  }

  std::string classes_;
  std::vector<int> history_, items_;
  std::vector<float> scores_;
};

/// Writes a model's description into its file, with a probe if it has a network.
inline void describe(TensorFile& file, const ServedModel& model, const Servable& type) {
  nlohmann::json description = detail::to_json(model.info);
  if (!model.info.encoder.empty()) Probe(model, type).add_to(description);
  model_format.stamp(file, description.dump());
}

}  // namespace cdib::detail
