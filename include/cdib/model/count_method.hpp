#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cdib/backend/backends.hpp"
#include "cdib/backend/operations.hpp"
#include "cdib/core/settings.hpp"
#include "cdib/data/training_events.hpp"

// A count method has no network: it counts the training events, and scores on the host. It is a struct with
//   name
//   tunables()                         its settings, which validation chooses unless they are given
//   count(CountingContext)             optional: the tensors to save
//   scores(file, settings, catalogue)  optional: its `CountScores`; without them it ranks by popularity
//   live_rule(settings)                optional: how it ranks with `Trends`
namespace cdib::detail {

template <class Method, class B>
struct CountBased {
  using Backend = B;
  using CountMethod = Method;

  template <class Other>
  using on = CountBased<Method, Other>;
};

template <class Model>
concept IsCountBased = requires {
  typename Model::CountMethod;
};

template <class Model>
concept HasLiveRule = requires {
  &Model::CountMethod::live_rule;
};

struct Tunable {
  enum Kind : std::uint8_t { real, whole };
  enum Stage : std::uint8_t { scoring, counting };

  SettingInfo info;
  double first;              // where the search starts, and the value without validation cases
  std::vector<double> grid;  // rising
  Kind kind = real;
  Stage read_in = scoring;
};

inline void check_tunables(const std::vector<Tunable>& tunables, const Settings& settings) {
  for (const Tunable& one : tunables) {
    const auto given = settings.own.find(std::string(one.info.name));
    if (given != settings.own.end()) check_own(given->second, one.info, one.kind == Tunable::whole);
  }
}

/// Of a setting that has been given or chosen.
inline double value_of(const Settings& settings, const std::string& name) {
  const auto found = settings.own.find(name);
  if (found == settings.own.end()) throw InputError(concat("the model lacks its setting ", name));
  return found->second;
}

/// `sum += left right` on the model's backend. All three are in the host's memory.
using MultiplyAdd = std::function<void(ConstMatrix left, ConstMatrix right, Matrix sum)>;

template <class Device>
MultiplyAdd multiply_add_on(int threads) {
  const auto device = std::make_shared<Device>(DeviceOptions{.threads = threads});
  return [device](ConstMatrix left, ConstMatrix right, Matrix sum) {
    const auto lent = [&](ConstMatrix x) { return ConstMatrix{device->lend(x.data, x.size()), x.rows, x.cols}; };
    device->recycle();
    const Matrix out{device->template take<float>(sum.size()), sum.rows, sum.cols};
    linear(*device, LinearOp{lent(left), lent(right), lent(sum), false, {}}, out, nullptr);
    device->download(out.data, out.size(), sum.data);
  };
}

struct CountingContext {
  const TrainingEvents& events;
  const Settings& settings;
  MultiplyAdd multiply_add;
  std::function<void(const std::string&)> warn;
};

/// A history as a count method reads it, oldest first.
struct CountQuery {
  std::span<const std::int32_t> items;
  std::span<const std::int64_t> times;  // one for each item; or none
  TimeUnit time_unit;
  bool baskets = false;

  /// Calls `visit(item, step)` from the newest event back, until that returns false. A basket is one step, and the
  /// newest is step 0.
  template <class Visit>
  void from_newest(const Visit& visit) const {
    int step = 0;
    for (std::size_t i = items.size(); i-- > 0 && visit(items[i], step);)
      step += baskets && !times.empty() && i > 0 && times[i - 1] == times[i] ? 0 : 1;
  }
};

/// Adds each item's score to zeros. Any number of threads may call it.
using CountScores = std::function<void(const CountQuery&, std::span<float>)>;

}  // namespace cdib::detail
