// CDIB's gated form, its control, and CLUB.
#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "cdib/eval/variance.hpp"
#include "support/models.hpp"

namespace cdib::test {
namespace {

constexpr ShopSettings shop_with_causes{.users = 400, .items = 200, .fashion_items = 3};

std::vector<detail::Window> first_events_of(const TrainingEvents& events, int user, int most = 9) {
  const int first = events.log->offsets[user], length = std::min(most, events.end[user] - first - 1);
  return {{user, first, length, length}};
}

TEST_CASE("the gated form's gradients match finite differences, and no target leaks") {
  Settings settings = preset("gated");
  CHECK_NOTHROW(check_variant<WithoutDG>(settings));
  settings.negatives = 5;
  settings.lookahead = 0.3;
  CHECK_NOTHROW(check_variant<Cdib>(settings));
}

TEST_CASE("an event's lift is that of a count by brute force") {
  EventLog days = synthetic_shop(shop_with_causes);
  for (std::int64_t& time : days.times) time -= time % 86'400;  // for ties
  days.baskets = false;
  const TrainingEvents events = training_events(split(days, NoSplit{}));
  const EventLog& log = *events.log;
  std::vector<int> order(log.event_count());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](int e) { return log.times[e]; });

  const auto learner = learner_for<Cdib>(events, tiny(preset("gated")));
  for (int user = 0; user < 20; ++user) {
    const std::vector<float> lifts = shown_as(*learner, first_events_of(events, user), "lift");
    for (int at = 0; at < std::ssize(lifts); ++at) {
      const int event = log.offsets[user] + at;
      const auto is_same = [&](int e) { return log.items[e] == log.items[event]; };
      const auto now = std::ranges::find(order, log.times[event], [&](int e) { return log.times[e]; });
      const auto recent = std::min<std::ptrdiff_t>(now - order.begin(), log.event_count() / 100);
      const double expected = static_cast<double>(std::ranges::count_if(order, is_same) * recent) / log.event_count();
      const auto count = static_cast<double>(std::count_if(now - recent, now, is_same));
      CHECK(lifts[at] == doctest::Approx(std::log((count + 1) / (expected + 1))));
    }
  }
}

TEST_CASE("the gated mask opens at fashions, and a position is kept exactly or replaced") {
  const Split data = split(synthetic_shop(shop_with_causes), NoSplit{});
  Settings settings = tiny(preset("gated"));
  settings.trend_weight = 0;
  const Trained model = fit<Cdib>(data, settings);
  const TrainingEvents events = training_events(data);
  const auto learner = learner_for<Cdib>(events, model.info().settings);
  learner->start_from(detail::file_of(model));

  const std::vector<bool> is_fashion = caused_by_fashion(shop_with_causes);
  std::vector<double> masks[2], replaced[2];
  for (int user = 0; user < 100; ++user) {
    const auto batch = first_events_of(events, user);
    const std::vector<float> mask = shown_as(*learner, batch, "mask"), before = shown_as(*learner, batch, "original"),
                             after = shown_as(*learner, batch, "generated");
    for (int at = 0; at < std::ssize(mask); ++at) {
      const int cause = is_fashion[batch[0].first + at] ? 1 : 0, row = at * settings.width;
      masks[cause].push_back(mask[at]);
      replaced[cause].push_back(std::equal(&before[row], &before[row] + settings.width, &after[row]) ? 0 : 1);
    }
  }
  CHECK(detail::mean_of(masks[1]) > detail::mean_of(masks[0]) + 0.3);
  CHECK(detail::mean_of(replaced[1]) > detail::mean_of(replaced[0]) + 0.2);
}

TEST_CASE("without times the gated mask closes") {
  TrainingEvents events = events_of({{0, 1, 2, 3, 4}, {4, 2, 1, 0}});
  const auto learner = learner_for<Cdib>(events, tiny(preset("gated")));
  const auto batch = first_events_of(events, 0);
  for (int step = 1; step <= 200; ++step) learner->step(batch, step);
  CHECK(std::ranges::max(shown_as(*learner, batch, "mask")) < 0.05);
}

TEST_CASE("the control's view is the history") {
  const TrainingEvents events = training_events(tiny_shop());
  const auto learner = learner_for<CdibControl>(events, tiny());
  const auto batch = first_events_of(events, 0);
  CHECK(shown_as(*learner, batch, "original") == shown_as(*learner, batch, "generated"));
}

TEST_CASE("CLUB's closed form is the mean over all pairs") {
  const std::vector<float> y{0.3F, -1.2F, 2, 0.5F};
  const float mean = 0.4F, spread = -0.7F, mean_of_all = 0.4F, variance_of_all = 1.285F;
  double of_all = 0;
  for (const float other : y) of_all += detail::GaussianSurprise{}(other, mean + 1, spread) / 4;
  for (const float own : y) {
    CHECK(detail::ClubTerm{}(own, mean + 1, spread, mean_of_all, variance_of_all) ==
          doctest::Approx(of_all - detail::GaussianSurprise{}(own, mean + 1, spread)));
  }
}

}  // namespace
}  // namespace cdib::test
