#include <doctest/doctest.h>

#include <algorithm>
#include <numeric>
#include <set>
#include <string_view>
#include <vector>

#include "support/models.hpp"

namespace cdib::test {
namespace {

TEST_CASE("an epoch has each training target once, and nothing held out") {
  for (int seed = 0; seed < 12; ++seed) {
    const Split data =
        split(synthetic_shop({.users = 30, .items = 40, .seed = static_cast<std::uint64_t>(seed)}), PerUserRatio{});
    TrainingEvents events = training_events(data);
    if (seed % 3 == 0) {
      for (std::int32_t& first : events.first_target) first += 4;  // as in an update
    }
    const Settings settings{.seed = seed,
                            .positions = seed % 2 == 0 ? Positions::all : Positions::last,
                            .batch = 25,
                            .max_length = 1 + 2 * seed};
    const detail::EpochPlan plan(events, settings, 1);
    std::vector<int> times_a_target(data.log->items.size());
    for (int batch = 0; batch < plan.batches(); ++batch) {
      int targets = 0;
      for (const detail::Window& window : plan.batch(batch)) {
        const int begin = data.log->offsets[window.user];
        CHECK(window.first >= begin);
        CHECK(window.length <= settings.max_length);
        if (events.end[window.user] - begin - 1 <= settings.max_length) CHECK(window.first == begin);
        for (int i = 0; i < window.targets; ++i) ++times_a_target[window.first + window.length - i];
        targets += settings.positions == Positions::all ? window.length : 1;
      }
      CHECK(targets <= 25);
    }
    for (int user = 0; user < data.log->user_count(); ++user) {
      for (int e = data.log->offsets[user]; e < data.log->offsets[user + 1]; ++e) {
        REQUIRE(times_a_target[e] == (e >= events.first_target[user] && e < data.train_end[user] ? 1 : 0));
      }
    }
  }
}

TEST_CASE("long histories are cut elsewhere in each epoch") {
  const TrainingEvents events = training_events(tiny_shop());
  const auto starts = [&](int epoch) {
    const detail::EpochPlan plan(events, {.batch = 9000, .max_length = 5}, epoch);
    std::set<int> firsts;
    for (const detail::Window& window : plan.batch(0)) firsts.insert(window.first);
    return firsts;
  };
  CHECK(starts(1) == starts(1));
  CHECK(starts(1) != starts(2));
}

TEST_CASE("one causal pass gives the gradient of all its prefixes, encoded apart") {
  const TrainingEvents events =
      training_events(split(synthetic_shop({.users = 3, .items = 53, .mean_events = 60}), NoSplit{}));
  Settings settings = tiny({.dropout = 0});
  const auto together = learner_for<SasRec>(events, settings)->gradients(std::vector<detail::Window>{{0, 0, 9, 9}}, 1);
  settings.positions = Positions::last;
  std::vector<detail::Window> prefixes;
  for (int length = 1; length <= 9; ++length) prefixes.push_back({0, 0, length, 1});
  for (const auto& named : learner_for<SasRec>(events, settings)->gradients(prefixes, 1).tensors) {
    CAPTURE(named.first);
    CHECK(relative_gap(together.at(named.first).as<float>(), named.second.as<float>(), 1e-6) < 1e-4);
  }
}

struct Padding {
  struct Device : Host::Device {
    using Host::Device::Device;
    static int padded(int count) { return detail::round_up(count, 37); }
  };
  static constexpr std::string_view name = "padding";
};

TEST_CASE("rows that only fill a batch up change no gradient") {
  const TrainingEvents events = training_events(tiny_shop());
  for (const std::string_view name : {"fast", "released", "paper"}) {
    const Settings settings = tiny(preset(name));
    const detail::EpochPlan plan(events, settings, 1);
    const auto padded = learner_for<Cdib::on<Padding>>(events, settings)->gradients(plan.batch(0), 1);
    for (const auto& named : learner_for<Cdib>(events, settings)->gradients(plan.batch(0), 1).tensors) {
      INFO(name, " ", named.first);
      CHECK(relative_gap(padded.at(named.first).as<float>(), named.second.as<float>(), 1e-4) < 1e-4);
    }
  }
}

TEST_CASE("of ten items, a crop keeps a run of six, a mask hides three, and a reorder moves at most six") {
  const std::vector<int> offsets{0, 10}, items{0, 1, 2, 3, 4, 5, 6, 7, 8, 9};
  int crops = 0, masks = 0, reorders = 0;
  for (std::uint64_t key = 0; key < 300; ++key) {
    std::vector<int> view(10);
    int last = 0;
    const nn::Windows window{.count = 1, .offsets = offsets.data()};
    detail::AugmentWindow{{&key, 0}, {&key, 0}, window, {items.data(), 10}, view.data(), &last}(0, 0);
    const auto blanks = std::ranges::count_if(view, [](int item) { return item < 0; });
    if (last < 9) {
      ++crops;
      CHECK(last == 5);
      CHECK(std::equal(view.begin(), view.begin() + 6, items.begin() + view[0]));
    } else if (blanks > 0) {
      ++masks;
      CHECK(blanks == 3);
      for (const int item : items) CHECK((view[item] == item || view[item] == detail::hidden_item(item)));
    } else {
      ++reorders;
      CHECK(std::is_permutation(view.begin(), view.end(), items.begin()));
      CHECK(std::inner_product(view.begin(), view.end(), items.begin(), 0, std::plus(), std::not_equal_to()) <= 6);
    }
  }
  CHECK(std::min({crops, masks, reorders}) > 70);
}

}  // namespace
}  // namespace cdib::test
