#pragma once

#include <algorithm>
#include <array>
#include <cmath>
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
enum class Equations { fast, released, paper, gated };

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
  Auto<int> anneal_epochs = Auto<int>::open(0);
  Auto<int> gradient_samples = Auto<int>::open(0);
  Auto<int> transition_window = Auto<int>::open(0);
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
  Auto<int> mask_towers = Auto<int>::open(1);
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
constexpr auto names_of(Equations /*type*/) {
  return std::array<std::string_view, 4>{"fast", "released", "paper", "gated"};
}

inline constexpr double shortest_half_life = 1e-4;  // in days

/// What reads a setting: the ranking of any model, the training of any network, or whichever policy asks for it.
enum class ReadBy { ranking, training, policies };

struct SettingInfo {
  std::string_view name;
  std::string_view meaning;
  double least = 0;
  double most = std::numeric_limits<int>::max();
  ReadBy read_by = ReadBy::policies;
  bool shapes_weights = false;  // so an update can't change it
};

/// A setting that a policy has declared.
struct OwnSetting {
  std::string name;
  std::string meaning;
  double fallback = 0;
  bool is_tuned = false;            // unless it is given, validation chooses it
  std::optional<double> earlier{};  // its value in an earlier release, where that differs
};

/// The one list of settings, which files, `--set`, `--config` and the checks all read.
template <class AnySettings, class Visit>
void for_each_setting(AnySettings& s, const Visit& visit) {
  const auto field = [&](auto& value, SettingInfo info, ReadBy reader, bool shapes_weights = false) {
    info.read_by = reader;
    info.shapes_weights = shapes_weights;
    visit(value, info);
  };
  constexpr ReadBy ranking = ReadBy::ranking, training = ReadBy::training, policies = ReadBy::policies;
  constexpr bool shapes = true;
  field(s.epochs,
        {"epochs", "the most epochs; null: 300, without validation 30 or anneal_epochs, and 3 for an update", 1},
        training);
  field(s.patience, {"patience", "stop after this many epochs without a better validation NDCG@10", 1}, training);
  field(s.seed, {"seed", "random seed of the initial weights, the batches and dropout", 0, 0x1p62}, ranking);
  field(s.threads, {"threads", "number of threads on the host; 0: all", 0, 1024}, ranking);
  field(s.positions, {"positions", "which positions of a window are targets"}, policies);
  field(s.seen, {"seen", "whether a user's earlier items may be recommended"}, ranking);
  field(s.repeat_bias, {"repeat_bias", "learn a bias for the items that a user has seen"}, policies, shapes);
  field(s.batch, {"batch", "targets in a step; null: 1300, or 512 with positions=last", 1, 1 << 16}, training);
  field(s.learning_rate, {"learning_rate", "learning rate of Adam", 1e-12, 1e38}, training);
  field(s.averaging,
        {"averaging", "decay of the weights' exponential moving average (EMA) per step; 0: no EMA", 0, 0.999999},
        training);
  field(s.dropout, {"dropout", "dropout probability of all layers", 0, 0.99}, policies);
  field(s.negatives,
        {"negatives", "uniform negatives of a sampled softmax; 0: the full softmax; null: by the data", 0, 1 << 20},
        training);
  field(s.eval_cases,
        {"eval_cases", "the most validation or test cases; 0: all; null: all, unless they cost more than an epoch"},
        ranking);
  field(s.last_targets, {"last_targets", "only this many of each user's last training events are targets; 0: all"},
        training);
  field(s.lookahead, {"lookahead", "multi-step soft labels: the fraction of a label on the next few targets", 0, 0.99},
        policies);
  field(s.lookback,
        {"lookback", "weight of an auxiliary loss, in which each target predicts the item before it", 0, 100},
        training);
  field(s.item_decay, {"item_decay", "decoupled weight decay of the item vectors, per epoch", 0, 10}, policies);
  field(s.rate_decay, {"rate_decay", "exponential decay of learning_rate per epoch, down to a tenth", 0, 10}, training);
  field(s.anneal_epochs,
        {"anneal_epochs", "epochs in which learning_rate falls linearly to a tenth, and patience to 1; 0: none"},
        training);
  field(s.gradient_samples,
        {"gradient_samples", "on the host, draws from each softmax that stand for its gradient; 0: exact", 0, 1024},
        policies);
  field(
      s.transition_window,
      {"transition_window", "without times, how far apart two items count as a transition; 0: no second stage", 0, 100},
      training);
  field(s.trend_weight,
        {"trend_weight", "weight of recent popularity, in place of the live ranker; 0: no live terms", 0, 100},
        ranking);
  field(s.trend_half_life,
        {"trend_half_life", "half-life of recent popularity, in days; null: by the data", shortest_half_life, 1e9},
        ranking);
  field(s.pair_weight,
        {"pair_weight", "weight of what has lately followed a history's items, in place of the live ranker", 0, 1},
        ranking);
  field(s.width, {"width", "dimension of the item vectors and the hidden states", 2, 4096}, training, shapes);
  field(s.layers, {"layers", "number of encoder layers", 1, 64}, policies, shapes);
  field(s.heads, {"heads", "number of attention heads, which must divide width", 1, 64}, policies, shapes);
  field(s.feed_forward, {"feed_forward", "hidden dimension of an encoder layer's feed-forward network", 1, 16384},
        policies, shapes);
  field(s.max_length, {"max_length", "how many of the most recent items the encoder reads", 1, 2048}, training, shapes);
  field(s.order, {"order", "a learned attention bias by distance, or absolute position embeddings"}, policies, shapes);
  field(s.item_vectors, {"item_vectors", "given vectors are added to learned ones, used alone, or ignored"}, training,
        shapes);
  field(s.temperature, {"temperature", "scores are cosines divided by this; 0: plain dot products", 0, 1e6}, training,
        shapes);
  field(s.smoothing, {"smoothing", "weight of a running mean beside attention, in each layer", 0, 1}, policies, shapes);
  field(s.equations, {"equations", "which form of CDIB's equations to use"}, policies, shapes);
  field(s.alpha1, {"alpha1", "weight of the mask, diffusion and conformity losses", 0, 1e9}, policies);
  field(s.alpha2, {"alpha2", "weight of the information bottleneck", 0, 1e9}, policies);
  field(s.beta, {"beta", "weight of the view's prediction against its distance from the original", 1e-9, 1e9},
        policies);
  field(s.mask_share, {"mask_share", "target of the mask's mean, under equations=fast", 0, 1}, policies);
  field(s.mask_towers, {"mask_towers", "1: each input of the mask first passes an MLP of its own", 0, 1}, policies,
        shapes);
  field(s.denoiser_width, {"denoiser_width", "hidden dimension of the diffusion generator", 1, 16384}, policies,
        shapes);
  field(s.diffusion_steps, {"diffusion_steps", "number of steps in the diffusion chain", 2, 1000}, policies);
  field(s.first_noise, {"first_noise", "variance added at the chain's first step", 1e-9, 0.999}, policies);
  field(s.last_noise, {"last_noise", "variance added at the chain's last step", 1e-9, 0.999}, policies);
  field(s.contrast, {"contrast", "weight of the InfoNCE objective, times alpha2", 0, 1e9}, policies);
  field(s.tf32, {"tf32", "on a GPU, let training's matmuls round to TF32"}, training);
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

namespace detail {

inline void check_own(double value, const SettingInfo& info, bool is_whole) {
  check_range(value, info);
  if (is_whole && value != std::floor(value))
    throw InputError(concat("the setting ", info.name, " must be a whole number, not ", value));
}

inline std::string unknown_setting(std::string_view name) {
  std::string known;
  for_each_setting_name(
      [&](std::string_view one, auto /*meaning*/) { known += concat(known.empty() ? "" : ", ", one); });
  return concat("unknown setting '", name.substr(0, 80), "'; the settings are ", known);
}

}  // namespace detail

/// The settings of a named recipe. `auto` is the best that we have and may improve between releases; `fast` is frozen;
/// `released` is the code of CDIB's authors, and `paper` their printed equations. `gated` is `auto` with a mask that
/// finds fashions, and may improve too.
inline Settings preset(std::string_view name) {
  if (name == "auto") return {};
  if (name == "gated") {
    return {.equations = Equations::gated,
            .alpha2 = 2,
            .denoiser_width = 64,
            .diffusion_steps = 4,
            .first_noise = 0.1,
            .last_noise = 0.9};
  }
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
    throw InputError(
        detail::concat("unknown preset '", name, "'; the presets are auto, gated, fast, released and paper"));
  }
  return detail::settled(settings, {});
}

}  // namespace cdib
