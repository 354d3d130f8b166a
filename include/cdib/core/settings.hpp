#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "cdib/core/auto.hpp"
#include "cdib/core/error.hpp"

namespace cdib {

/// Which positions of a window are training targets.
enum class Positions { all, last };

/// Whether a user's earlier items may be recommended. In training, `automatic` excludes them where under 1% of events
/// are repeats; afterwards it is what the model was trained with.
enum class Seen { automatic, keep, exclude };

/// How the Transformer knows the order of items.
enum class Order { distance, absolute };

/// What a model makes of the data's item vectors, if it has any.
enum class UseOfVectors { added, alone, none };

/// Whose form of CDIB's losses to use.
enum class Equations { fast, released, paper };

/// Everything about a model that isn't its type. The defaults are the `auto` preset; `for_each_setting` says what each
/// field means. With designated initialisers, name the fields in this order.
struct Settings {
  std::optional<int> epochs{};
  Auto<int> patience = Auto<int>::open(10);
  std::int64_t seed = 1;
  int threads = 0;
  Positions positions = Positions::all;
  Seen seen = Seen::automatic;
  bool repeat_bias = true;
  std::optional<int> batch{};
  Auto<double> learning_rate = Auto<double>::open(2e-3);
  double averaging = 0.995;
  Auto<double> dropout = Auto<double>::open(0.5);
  std::optional<int> negatives{};
  std::optional<int> eval_cases{};
  int last_targets = 0;
  Auto<double> lookahead = Auto<double>::open(0);
  Auto<double> lookback = Auto<double>::open(0);
  Auto<double> item_decay = Auto<double>::open(0);
  Auto<double> rate_decay = Auto<double>::open(0);
  std::optional<double> trend_weight{};
  std::optional<double> trend_half_life{};
  std::optional<double> pair_weight{};

  Auto<int> width = Auto<int>::open(64);
  Auto<int> layers = Auto<int>::open(2);
  int heads = 2;
  Auto<int> feed_forward = Auto<int>::open(256);
  Auto<int> max_length = Auto<int>::open(50);
  Order order = Order::distance;
  UseOfVectors item_vectors = UseOfVectors::added;
  double temperature = 0;
  Auto<double> smoothing = Auto<double>::open(0);

  Equations equations = Equations::fast;
  double alpha1 = 1;
  Auto<double> alpha2 = Auto<double>::open(1);
  double beta = 1000;
  double mask_share = 0.2;
  Auto<int> denoiser_width = Auto<int>::open(128);
  Auto<int> diffusion_steps = Auto<int>::open(5);
  double first_noise = 1e-5;
  double last_noise = 2e-3;
  double contrast = 0.01;

  bool tf32 = false;

  /// Settings that policies declare with `nn::Builder::setting`, by name. `fit` refuses one that its model lacks.
  std::map<std::string, double> own{};

  bool operator==(const Settings&) const = default;
};

namespace detail {

constexpr auto names_of(Positions /*type*/) { return std::array<std::string_view, 2>{"all", "last"}; }
constexpr auto names_of(Seen /*type*/) { return std::array<std::string_view, 3>{"auto", "keep", "exclude"}; }
constexpr auto names_of(Order /*type*/) { return std::array<std::string_view, 2>{"distance", "absolute"}; }
constexpr auto names_of(UseOfVectors /*type*/) { return std::array<std::string_view, 3>{"added", "alone", "none"}; }
constexpr auto names_of(Equations /*type*/) { return std::array<std::string_view, 3>{"fast", "released", "paper"}; }

inline constexpr double shortest_half_life = 1e-4;  // in days

struct SettingInfo {
  std::string_view name;
  std::string_view meaning;
  double least = 0;
  double most = std::numeric_limits<int>::max();
};

/// A setting that a policy has declared.
struct OwnSetting {
  std::string name;
  std::string meaning;
  double fallback = 0;
};

/// The one list of settings, which files, `--set`, `--config` and the checks all read.
template <class AnySettings, class Visit>
void for_each_setting(AnySettings& s, const Visit& visit) {
  const auto field = [&](auto& value, const SettingInfo& info) { visit(value, info); };
  field(s.epochs, {"epochs", "the most epochs; null: 300, without validation 30, and 3 for an update", 1});
  field(s.patience, {"patience", "stop after this many epochs without a better validation NDCG@10", 1});
  field(s.seed, {"seed", "of the starting weights, the batches and dropout", 0, 0x1p62});
  field(s.threads, {"threads", "on the host; 0: all", 0, 1024});
  field(s.positions, {"positions", "which positions of a window are targets"});
  field(s.seen, {"seen", "whether a user's earlier items may be recommended"});
  field(s.repeat_bias, {"repeat_bias", "learn a bias for the items that a user has seen"});
  field(s.batch, {"batch", "targets in a step; null: 1300, or 512 with positions=last", 1, 1 << 16});
  field(s.learning_rate, {"learning_rate", "Adam's", 1e-12, 1e38});
  field(s.averaging,
        {"averaging", "the share of the averaged weights kept at each step; 0: no averaging", 0, 0.999999});
  field(s.dropout, {"dropout", "the rate, everywhere", 0, 0.99});
  field(s.negatives,
        {"negatives", "uniform draws of a sampled softmax; 0: the full softmax; null: by the data", 0, 1 << 20});
  field(s.eval_cases,
        {"eval_cases", "the most validation or test cases; 0: all; null: all, unless they cost more than an epoch"});
  field(s.last_targets, {"last_targets", "only this many of each user's last training events are targets; 0: all"});
  field(s.lookahead, {"lookahead", "the share of a label that goes to the next few targets", 0, 0.99});
  field(s.lookback, {"lookback", "weighs a second task, in which each target tells the item before it", 0, 100});
  field(s.item_decay, {"item_decay", "the rate at which item vectors shrink, per epoch", 0, 10});
  field(s.rate_decay, {"rate_decay", "the rate at which learning_rate falls to a tenth, per epoch", 0, 10});
  field(s.trend_weight, {"trend_weight", "weighs recent popularity in the scores; null: chosen on validation", 0, 100});
  field(s.trend_half_life,
        {"trend_half_life", "of recent popularity, in days; null: chosen on validation", shortest_half_life, 1e9});
  field(s.pair_weight,
        {"pair_weight", "weighs what has lately followed a history's items; null: chosen on validation", 0, 1});
  field(s.width, {"width", "of item vectors and states", 2, 4096});
  field(s.layers, {"layers", "of the encoder", 1, 64});
  field(s.heads, {"heads", "of attention; they divide the width", 1, 64});
  field(s.feed_forward, {"feed_forward", "the width inside an encoder layer", 1, 16384});
  field(s.max_length, {"max_length", "the most recent items that the encoder reads", 1, 2048});
  field(s.order, {"order", "a learned attention bias by distance, or absolute position vectors"});
  field(s.item_vectors, {"item_vectors", "given vectors are added to learned ones, used alone, or ignored"});
  field(s.temperature, {"temperature", "scores are cosines over this; 0: plain dot products", 0, 1e6});
  field(s.smoothing,
        {"smoothing", "the share of a layer's mixing that a running mean does in place of attention", 0, 1});
  field(s.equations, {"equations", "whose form of CDIB's losses to use"});
  field(s.alpha1, {"alpha1", "weighs the mask, diffusion and conformity losses", 0, 1e9});
  field(s.alpha2, {"alpha2", "weighs the information bottleneck", 0, 1e9});
  field(s.beta, {"beta", "the view's prediction against its distance from the original", 1e-9, 1e9});
  field(s.mask_share, {"mask_share", "the mean that equations=fast draws the mask towards", 0, 1});
  field(s.denoiser_width, {"denoiser_width", "of the diffusion generator's hidden layer", 1, 16384});
  field(s.diffusion_steps, {"diffusion_steps", "the length of the diffusion chain", 2, 1000});
  field(s.first_noise, {"first_noise", "the variance added at the chain's first step", 1e-9, 0.999});
  field(s.last_noise, {"last_noise", "the variance added at its last step", 1e-9, 0.999});
  field(s.contrast, {"contrast", "weighs the InfoNCE objective, together with alpha2", 0, 1e9});
  field(s.tf32, {"tf32", "on a GPU, let training's products round to TF32"});
}

template <class Value>
void check_range(const Value& value, const SettingInfo& info) {
  if constexpr (requires { value.has_value(); }) {
    if (value) check_range(*value, info);
  } else if constexpr (std::is_arithmetic_v<Value> || is_auto<Value>) {
    if (static_cast<double>(value) >= info.least && static_cast<double>(value) <= info.most) return;
    throw InputError(
        concat("the setting ", info.name, " is ", value, ", but must be from ", info.least, " to ", info.most));
  }
}

/// Gives the `Auto` settings that are still open the values that they have in `chosen`.
inline Settings settled(Settings settings, const Settings& chosen) {
  std::vector<double> values;
  for_each_setting(chosen, [&]<class Value>(const Value& value, const SettingInfo& /*info*/) {
    if constexpr (is_auto<Value>) values.push_back(value);
  });
  auto next = values.begin();
  for_each_setting(settings, [&]<class Value>(Value& value, const SettingInfo& /*info*/) {
    if constexpr (is_auto<Value>) {
      if (const double given = *next++; value.is_open()) value = static_cast<decltype(+value)>(given);
    }
  });
  return settings;
}

inline int batch_of(const Settings& settings) {
  return settings.batch.value_or(settings.positions == Positions::all ? 1300 : 512);
}

inline int negatives_of(const Settings& settings, int items) {
  return settings.negatives.value_or(items >= 30'000 ? 512 : 0);
}

}  // namespace detail

/// Throws InputError, naming the setting, unless all are within their limits.
inline void check(const Settings& settings) {
  detail::for_each_setting(settings, [](const auto& value, const auto& info) { detail::check_range(value, info); });
  if (settings.width % settings.heads != 0) {
    throw InputError(
        detail::concat("the setting heads (", settings.heads, ") must divide width (", settings.width, ")"));
  }
}

/// Calls `visit(name, meaning)` for each setting.
template <class Visit>
void for_each_setting_name(const Visit& visit) {
  const Settings settings;
  detail::for_each_setting(settings, [&](const auto& /*value*/, const auto& info) { visit(info.name, info.meaning); });
}

/// The settings of a named recipe. `auto` is the best that we have and may improve between releases; `fast` is frozen;
/// `released` is the code of CDIB's authors, and `paper` their printed equations.
inline Settings preset(std::string_view name) {
  if (name == "auto") return {};
  if (name == "fast") return detail::settled({.negatives = 0, .trend_weight = 0}, {});
  Settings settings{.patience = 30,
                    .positions = Positions::last,
                    .seen = Seen::keep,
                    .repeat_bias = false,
                    .learning_rate = 1e-3,
                    .averaging = 0,
                    .negatives = 0,
                    .trend_weight = 0,
                    .order = Order::absolute};
  if (name == "released") {
    settings.equations = Equations::released;
    settings.denoiser_width = 512;
  } else if (name == "paper") {
    settings.equations = Equations::paper;
    settings.diffusion_steps = 10;
    settings.first_noise = 0.02;
    settings.last_noise = 0.6;
    settings.contrast = 1;
  } else {
    throw InputError(detail::concat("unknown preset '", name, "'; the presets are auto, fast, released and paper"));
  }
  return detail::settled(settings, {});
}

}  // namespace cdib
