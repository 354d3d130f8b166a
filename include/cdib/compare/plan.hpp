#pragma once

#include <algorithm>
#include <initializer_list>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "cdib/compare/options.hpp"
#include "cdib/compare/record.hpp"
#include "cdib/io/settings_json.hpp"
#include "cdib/io/settings_text.hpp"
#include "cdib/model/unread_settings.hpp"

/// Which runs a comparison needs. Everything that can be refused is refused here, before any training.
namespace cdib::detail::comparing {

inline bool among(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

inline bool has_setting(const Method& method, const Settings& settings, const std::string& name) {
  const WeightLayout layout = method.anatomy.declarations(settings);
  if (!detail::to_json(Settings{}).contains(name))
    return std::ranges::any_of(layout.own_settings, [&](const OwnSetting& one) { return one.name == name; });
  const std::vector<std::string> unread = unread_settings(layout, method.anatomy.learns);
  return std::count(unread.begin(), unread.end(), name) == 0;
}

/// What a model reads may depend on another swept setting, such as `equations`.
inline bool has_setting(const Method& method, const CompareOptions& options, const std::string& name) {
  bool has = has_setting(method, options.settings, name);
  for (const Sweep& sweep : options.grid) {
    for (const std::string& value : sweep.values) {
      if (has || sweep.setting == name || !has_setting(method, options.settings, sweep.setting)) continue;
      Settings settings = options.settings;
      set(settings, sweep.setting, value);
      has = has_setting(method, settings, name);
    }
  }
  return has;
}

/// The settings that were given, and that none of the models reads.
inline std::vector<std::string> set_in_vain(const CompareOptions& options) {
  std::vector<std::string> unread;
  for_each_setting_name([&](std::string_view name, std::string_view /*meaning*/) {
    const auto takes = [&](const Method& method) { return has_setting(method, options, std::string(name)); };
    if (std::ranges::none_of(options.methods, takes)) unread.emplace_back(name);
  });
  return detail::set_in_vain(options.settings, unread);
}

/// Settings that the method lacks go back to the frozen preset, so that they make no new run.
inline Settings settings_for(const Method& method, const Settings& given) {
  Settings settings = preset("fast");
  const Json all = detail::to_json(given);
  for (const auto& one : all.items()) {
    if (has_setting(method, given, one.key())) assign_setting(settings, one.key(), one.value());
  }
  if (!has_setting(method, given, "heads") && settings.width % settings.heads != 0) settings.heads = 1;
  check(settings);
  return completed(settings, method.anatomy.own_settings(settings));
}

/// The first release reset only these few settings of a network, and named a run's folder after all the others.
inline Settings as_in_the_first_release(const Method& method, const Settings& given) {
  Settings settings = settings_for(method, given);
  const Json all = detail::to_json(given), common = detail::to_json(Settings{});
  for (const auto& one : common.items()) {
    const bool was_reset =
        !method.anatomy.has_second_view && among(one.key(), {"alpha1", "alpha2", "beta", "mask_share", "contrast"});
    if (method.anatomy.learns && !was_reset) assign_setting(settings, one.key(), all.at(one.key()));
  }
  // It lacked these, and behaved as they do at these values.
  for (auto added :
       {&Settings::anneal_epochs, &Settings::gradient_samples, &Settings::transition_window, &Settings::mask_towers})
    settings.*added = +(settings.*added);
  const std::map<std::string, double> later{{"mask_weight", 1}, {"ratio_offset", 0}};
  std::erase_if(settings.own, [&](const auto& own) { return std::ranges::count(later, own) > 0; });
  return settings;
}

/// Only what differs from the frozen preset, so that a release with a new setting still finds its runs.
inline Json distinctive_settings(const Settings& settings) {
  const Json all = detail::to_json(settings), frozen = detail::to_json(preset("fast"));
  Json differing = Json::object();
  for (const auto& one : all.items()) {
    if (one.key() != "threads" && one.value() != frozen.value(one.key(), Json())) differing[one.key()] = one.value();
  }
  return differing;
}

inline std::vector<Point> points_of(const Method& method, const CompareOptions& options) {
  std::vector<Point> points{Point()};
  for (const Sweep& sweep : options.grid) {
    if (!has_setting(method, options, sweep.setting)) continue;
    std::vector<Point> longer;
    for (const Point& point : points) {
      for (const std::string& value : sweep.values) longer.emplace_back(point)[sweep.setting] = value;
    }
    points = longer;
  }
  return points;
}

inline void require_a_taker(const CompareOptions& options, const std::string& name) {
  const auto takes = [&](const Method& method) { return has_setting(method, options, name); };
  if (std::any_of(options.methods.begin(), options.methods.end(), takes)) return;
  if (detail::to_json(Settings{}).contains(name))
    throw InputError(concat("none of these models has the setting ", name));
  std::string message = unknown_setting(name);
  for (const Method& method : options.methods) {
    for (const OwnSetting& own : method.anatomy.own_settings(options.settings))
      message += concat("; ", method.name, " adds ", own.name);
  }
  throw InputError(message);
}

inline void require_distinct(const std::vector<std::string>& names, const std::string& what) {
  if (names.empty()) throw InputError("a comparison needs at least one " + what);
  std::set<std::string> met;
  for (const std::string& name : names) {
    if (!met.insert(name).second) throw InputError(concat("the ", what, " '", name, "' is given twice"));
  }
}

inline std::vector<std::string> model_names(const CompareOptions& options) {
  std::vector<std::string> names(options.methods.size());
  std::transform(options.methods.begin(), options.methods.end(), names.begin(), [](const auto& m) { return m.name; });
  return names;
}

inline std::string baseline_of(const CompareOptions& options) {
  const std::vector<std::string> names = model_names(options);
  std::string wanted = options.baseline.empty() ? "sasrec" : options.baseline;
  if (std::count(names.begin(), names.end(), wanted) > 0) return wanted;
  if (options.baseline.empty()) return names.front();
  throw InputError(concat("the baseline '", options.baseline, "' is not one of the models"));
}

inline void check_options(const CompareOptions& options) {
  require_distinct(model_names(options), "model");
  baseline_of(options);
  check(options.settings);
  if (options.out.empty()) throw InputError("a comparison needs a folder for its results");
  if (options.seeds < 1) throw InputError(concat("seeds is ", options.seeds, ", but must be at least 1"));
  if (options.jobs < 1) throw InputError(concat("jobs is ", options.jobs, ", but must be at least 1"));
  if (options.fit.from) throw InputError("a comparison trains from the start, so it can't go on from a model");
  if (options.fit.cluster != nullptr) throw InputError("a comparison takes no cluster; let processes share its runs");
  for (const int k : options.at) {
    if (k < 1) throw InputError(concat("a cut-off is ", k, ", but must be at least 1"));
  }
  for (const auto& own : options.settings.own) require_a_taker(options, own.first);
  std::vector<std::string> swept;
  for (const Sweep& sweep : options.grid) {
    if (among(sweep.setting, {"seed", "threads", "eval_cases"}))
      throw InputError(concat("a grid can't choose ", sweep.setting, ", which is no property of a model"));
    require_a_taker(options, sweep.setting);
    require_distinct(sweep.values, "value of " + sweep.setting);
    swept.push_back(sweep.setting);
    require_distinct(swept, "grid's setting");
  }
}

/// The model that is the same but for following trends in full, so that one training serves with and without them.
inline Settings with_open_trend_weights(Settings settings) {
  settings.pair_weight.reset();
  if (settings.trend_weight == 0) settings.trend_weight.reset();
  return settings;
}

/// The runs on each data set. Seed by seed, so that an unfinished comparison has every model.
inline std::vector<Run> planned_runs(const CompareOptions& options) {
  check_options(options);
  std::vector<Run> runs;
  for (int seed = 0; seed < options.seeds; ++seed) {
    for (const Method& method : options.methods) {
      for (const Point& point : points_of(method, options)) {
        Settings settings = options.settings;
        settings.seed += seed;
        if (settings.threads == 0 && options.jobs > 1) settings.threads = 1;
        Settings for_training = settings;
        for (const auto& [name, value] : point) {
          set(settings, name, value);
          if (!method.anatomy.only_ranks(settings, name)) set(for_training, name, value);
        }
        if (for_training.pair_weight == 0) for_training = with_open_trend_weights(for_training);
        Run& run = runs.emplace_back(Run{method.name, point, settings_for(method, settings)});
        if (const Settings reset = settings_for(method, for_training); reset != run.settings) run.trained_as = reset;
        if (options.fit.train_on_validation) run.trained_as.reset();  // each needs its own first model's metrics
        run.first_release = {as_in_the_first_release(method, settings), as_in_the_first_release(method, for_training)};
      }
    }
  }
  return runs;
}

}  // namespace cdib::detail::comparing
